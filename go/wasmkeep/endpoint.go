package wasmkeep

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

// parseBase checks a gateway's URL and returns it with a scheme and without a
// trailing slash (H1). An error completes a sentence about the URL, and never
// quotes it, since it may hold a password.
func parseBase(raw string) (string, error) {
	hasScheme := strings.Contains(raw, "://")
	if !hasScheme {
		raw = "http://" + raw
	}
	base, err := url.Parse(raw)
	switch {
	case err != nil:
		return "", errors.New("must be a valid URL, such as http://host:8080")
	case base.User != nil:
		return "", errors.New("must not have user info: use a token")
	case strings.ContainsAny(raw, "?#"):
		return "", errors.New("must not have a query or a fragment")
	case base.Scheme != "http" && base.Scheme != "https":
		return "", errors.New("must have the scheme http or https")
	case base.Hostname() == "":
		return "", errors.New("must have a host")
	case base.Port() == "" && !hasScheme:
		return "", errors.New("must have a scheme or a port, as in http://host or host:8080")
	}
	if port, err := strconv.ParseUint(base.Port(), 10, 16); base.Port() != "" && (err != nil || port == 0) {
		return "", errors.New("must have a port from 1 to 65535")
	}
	return strings.TrimRight(base.String(), "/"), nil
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
