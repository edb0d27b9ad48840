package call

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"wkflow/internal/text"
)

// The kinds of [Error].
const (
	InvalidAddress = "invalid-address"
	Reentrant      = "reentrant"
	TooLarge       = "too-large"
	Timeout        = "timeout"
	Failed         = "failed"
)

// maxShownBytes fits the longest valid address: a class, a slash and an id.
const maxShownBytes = 64 + 1 + 256

// An Error says why a call got no answer.
type Error struct {
	Address string
	Kind    string // InvalidAddress, Reentrant, TooLarge, Timeout or Failed
	Detail  string // shown for InvalidAddress and Failed

	// Undelivered reports that no attempt can have reached the actor.
	Undelivered bool

	// Permanent marks a Timeout or Failed that time will not mend, such as a
	// wrong token, so that a wait ends at once. The other kinds always end it.
	Permanent bool

	// Err is the cause, if there is one.
	Err error
}

// Failure returns the [*Error] for a call error as the host reports it. A kind
// that is not one of the five reads as [Failed].
func Failure(address, kind, detail string) error {
	failure := &Error{Address: address, Kind: kind, Detail: detail}
	switch kind {
	case InvalidAddress, Reentrant:
		failure.Undelivered = true
	case TooLarge, Timeout:
	default:
		failure.Kind = Failed
	}
	return failure
}

// Error returns the message, which is the same in every language's client.
func (e *Error) Error() string {
	address := shown(e.Address)
	switch e.Kind {
	case InvalidAddress:
		return "invalid address " + address + ": " + e.Detail
	case Reentrant:
		return "call to " + address + " would re-enter an actor already in this call chain"
	case TooLarge:
		return "call to " + address + ": body too large"
	case Timeout:
		return "call to " + address + " timed out"
	default:
		return "call to " + address + " failed: " + e.Detail
	}
}

// Unwrap returns e.Err.
func (e *Error) Unwrap() error { return e.Err }

// shown makes an address safe to print, however invalid it is (E7).
func shown(address string) string {
	// A replacement is never shorter than what it replaces, so the rest of a
	// huge address cannot matter.
	address = address[:min(len(address), maxShownBytes+utf8.UTFMax)]
	printable := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return utf8.RuneError
		}
		return r
	}, text.Lossy(address))
	return text.Cut(printable, maxShownBytes)
}
