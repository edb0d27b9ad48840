package workflow

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"wkflow/call"
)

const (
	maxClassBytes     = 64
	maxIDBytes        = 256
	maxEventNameBytes = 31_727
	maxKeyBytes       = 512
)

// checkRequest applies rules A1 to A5, in that order. It returns nil for a
// request that may be sent.
func checkRequest(class, id, eventName string, body []byte) *call.Error {
	if problem := addressProblem(class, id); problem != "" {
		return &call.Error{Address: class + "/" + id, Kind: call.InvalidAddress, Detail: "invalid actor address: " + problem}
	}
	if len(body) > call.MaxBodyBytes || len(eventName) > maxEventNameBytes {
		return &call.Error{Address: class + "/" + id, Kind: call.TooLarge}
	}
	return nil
}

func addressProblem(class, id string) string {
	switch {
	case !validClass(class):
		return "class must match [a-z][a-z0-9-]{0,63}"
	case id == "" || len(id) > maxIDBytes:
		return "name must be 1 to 256 bytes"
	case !utf8.ValidString(id):
		return "name must be UTF-8"
	case id == "." || id == "..":
		return "name must not be . or .."
	case strings.Contains(id, "/") || strings.ContainsFunc(id, unicode.IsControl):
		return "name must not contain / or control characters"
	}
	return ""
}

func validClass(class string) bool {
	if class == "" || len(class) > maxClassBytes {
		return false
	}
	for i, r := range class {
		letter := 'a' <= r && r <= 'z'
		if !letter && (i == 0 || r != '-' && (r < '0' || r > '9')) {
			return false
		}
	}
	return true
}
