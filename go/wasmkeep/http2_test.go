package wasmkeep_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"wkflow/wasmkeep"
)

// startHTTP2 starts g, and returns a client that speaks HTTP/2 to it because
// nothing says otherwise, as that of most programs does.
func startHTTP2(g *gateway) *http.Client {
	g.EnableHTTP2 = true
	g.StartTLS()
	transport := &http.Transport{}
	transport.Clone() // makes net/http fill in its TLS settings
	transport.TLSClientConfig.RootCAs = x509.NewCertPool()
	transport.TLSClientConfig.RootCAs.AddCert(g.Certificate())
	return &http.Client{Transport: transport}
}

func TestCallsOverHTTP2ShareAConnection(t *testing.T) {
	for _, wrapped := range []bool{false, true} {
		g := newGateway(t, running)
		client := startHTTP2(g)
		if wrapped {
			client.Transport = roundTripper(client.Transport.RoundTrip)
		}
		orders := newOrders(t, g.URL, wasmkeep.WithHTTPClient(client), wasmkeep.WithRetries(0))
		succeed(t, statusError(orders))
		succeed(t, statusError(orders))
		var callers sync.WaitGroup
		for range 100 {
			callers.Add(1)
			go func() {
				defer callers.Done()
				if err := statusError(orders); err != nil {
					t.Error(err)
				}
			}()
		}
		callers.Wait()
		seen := g.seen()
		for _, request := range seen[2:] {
			if request.RemoteAddr != seen[1].RemoteAddr {
				t.Fatalf("wrapped %v: a call took another connection", wrapped)
			}
		}
	}
}

func TestAnEventIsNotSentAgainAfterA421OverHTTP2(t *testing.T) {
	g := newGateway(t, respond(421, ""))
	client := startHTTP2(g)
	wantCallError(t, eventError(newOrders(t, g.URL, wasmkeep.WithHTTPClient(client))), " failed: HTTP 421", false)
	if n := len(g.seen()); n != 1 {
		t.Errorf("sent %d times", n)
	}
}

func TestAnEventIsNotSentAgainAfterAStreamIsReset(t *testing.T) {
	for _, payload := range []string{"", "payload"} {
		var requests atomic.Int32
		g := newGateway(t, running)
		g.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
			"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) { resetEveryStream(conn, &requests) },
		}
		client := startHTTP2(g)
		orders := newOrders(t, g.URL, wasmkeep.WithHTTPClient(client))
		wantCallError(t, orders.SendEvent("o-1", "e", []byte(payload)), " failed: connection broke", false)
		if n := requests.Load(); n != 1 {
			t.Errorf("payload %q: sent %d times", payload, n)
		}
	}
}

// resetEveryStream takes whole HTTP/2 requests, and answers each with
// PROTOCOL_ERROR, as a proxy may when the server behind it misbehaves.
func resetEveryStream(conn io.ReadWriter, requests *atomic.Int32) {
	const data, headers, reset, settings, endStream, protocolError = 0, 1, 3, 4, 1, 1
	io.CopyN(io.Discard, conn, int64(len("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")))
	conn.Write([]byte{0, 0, 0, settings, 0, 0, 0, 0, 0})
	var head [9]byte // length, type, flags, stream
	for {
		if _, err := io.ReadFull(conn, head[:]); err != nil {
			return
		}
		io.CopyN(io.Discard, conn, int64(head[1])<<8|int64(head[2]))
		if (head[3] == data || head[3] == headers) && head[4]&endStream != 0 {
			requests.Add(1)
			conn.Write([]byte{0, 0, 4, reset, 0, head[5], head[6], head[7], head[8], 0, 0, 0, protocolError})
		}
	}
}
