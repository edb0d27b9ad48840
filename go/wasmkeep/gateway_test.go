package wasmkeep_test

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"wkflow/wasmkeep"
	"wkflow/workflow"
)

var runningFrame = "\x00\x00\x00\x07running" + strings.Repeat("\x00", 36)

// A gateway is a server that plays a script, one handler for each request and
// the last one from then on.
type gateway struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
}

func newGateway(t testing.TB, script ...http.HandlerFunc) *gateway {
	g := &gateway{}
	g.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		g.mu.Lock()
		handler := script[min(len(g.requests), len(script)-1)]
		g.requests = append(g.requests, r)
		g.mu.Unlock()
		handler(w, r)
	}))
	g.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(g.Close)
	return g
}

func startGateway(t testing.TB, script ...http.HandlerFunc) *gateway {
	g := newGateway(t, script...)
	g.Start()
	return g
}

func (g *gateway) seen() []*http.Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.requests
}

// respond returns a handler for one response; headers are names and values.
func respond(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		io.WriteString(w, body)
	}
}

var running = respond(200, runningFrame, "wkflow-relayed", "1")

// raw returns a handler that writes to the socket and closes it.
func raw(data string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		io.WriteString(conn, data)
		conn.Close()
	}
}

func newOrders(t testing.TB, url string, options ...wasmkeep.Option) *workflow.Client {
	t.Helper()
	transport, err := wasmkeep.NewTransport(append(options, wasmkeep.WithURL(url))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(transport.CloseIdleConnections)
	return workflow.NewWithTransport("orders", transport)
}

func statusError(orders *workflow.Client) error {
	_, err := orders.Status("o-1")
	return err
}

func eventError(orders *workflow.Client) error { return orders.SendEvent("o-1", "e", nil) }

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantCallError checks for a call error whose message, after the address, begins
// with rest.
func wantCallError(t *testing.T, err error, rest string, undelivered bool) {
	t.Helper()
	var got *workflow.Error
	if !errors.As(err, &got) || !strings.HasPrefix(got.Detail, "call to orders/o-1"+rest) || got.Undelivered != undelivered {
		t.Errorf("got %#v\nwant %q, undelivered %v", err, rest, undelivered)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
