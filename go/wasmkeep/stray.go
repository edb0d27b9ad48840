package wasmkeep

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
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

func dialWatched(dialer *net.Dialer) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &watchedConn{Conn: conn}, nil
	}
}

// A strayWatch follows one request, to see whether its response was there
// before it was sent. It sees nothing on the connections of a user's client.
type strayWatch struct {
	conn  atomic.Pointer[watchedConn]
	found atomic.Bool
}

func (w *strayWatch) gotConn(conn net.Conn) {
	switch conn := conn.(type) {
	case *tls.Conn:
		w.gotConn(conn.NetConn())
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
