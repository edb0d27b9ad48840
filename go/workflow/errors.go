package workflow

import (
	"errors"
	"strconv"
	"strings"

	"wkflow/call"
	"wkflow/internal/route"
	"wkflow/internal/text"
)

// A Kind classifies an [Error]. It is an error itself, so that [errors.Is] can
// test for it.
type Kind string

// The four kinds. There will never be a fifth, so a switch can be exhaustive.
const (
	ErrUnknown  Kind = "unknown"  // no instance has this id
	ErrFinished Kind = "finished" // the instance has finished, and takes no event
	ErrRefused  Kind = "refused"  // any other answer that is not a success
	ErrCall     Kind = "call"     // there was no answer
)

// Error returns the kind's name.
func (k Kind) Error() string { return string(k) }

// An Error says why an operation failed.
type Error struct {
	Kind Kind

	// Status is the status of the answer for ErrRefused, and otherwise 0.
	Status uint16

	// Detail is the text of the answer for ErrRefused, and the whole message
	// for ErrCall.
	Detail string

	// Undelivered reports that no attempt can have reached the instance, so
	// that even an event is safe to send again. Only ErrCall sets it.
	Undelivered bool

	cause     error
	transient bool // a wait polls on (W3)
}

// Error returns the message, which is the same in every language's client.
func (e *Error) Error() string {
	switch e.Kind {
	case ErrUnknown:
		return "no such workflow instance"
	case ErrFinished:
		return "the workflow instance has finished"
	case ErrRefused:
		return "refused (" + strconv.Itoa(int(e.Status)) + "): " + e.Detail
	default:
		return e.Detail
	}
}

// Is reports whether target is e's [Kind].
func (e *Error) Is(target error) bool { return target == e.Kind }

// Unwrap returns the error of the Caller or Transport for [ErrCall], and
// otherwise nil.
func (e *Error) Unwrap() error { return e.cause }

// answerError returns the error for an answer that is not a 200 (E1 to E3, X6).
func answerError(to route.Route, answer call.Answer) *Error {
	switch extension := to.Extension(); {
	case answer.Status == 404 && (extension == "" || string(answer.Body) == "no such workflow instance\n"):
		return &Error{Kind: ErrUnknown}
	case answer.Status == 404 && string(answer.Body) == "not a workflow path\n":
		return &Error{Kind: ErrRefused, Status: 404, Detail: "the class does not support " + extension}
	case answer.Status == 409:
		return &Error{Kind: ErrFinished}
	default:
		return &Error{Kind: ErrRefused, Status: answer.Status, Detail: text.OfBody(answer.Body), transient: answer.Busy}
	}
}

// unsentError returns the error for a request that never left the client.
func unsentError(failure *call.Error) *Error {
	failure.Undelivered = true
	return callError(failure.Address, failure)
}

// callError returns the error for a call that ended in err, keeping its text.
func callError(address string, err error) *Error {
	failure := classify(address, err)
	mayMend := failure.Kind == call.Timeout || failure.Kind == call.Failed
	return &Error{
		Kind:        ErrCall,
		Detail:      err.Error(),
		Undelivered: failure.Undelivered,
		cause:       err,
		transient:   mayMend && !failure.Permanent,
	}
}

// classify finds out what a call's error means. Another SDK has its own error
// types, but the wording is common to all (E5). Anything else is a failure that
// may have been delivered.
func classify(address string, err error) *call.Error {
	// errors.As would need reflection.
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if failure, ok := cause.(*call.Error); ok {
			return failure
		}
	}
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		for _, kind := range [...]string{call.InvalidAddress, call.Reentrant, call.TooLarge} {
			if worded := call.Failure(address, kind, ""); strings.HasPrefix(cause.Error(), worded.Error()) {
				return worded.(*call.Error)
			}
		}
	}
	// A timeout is treated as any other failure is.
	return &call.Error{Kind: call.Failed}
}
