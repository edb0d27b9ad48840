// Package text turns untrusted bytes into the text of a message, to the same
// bytes as the clients in other languages (rules E6 and E7).
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Lossy replaces each maximal invalid subpart of s with one U+FFFD.
// [strings.ToValidUTF8] gives one for a whole run, and a range loop one for
// each byte.
func Lossy(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			// FullRune is false only for a proper prefix of a valid encoding.
			for size < len(s) && !utf8.FullRuneInString(s[:size+1]) {
				size++
			}
		}
		out.WriteRune(r)
		s = s[size:]
	}
	return out.String()
}

// OfBody returns an answer's body as a message shows it: lossy, and trimmed of
// Unicode's White_Space, which is exactly the set that E6 lists.
func OfBody(body []byte) string {
	return strings.TrimFunc(Lossy(string(body)), unicode.IsSpace)
}

// Cut shortens s, which is valid UTF-8, to at most limit bytes of whole
// characters.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}
