// Package call defines the one thing that a workflow client needs from its
// surroundings: a way to send a request to an actor and get its answer.
//
// That is either a [Caller], the function that an actor's SDK provides, or a
// [Transport], which also takes a context.
//
// The package imports neither fmt, reflect nor net/http, so that it suits
// TinyGo.
package call

import "context"

// MaxBodyBytes is the size of the largest body of a request or an answer.
const MaxBodyBytes = 16 << 20

// A Caller sends a request to the actor at address, which is "class/id", and
// returns the status and body of its answer. If there is no answer, it returns
// an error worded as those of [Failure] are.
type Caller func(address, method, path string, headers [][2]string, body []byte) (uint16, []byte, error)

// A Transport makes calls. It must be safe for concurrent use.
type Transport interface {
	// Call returns the actor's answer, whatever its status, or else an error,
	// preferably an [*Error]. It gives up when ctx is done. It must not send
	// an event without a key again if the first may have arrived, nor modify
	// or keep the request's body.
	Call(ctx context.Context, request Request) (Answer, error)
}

// A Request is what a [Transport] sends.
type Request struct {
	Address string // "class/id", not escaped
	Method  string
	Path    string // from the leading slash, with any query
	Body    []byte
}

// An Answer is what an actor, or the host on its behalf, answered.
type Answer struct {
	Status uint16
	Body   []byte

	// Busy reports a 429 or 503 that came with Retry-After. By that the host
	// says that nothing ran, and that a later call may succeed.
	Busy bool
}
