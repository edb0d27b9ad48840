package text_test

import (
	"strings"
	"testing"
	"unicode"

	"wkflow/internal/text"
)

func TestLossyReplacesEachMaximalSubpart(t *testing.T) {
	for in, want := range map[string]string{
		"clé\x00\uFEFF":    "clé\x00\uFEFF",
		"\xe2\x82":         "?",
		"\xe2\x82a":        "?a",
		"\xed\xa0\x80":     "???",
		"\xc0\xaf":         "??",
		"\xe0\x80\x80":     "???",
		"\xf0\x9f\x92":     "?",
		"\xf4\x90\x80\x80": "????",
		"\uFFFD\x80":       "??",
		"a\xf1\x80\x80\xe1\x80\xc2b\x80c\x80\xbfd": "a???b?c??d",
	} {
		if got := text.Lossy(in); got != strings.ReplaceAll(want, "?", "\uFFFD") {
			t.Errorf("Lossy(%+q) = %+q, want %+q", in, got, want)
		}
	}
}

func TestOfBodyTrimsExactlyTheListedCharacters(t *testing.T) {
	const listed = "\t\n\v\f\r \u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005" +
		"\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
	for r := range rune(unicode.MaxRune + 1) {
		trimmed := text.OfBody([]byte(string(r)+"x"+string(r))) == "x"
		if trimmed != strings.ContainsRune(listed, r) {
			t.Errorf("%U: trimmed = %v", r, trimmed)
		}
	}
}

func TestCutKeepsWholeCharacters(t *testing.T) {
	for limit, want := range []string{"", "a", "a", "a", "a€", "a€"} {
		if got := text.Cut("a€", limit); got != want {
			t.Errorf("Cut at %d = %q, want %q", limit, got, want)
		}
	}
}
