//go:build go1.25

package wasmkeep_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"wkflow/wasmkeep"
	"wkflow/workflow"
)

// playing returns a client whose attempts follow a script, as a gateway's do but
// with no socket, and the times of those attempts. Nil refuses the connection.
func playing(t *testing.T, retries int, script ...http.HandlerFunc) (*workflow.Client, *[]time.Time) {
	var attempts []time.Time
	refusing := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("refused")
	}}
	client := &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		handler := script[min(len(attempts), len(script)-1)]
		attempts = append(attempts, time.Now())
		if handler == nil {
			return refusing.RoundTrip(r)
		}
		recorder := httptest.NewRecorder()
		handler(recorder, r)
		return recorder.Result(), nil
	})}
	return newOrders(t, "http://gateway.test", wasmkeep.WithHTTPClient(client), wasmkeep.WithRetries(retries)), &attempts
}

func busy(retryAfter string) http.HandlerFunc {
	return respond(503, "moving", "wkflow-relayed", "1", "Retry-After", retryAfter)
}

func TestWhatIsRetried(t *testing.T) {
	for name, test := range map[string]struct {
		handler        http.HandlerFunc
		status, events int
	}{
		"no connection":      {nil, 3, 3},
		"relayed 503":        {busy("0"), 3, 3},
		"relayed 429":        {respond(429, "", "wkflow-relayed", "1", "Retry-After", "1"), 3, 3},
		"relayed 500":        {respond(500, "", "wkflow-relayed", "1", "Retry-After", "1"), 1, 1},
		"no Retry-After":     {respond(503, "", "wkflow-relayed", "1"), 1, 1},
		"signed Retry-After": {busy("+1"), 1, 1},
		"dated Retry-After":  {busy("Fri, 31 Dec 1999 23:59:59 GMT"), 1, 1},
		"past the deadline":  {busy("30"), 1, 1},
		"huge Retry-After":   {busy("99999999999999999999999"), 1, 1},
		"a proxy's 503":      {respond(503, "", "Retry-After", "1"), 3, 1},
		"a proxy's 500":      {respond(500, ""), 1, 1},
		"timeout":            {respond(504, "", "wkflow-call-error", "timeout"), 3, 1},
		"failed":             {respond(502, "", "wkflow-call-error", "failed"), 3, 1},
		"too-large":          {respond(413, "", "wkflow-call-error", "too-large"), 1, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			orders, attempts := playing(t, 2, test.handler)
			statusErr := statusError(orders)
			status := len(*attempts)
			eventErr := eventError(orders)
			if events := len(*attempts) - status; status != test.status || events != test.events || statusErr == nil || eventErr == nil {
				t.Errorf("%s: %d attempts gave %v, and %d at an event %v", name, status, statusErr, events, eventErr)
			}
		})
	}
}

func TestPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		orders, attempts := playing(t, 9, nil, nil, nil, nil, nil, nil, nil, nil, busy("7"), running)
		succeed(t, eventError(orders))
		for i, want := range [][2]int64{{25, 50}, {50, 100}, {100, 200}, {200, 400}, {400, 800}, {800, 1600}, {1000, 2000}, {1000, 2000}, {7000, 7000}} {
			if ms := (*attempts)[i+1].Sub((*attempts)[i]).Milliseconds(); ms < want[0] || ms > want[1] {
				t.Errorf("pause %d: %d ms, want %v", i, ms, want)
			}
		}
	})
}

func TestUndeliveredIsOfEveryAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		orders, _ := playing(t, 2, nil, respond(401, "who?"))
		wantCallError(t, statusError(orders), " failed: HTTP 401: who?", true)
		orders, _ = playing(t, 2, respond(502, ""), nil)
		wantCallError(t, statusError(orders), " failed: could not connect: refused", false)
		orders, _ = playing(t, 2, busy("0"), nil)
		wantCallError(t, eventError(orders), " failed: could not connect: refused", false)
	})
}

func TestCancellingInterruptsAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		orders, attempts := playing(t, 2, nil)
		wantCallError(t, orders.SendEventContext(ctx, "o-1", "e", nil), " failed: context canceled", true)
		if took := time.Since((*attempts)[0]); took != time.Millisecond {
			t.Errorf("took %v", took)
		}
	})
}

func TestADeadlineWhileConnectingIsUndelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			<-t.Context().Done()
			return nil, net.ErrClosed
		}}}
		began := time.Now()
		wantCallError(t, eventError(newOrders(t, "http://gateway.test", wasmkeep.WithHTTPClient(client))), " timed out", true)
		if took := time.Since(began); took != 30*time.Second {
			t.Errorf("took %v", took)
		}
	})
}
