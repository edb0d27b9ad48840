package wasmkeep_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"

	"wkflow/wasmkeep"
)

func TestAStrayResponseIsNotTheNextAnswer(t *testing.T) {
	eachClient(t, func(t *testing.T, client wasmkeep.Option) {
		orders := newOrders(t, serveAStrayResponse(t), client, wasmkeep.WithRetries(0))

		// The second call gets in after the connection is offered for reuse, and
		// before net/http looks at what is left on it.
		sent, second := make(chan struct{}), make(chan error, 1)
		wrote := sync.OnceFunc(func() { close(sent) })
		next := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
			WroteRequest: func(httptrace.WroteRequestInfo) { wrote() },
		})
		offered := false
		_, err := orders.StatusContext(httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{
			PutIdleConn: func(error) {
				offered = true
				go func() {
					_, err := orders.StatusContext(next, "o-1")
					second <- err
				}()
				<-sent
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
// twice.
func serveAStrayResponse(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		http.ReadRequest(bufio.NewReader(conn))
		const head = " X\r\nwkflow-relayed: 1\r\nContent-Length: 0\r\n\r\n"
		io.WriteString(conn, "HTTP/1.1 409"+head+"HTTP/1.1 404"+head)
		io.Copy(io.Discard, conn)
	}()
	return listener.Addr().String()
}
