package wasmkeep

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"wkflow/call"
	"wkflow/internal/interrupt"
)

var (
	errTooLarge = errors.New("the body is too large")
	errNotFinal = errors.New("the server sent no final response")
)

// attempt makes one HTTP request for a call.
func (t *Transport) attempt(ctx context.Context, request call.Request, repeatable bool) outcome {
	// The trace also sees net/http's own resends, which its errors do not show:
	// a refused dial or a stray 404 may follow a request that arrived (E9).
	var sought atomic.Bool
	var connections atomic.Int32
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { sought.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connections.Add(1) },
	})
	httpRequest, err := t.newRequest(traced, request, repeatable)
	if err != nil {
		return outcome{failure: misuse(request.Address, withoutURL(err).Error())}
	}

	send := t.connections.fresh
	if repeatable {
		send = t.connections.pooled
	}
	response, body, err := exchange(send, httpRequest)
	switch err {
	case nil:
		result := interpret(response, body, t.token())
		if result.failure != nil && connections.Load() > 1 {
			result.failure.Undelivered = false
		}
		return result
	case errTooLarge:
		return outcome{failure: &call.Error{Kind: call.TooLarge}}
	}

	// A RoundTripper that reports nothing to the trace may have sent anything.
	unconnected := connections.Load() == 0 && (sought.Load() || !t.connections.borrowed)
	if failure := interrupt.Check(ctx, request.Address); failure != nil {
		failure.Undelivered = unconnected
		return outcome{failure: failure}
	}
	return networkFailure(withoutURL(err), unconnected)
}

func (t *Transport) newRequest(ctx context.Context, request call.Request, repeatable bool) (*http.Request, error) {
	target := callURL(t.base, request.Address, request.Path)
	var body io.Reader
	if len(request.Body) > 0 {
		body = bytes.NewReader(request.Body)
	}
	httpRequest, err := http.NewRequestWithContext(ctx, request.Method, target, body)
	if err != nil {
		return nil, err
	}
	if !repeatable && t.connections.borrowed {
		// After a stream is reset with PROTOCOL_ERROR, when the request may have
		// run, net/http's HTTP/2 resends it if it has no body or can get the body
		// again. So it gets one that can be read only once, even if empty (H8).
		httpRequest.Body, httpRequest.GetBody = io.NopCloser(bytes.NewReader(request.Body)), nil
	}
	httpRequest.Header = t.header()
	return httpRequest, nil
}

// exchange sends a request and reads the whole response (H5).
func exchange(send sender, request *http.Request) (*http.Response, []byte, error) {
	response, err := send(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode < 200:
		// The body of a 101 is the bare connection, which no deadline covers.
		return nil, nil, errNotFinal
	case response.ContentLength > call.MaxBodyBytes:
		return nil, nil, errTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, call.MaxBodyBytes+1))
	if len(body) > call.MaxBodyBytes {
		return nil, nil, errTooLarge
	}
	return response, body, err
}

// withoutURL drops net/http's quotation of the URL, which with an event's name
// in it can be 64 kB long.
func withoutURL(err error) error {
	if quoted, ok := err.(*url.Error); ok {
		return quoted.Err
	}
	return err
}
