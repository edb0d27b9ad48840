// Package workflowtest gives a test a fake runner: its clock, stubs, mocks and
// histories.
//
// It needs the command wkflow-runner, which comes with the Python package wkflow
// and its extra "runner". [Start] runs one for a single test, and [Connect] uses
// the one of "wkflow-runner exec -- go test".
package workflowtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"wkflow/wasmkeep"
	"wkflow/workflow"
)

// patience bounds each wait for the runner, so that a test fails and never hangs.
const patience = time.Minute

// A Runner is one test's hold on a wkflow-runner process. Its methods fail that
// test on an error, so call them from the test's goroutine.
type Runner struct {
	// URL is the runner's base URL, as WKFLOW_URL or [wasmkeep.WithURL] takes it.
	URL string

	t         testing.TB
	token     string
	control   *http.Client
	transport *wasmkeep.Transport
}

// Start starts a runner on a free port and the manual clock, and stops it when
// the test ends. Then a mock that never matched fails the test, and a failed
// test shows the runner's log.
//
// The args go to "wkflow-runner serve": classes such as "orders=orders.wasm",
// and flags such as "--clock=auto". With no class it serves the orders example.
// Given --token, or else WKFLOW_TOKEN, the runner demands that token and its
// clients send it.
func Start(t testing.TB, args ...string) *Runner {
	t.Helper()
	r := attach(t, serve(t, append([]string{"--port=0", "--clock=manual"}, args...)), tokenFor(args))
	t.Cleanup(r.reportUnmatchedMocks)
	return r
}

// Connect uses the runner at WKFLOW_URL, with WKFLOW_TOKEN, as "wkflow-runner
// exec" sets them. All tests then share its clock, stubs and mocks, and that
// command reports the mocks that never matched.
func Connect(t testing.TB) *Runner {
	t.Helper()
	url := strings.TrimSpace(os.Getenv("WKFLOW_URL"))
	if url == "" {
		t.Fatalf("workflowtest: WKFLOW_URL is not set; run the tests with: %s exec -- go test ./...", command)
	}
	if !strings.Contains(url, "://") {
		url = "http://" + url
	}
	return attach(t, strings.TrimRight(url, "/"), tokenFor(nil))
}

func attach(t testing.TB, url, token string) *Runner {
	t.Helper()
	transport, err := wasmkeep.NewTransport(wasmkeep.WithURL(url), wasmkeep.WithToken(token))
	if err != nil {
		t.Fatalf("workflowtest: %v", err)
	}
	t.Cleanup(transport.CloseIdleConnections)
	// Moving the clock is not safe to repeat, so it risks no stale connection.
	control := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}
	return &Runner{URL: url, t: t, token: token, control: control, transport: transport}
}

// tokenFor returns the token that a runner with these arguments demands.
func tokenFor(args []string) string {
	token := os.Getenv("WKFLOW_TOKEN")
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--token="); ok {
			token = value
		} else if i > 0 && args[i-1] == "--token" {
			token = arg
		}
	}
	return strings.TrimSpace(token)
}

// Client returns a client for one of the runner's classes.
func (r *Runner) Client(class string) *workflow.Client {
	return workflow.NewWithTransport(class, r.transport)
}

// Now returns the time on the runner's clock.
func (r *Runner) Now() time.Time {
	r.t.Helper()
	var clock struct{ Now int64 }
	r.Control("GET", "/clock", nil, &clock)
	return time.UnixMilli(clock.Now)
}

// Advance moves the manual clock by d, in whole milliseconds, and returns once
// all that fell due has run.
func (r *Runner) Advance(d time.Duration) {
	r.t.Helper()
	r.Control("POST", "/clock/advance", map[string]any{"ms": d.Milliseconds()}, nil)
}

// AdvanceToNext moves the manual clock to the next wake-up of an unfinished
// instance, and reports whether there was one.
func (r *Runner) AdvanceToNext() bool {
	r.t.Helper()
	var clock struct{ Moved bool }
	r.Control("POST", "/clock/next", struct{}{}, &clock)
	return clock.Moved
}

// Control calls any route of the control API; path is what follows
// "/control/v1". It sends request as JSON and decodes the answer into reply.
// Either may be nil.
func (r *Runner) Control(method, path string, request, reply any) {
	r.t.Helper()
	if err := r.exchange(method, path, request, reply); err != nil {
		r.t.Fatalf("workflowtest: %s %s: %v", method, path, err)
	}
}

func (r *Runner) exchange(method, path string, request, reply any) error {
	var body bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return err
		}
	}
	httpRequest, err := http.NewRequest(method, r.URL+"/control/v1"+path, &body)
	if err != nil {
		return err
	}
	httpRequest.Header.Set("Content-Type", "application/json")
	if r.token != "" {
		httpRequest.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := r.control.Do(httpRequest)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		refusal := struct{ Error string }{string(bytes.TrimSpace(answer))}
		json.Unmarshal(answer, &refusal) // The guards answer in plain text.
		return fmt.Errorf("%s: %s", response.Status, refusal.Error)
	case reply == nil:
		return nil
	}
	return json.Unmarshal(answer, reply)
}
