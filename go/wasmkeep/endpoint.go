package wasmkeep

import (
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const maxHostBytes = 254

var (
	hostName = regexp.MustCompile(`^[\w-]{1,63}(\.[\w-]{1,63})*\.?$`)

	// rewritten matches what HTTP libraries change in a path, each in its own way.
	rewritten = regexp.MustCompile("[\"<>\\\\^`{|}]|/\\.\\.?(/|$)")
)

// parseBase checks a gateway's URL and returns it with a scheme and without a
// trailing slash (H1). An error completes a sentence about the URL, and never
// quotes it, since it may hold a password.
func parseBase(raw string) (string, error) {
	scheme, rest, hasScheme := strings.Cut(raw, "://")
	if hasScheme = hasScheme && !strings.Contains(scheme, "/"); !hasScheme {
		scheme, rest = "http", raw
	}
	scheme = strings.ToLower(scheme)
	authority, _, _ := strings.Cut(rest, "/")
	host, port, hasPort := authority, "", false
	if colon := strings.LastIndex(authority, ":"); colon > strings.LastIndex(authority, "]") {
		host, port, hasPort = authority[:colon], authority[colon+1:], true
	}

	switch {
	case !visibleASCII(raw):
		return "", errNotVisibleASCII
	case strings.Contains(authority, "@"):
		return "", errors.New("must not have user info: use a token")
	case strings.Contains(raw, "?"):
		return "", errors.New("must not have a query")
	case strings.Contains(raw, "#"):
		return "", errors.New("must not have a fragment")
	case scheme != "http" && scheme != "https":
		return "", errors.New("must have the scheme http or https")
	case host == "":
		return "", errors.New("must have a host")
	case !hasScheme && !hasPort:
		return "", errors.New("must have a scheme or a port, as in http://host or host:8080")
	case hasPort && !validPort(port):
		return "", errors.New("must have a port from 1 to 65535")
	case !validHost(host):
		return "", errors.New("must have a valid host: a name, or an IP address (IPv6 in brackets)")
	case rewritten.MatchString(rest):
		return "", errors.New("must not have a . or .. segment, or a character that needs a % escape")
	}
	parsed, err := url.Parse(scheme + "://" + rest)
	if err != nil {
		return "", errors.New("must have a valid host, and two hex digits after each %")
	}
	return strings.TrimRight(parsed.String(), "/"), nil
}

func validPort(digits string) bool {
	port, err := strconv.ParseUint(digits, 10, 16)
	return err == nil && port != 0 && len(digits) <= len("65535")
}

func validHost(host string) bool {
	if inside, ok := strings.CutPrefix(host, "["); ok {
		inside, closed := strings.CutSuffix(inside, "]")
		address, err := netip.ParseAddr(inside)
		return closed && err == nil && address.Is6() && address.Zone() == ""
	}
	if strings.Trim(host, "0123456789.") == "" {
		_, err := netip.ParseAddr(host)
		return err == nil
	}
	return len(host) <= maxHostBytes && hostName.MatchString(host)
}

// callURL returns the URL at which a gateway takes a call (H1).
func callURL(base, address, path string) string {
	class, id, _ := strings.Cut(address, "/")
	return base + "/call/" + escape(class) + "/" + escape(id) + path
}

// escape leaves only unreserved characters. url.PathEscape also leaves $&+:=@.
func escape(segment string) string {
	return strings.ReplaceAll(url.QueryEscape(segment), "+", "%20")
}
