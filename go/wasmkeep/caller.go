// Package wasmkeep makes calls from outside a host, over HTTP, to a gateway or
// to the fake runner.
//
// [Caller] needs no set-up. A [Transport] can be configured, and lets a context
// interrupt a call.
package wasmkeep

import (
	"context"
	"os"
	"sync"

	"wkflow/call"
)

// Caller is a [call.Caller] over a [Transport] with no options: it calls
// WKFLOW_URL, or http://127.0.0.1:8080, with WKFLOW_TOKEN if that is set.
//
// A gateway relays no headers, so there must be none.
func Caller(address, method, path string, headers [][2]string, body []byte) (uint16, []byte, error) {
	if len(headers) > 0 {
		return 0, nil, misuse(address, "a gateway relays no headers")
	}
	transport, err := shared.get()
	if err != nil {
		return 0, nil, misuse(address, err.Error())
	}
	answer, err := transport.Call(context.Background(), call.Request{Address: address, Method: method, Path: path, Body: body})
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
