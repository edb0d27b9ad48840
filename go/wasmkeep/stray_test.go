package wasmkeep_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"

	"wkflow/wasmkeep"
)

func TestAStrayResponseIsNotTheNextAnswer(t *testing.T) {
	eachClient(t, func(t *testing.T, client wasmkeep.Option) {
		address, askedAgain := serveAStrayResponse(t)
		orders := newOrders(t, address, client, wasmkeep.WithRetries(0))

		// The second call gets in after the connection is offered for reuse, and
		// before net/http looks at what is left on it.
		second := make(chan error, 1)
		offered := false
		_, err := orders.StatusContext(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
			PutIdleConn: func(error) {
				offered = true
				go func() {
					_, err := orders.StatusContext(t.Context(), "o-1")
					second <- err
				}()
				// WroteRequest would be too early: it comes before the request is
				// flushed, and net/http resends one that never left.
				<-askedAgain
			},
		}), "o-1")
		if err == nil || err.Error() != "the workflow instance has finished" {
			t.Fatalf("the first call: got %v", err)
		}
		if wrapped := strings.HasSuffix(t.Name(), "wrapped"); offered == wrapped {
			t.Fatalf("offered for reuse: %v", offered)
		}
		if offered {
			wantCallError(t, <-second, " failed: connection broke", false)
		}
	})
}

// serveAStrayResponse returns the address of a server that answers one request
// twice, and a channel that is closed once it has read the next request.
func serveAStrayResponse(t *testing.T) (string, <-chan struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	t.Cleanup(func() { listener.Close() })
	askedAgain := make(chan struct{})
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		requests := bufio.NewReader(conn)
		http.ReadRequest(requests)
		const head = " X\r\nwkflow-relayed: 1\r\nContent-Length: 0\r\n\r\n"
		io.WriteString(conn, "HTTP/1.1 409"+head+"HTTP/1.1 404"+head)
		http.ReadRequest(requests)
		close(askedAgain)
		io.Copy(io.Discard, conn)
	}()
	return listener.Addr().String(), askedAgain
}
