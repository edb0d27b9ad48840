// Package wasmkeep makes calls from outside a host, over HTTP, to a gateway or
// to the fake runner.
//
// [Caller] needs no set-up. A [Transport] can be configured.
package wasmkeep

import (
	"os"
	"sync"

	"wkflow/call"
	"wkflow/internal/handover"
)

// Caller is a [call.Caller] over a [Transport] with no options: it calls
// WKFLOW_URL, or http://127.0.0.1:8080, with WKFLOW_TOKEN if that is set.
//
// A gateway relays no headers, so there must be none. The context of a workflow
// client's operation ends the call and its retries, also through a Caller that
// wraps this one and passes its arguments on.
func Caller(address, method, path string, headers [][2]string, body []byte) (uint16, []byte, error) {
	if len(headers) > 0 {
		return 0, nil, misuse(address, "a gateway relays no headers")
	}
	transport, err := shared.get()
	if err != nil {
		return 0, nil, misuse(address, err.Error())
	}
	answer, err := transport.Call(handover.Context(headers), call.Request{Address: address, Method: method, Path: path, Body: body})
	return answer.Status, answer.Body, err
}

var shared sharedTransport

// A sharedTransport follows the environment, so that each test of a program can
// aim it at a runner of its own.
type sharedTransport struct {
	mu          sync.Mutex
	environment [2]string
	transport   *Transport
}

func (s *sharedTransport) get() (*Transport, error) {
	environment := [2]string{os.Getenv(urlVariable), os.Getenv(tokenVariable)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.transport == nil || s.environment != environment {
		transport, err := NewTransport()
		if err != nil {
			return nil, err
		}
		s.environment, s.transport = environment, transport
	}
	return s.transport, nil
}
