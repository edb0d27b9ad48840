package wasmkeep

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
)

// net/http drops a connection on which bytes follow a response, but it looks
// only after it has offered that connection for reuse. A request that gets in
// between would take those bytes for its answer (H5).
var errStray = errors.New("the server sent a response that was not asked for")

// A watchedConn knows whether anything has arrived since a request took it.
type watchedConn struct {
	net.Conn
	heard atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	return n, err
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func dialWatched(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &watchedConn{Conn: conn}, nil
	}
}

// guarded returns a RoundTripper like next, a user's, on which no request takes
// a stray response for its own.
func guarded(next http.RoundTripper) http.RoundTripper {
	transport, ok := next.(*http.Transport)
	//lint:ignore SA1019 a user may still set Dial and DialTLS
	if !ok || transport.Dial != nil || transport.DialTLS != nil || transport.DialTLSContext != nil ||
		transport.Protocols != nil && transport.Protocols.UnencryptedHTTP2() {
		return &unwatched{next: next}
	}
	watched := clone(transport)
	if watched.DialContext == nil {
		watched.DialContext = new(net.Dialer).DialContext
	}
	watched.DialContext = dialWatched(watched.DialContext)
	watched.IdleConnTimeout = idleTimeout
	return watched
}

// unwatched is for connections that cannot be watched. It ends each one with
// its response, except in HTTP/2, where a response names its request.
type unwatched struct {
	next  http.RoundTripper
	http2 atomic.Bool
}

func (u *unwatched) RoundTrip(request *http.Request) (*http.Response, error) {
	closing := *request
	closing.Close = !u.http2.Load()
	response, err := u.next.RoundTrip(&closing)
	if response != nil {
		u.http2.Store(response.ProtoMajor >= 2)
	}
	return response, err
}

// A strayWatch follows one request, to see whether its response was there
// before it was sent. It sees only a watchedConn that speaks HTTP/1.
type strayWatch struct {
	conn  atomic.Pointer[watchedConn]
	found atomic.Bool
}

func (w *strayWatch) gotConn(conn net.Conn) {
	switch conn := conn.(type) {
	case *tls.Conn:
		if conn.ConnectionState().NegotiatedProtocol != "h2" {
			w.gotConn(conn.NetConn())
		}
	case *watchedConn:
		conn.heard.Store(false)
		w.conn.Store(conn)
	}
}

func (w *strayWatch) gotFirstByte() {
	if conn := w.conn.Load(); conn != nil && !conn.heard.Load() {
		w.found.Store(true)
		conn.Close() // the real answer is still to come
	}
}
