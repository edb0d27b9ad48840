package wasmkeep_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"wkflow/wasmkeep"
	"wkflow/workflow"
)

// eachClient runs a test with the Transport's own HTTP client, and with users'
// clients that would follow redirects and undo compression.
func eachClient(t *testing.T, test func(*testing.T, wasmkeep.Option)) {
	for name, client := range map[string]*http.Client{
		"own":      nil,
		"borrowed": {Transport: &http.Transport{}},
		"wrapped":  {Transport: roundTripper(new(http.Transport).RoundTrip)},
	} {
		t.Run(name, func(t *testing.T) { test(t, wasmkeep.WithHTTPClient(client)) })
	}
}

func TestResponsesThatAreNoAnswer(t *testing.T) {
	tests := []struct {
		handler     http.HandlerFunc
		message     string
		undelivered bool
	}{
		{respond(404, " nope\n"), " failed: HTTP 404: nope", true},
		{respond(307, "moved", "Location", "/next"), " failed: HTTP 307: moved", false},
		{respond(302, "moved", "Location", "%zz"), " failed: HTTP 302: moved", false},
		{respond(500, "as is", "Content-Encoding", "gzip"), " failed: HTTP 500: as is", false},
		{raw("HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n"), " failed: connection broke: ", false},
		{respond(421, "not here"), " failed: HTTP 421: not here", false},
	}
	eachClient(t, func(t *testing.T, client wasmkeep.Option) {
		for i, test := range tests {
			g := startGateway(t, test.handler)
			wantCallError(t, eventError(newOrders(t, g.URL, client)), test.message, test.undelivered)
			if seen := g.seen(); len(seen) != 1 || seen[0].Header.Get("Accept-Encoding") != "identity" {
				t.Errorf("%d: the gateway saw %v", i, seen)
			}
		}
	})
}

func TestAnEventWhoseReplyIsLostIsNotSentAgain(t *testing.T) {
	eachClient(t, func(t *testing.T, client wasmkeep.Option) {
		for _, payload := range []string{"", "payload"} {
			g := startGateway(t, running, raw(""), running)
			orders := newOrders(t, g.URL, client)
			succeed(t, statusError(orders))
			wantCallError(t, orders.SendEvent("o-1", "e", []byte(payload)), " failed: connection broke", false)
			if n := len(g.seen()); n != 2 {
				t.Errorf("%d requests", n)
			}
		}
	})
}

func TestAnEventTakesNoIdleConnection(t *testing.T) {
	for _, client := range []*http.Client{nil, {}} {
		g := startGateway(t, running)
		orders := newOrders(t, g.URL, wasmkeep.WithHTTPClient(client))
		for range 50 {
			succeed(t, statusError(orders))
			g.CloseClientConnections()
			succeed(t, eventError(orders))
		}
	}
}

func TestAHiddenResendCountsAsDelivered(t *testing.T) {
	eachClient(t, func(t *testing.T, client wasmkeep.Option) {
		var g *gateway
		thenRefuse := func(w http.ResponseWriter, r *http.Request) {
			g.Listener.Close()
			raw("")(w, r)
		}
		for _, lose := range []http.HandlerFunc{raw(""), thenRefuse} {
			g = newGateway(t, running, lose, respond(404, ""))
			g.Start()
			orders := newOrders(t, g.URL, client, wasmkeep.WithRetries(0))
			succeed(t, statusError(orders))
			wantCallError(t, statusError(orders), " failed: ", false)
		}
	})
}

func TestNoConnectionIsUndelivered(t *testing.T) {
	eachClient(t, func(t *testing.T, client wasmkeep.Option) {
		g := startGateway(t, running)
		g.Close()
		wantCallError(t, eventError(newOrders(t, g.URL, client, wasmkeep.WithRetries(0))), " failed: could not connect", true)
	})
}

func TestAnOpaqueRoundTripperMayHaveDelivered(t *testing.T) {
	attempts := 0
	client := &http.Client{Transport: roundTripper(func(*http.Request) (*http.Response, error) {
		attempts++
		return nil, io.ErrClosedPipe
	})}
	err := eventError(newOrders(t, "http://gateway.test", wasmkeep.WithHTTPClient(client)))
	wantCallError(t, err, " failed: connection broke", false)
	if attempts != 1 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("%d attempts gave %v", attempts, err)
	}
}

func drip(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("wkflow-relayed", "1")
	for r.Context().Err() == nil {
		io.WriteString(w, "x")
		http.NewResponseController(w).Flush()
		time.Sleep(5 * time.Millisecond)
	}
}

func TestEveryDeadlineEndsADrip(t *testing.T) {
	const limit = 50 * time.Millisecond
	g := startGateway(t, drip)
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	for _, err := range []error{
		newOrders(t, g.URL).SendEventContext(ctx, "o-1", "e", nil),
		statusError(newOrders(t, g.URL, wasmkeep.WithTimeout(limit))),
		statusError(newOrders(t, g.URL, wasmkeep.WithRetries(0), wasmkeep.WithHTTPClient(&http.Client{Timeout: limit}))),
	} {
		if !errors.Is(err, context.DeadlineExceeded) || err.Error() != "call to orders/o-1 timed out" {
			t.Errorf("got %#v", err)
		}
	}
}

func TestCancellingStopsCallerAndItsRetries(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	t.Setenv("WKFLOW_URL", startGateway(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}).URL)
	stopped := make(chan error, 1)
	orders := workflow.New("orders", func(address, method, path string, headers [][2]string, body []byte) (uint16, []byte, error) {
		status, answer, err := wasmkeep.Caller(address, method, path, headers, body)
		stopped <- err
		return status, answer, err
	})
	_, err := orders.Wait(ctx, "o-1", workflow.NoTimeout)
	wantCallError(t, err, " failed: context canceled", false)
	if inner := <-stopped; !errors.Is(err, context.Canceled) || !errors.Is(inner, context.Canceled) {
		t.Errorf("the wait gave %v, and the Caller %v", err, inner)
	}
}

func TestAChildProcessInheritsNoSocket(t *testing.T) {
	succeed(t, statusError(newOrders(t, startGateway(t, running).URL)))
	open, err := exec.Command("ls", "-lL", "/dev/fd/").Output()
	if len(open) == 0 || strings.Contains(string(open), "\ns") {
		t.Errorf("got %v, with these files open:\n%s", err, open)
	}
}

func TestCallsShareAConnectionThroughAnyClient(t *testing.T) {
	eachClient(t, func(t *testing.T, client wasmkeep.Option) {
		g := startGateway(t, running)
		orders := newOrders(t, g.URL, client)
		for range 100 {
			succeed(t, statusError(orders))
		}
		if seen := g.seen(); seen[0].RemoteAddr != seen[99].RemoteAddr {
			t.Error("the connection was not kept alive")
		}
	})
}

func TestConcurrentCallersKeepTheirConnections(t *testing.T) {
	const callers = 32
	// No call is answered until all have arrived, so each has its own connection.
	var arrived sync.WaitGroup
	g := startGateway(t, func(w http.ResponseWriter, r *http.Request) {
		arrived.Done()
		arrived.Wait()
		running(w, r)
	})
	orders := newOrders(t, g.URL)
	for range 3 {
		arrived.Add(callers)
		results := make(chan error, callers)
		for range callers {
			go func() { results <- statusError(orders) }()
		}
		for range callers {
			succeed(t, <-results)
		}
	}
	connections := map[string]bool{}
	for _, request := range g.seen() {
		connections[request.RemoteAddr] = true
	}
	if len(connections) != callers {
		t.Errorf("%d connections", len(connections))
	}
}

func TestABorrowedClientKeepsItsCookiesAndIsNotChanged(t *testing.T) {
	g := startGateway(t, respond(200, runningFrame, "wkflow-relayed", "1", "Set-Cookie", "node=2; Path=/"))
	jar, _ := cookiejar.New(nil)
	client := &http.Client{Jar: jar}
	orders := newOrders(t, g.URL, wasmkeep.WithHTTPClient(client))
	succeed(t, statusError(orders))
	succeed(t, eventError(orders))
	if got := g.seen()[1].Header.Get("Cookie"); got != "node=2" || client.Transport != nil {
		t.Errorf("cookie %q, transport %v", got, client.Transport)
	}
}
