package wasmkeep

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"time"

	"wkflow/call"
)

// A Transport is a [call.Transport] that goes through a gateway. It is safe for
// concurrent use and keeps connections alive, so make one and share it.
//
// It retries any call that is known not to have run. Any other is also retried
// when it may have run, except an event without a key.
type Transport struct {
	base        string
	header      func() http.Header // read-only; behind a function so that printing shows no token
	token       func() string      // likewise
	timeout     time.Duration
	retries     int
	connections *connections
}

// NewTransport returns a Transport with the given options. It fails if one of
// them, or an environment variable that stands in for one, is invalid. It makes
// no connection.
func NewTransport(options ...Option) (*Transport, error) {
	s, err := resolve(options)
	if err != nil {
		return nil, err
	}
	t := &Transport{base: s.url, timeout: s.timeout, retries: s.retries}
	if t.connections, err = newConnections(s); err != nil {
		return nil, err
	}
	// Left unset, Accept-Encoding makes net/http ask for gzip and undo it (H5).
	header := http.Header{"Accept-Encoding": {"identity"}}
	if s.token != "" {
		header.Set("Authorization", "Bearer "+s.token)
	}
	t.header = func() http.Header { return header }
	t.token = func() string { return s.token }
	return t, nil
}

// CloseIdleConnections closes the connections that are not in use. Left alone,
// they close after a few seconds.
func (t *Transport) CloseIdleConnections() {
	if t != nil && t.connections != nil {
		t.connections.closeIdle()
	}
}

// Call implements [call.Transport]. Its errors are of type [*call.Error].
func (t *Transport) Call(ctx context.Context, request call.Request) (call.Answer, error) {
	switch {
	case t == nil || t.connections == nil:
		return call.Answer{}, misuse(request.Address, "a Transport must come from NewTransport")
	case ctx == nil:
		return call.Answer{}, misuse(request.Address, "nil Context")
	case !strings.HasPrefix(request.Path, "/"):
		return call.Answer{}, misuse(request.Address, "a path must begin with /")
	}
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()

	// After an early answer net/http can go on sending the body, by which time
	// the caller may have reused it.
	request.Body = bytes.Clone(request.Body)
	return t.attempts(ctx, request)
}

// misuse returns the error for a call that cannot be made as it was asked for.
func misuse(address, detail string) *call.Error {
	return &call.Error{Address: address, Kind: call.Failed, Detail: detail, Undelivered: true, Permanent: true}
}
