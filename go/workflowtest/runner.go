// Package workflowtest gives a test its own fake runner.
//
// It needs the command wkflow-runner on PATH, which comes with the Python
// package wkflow and its extra "runner".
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

// A Runner is a wkflow-runner process that belongs to one test. Its methods fail
// that test on an error, so call them from the test's goroutine.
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
// The args go to "wkflow-runner serve": classes such as "refunds=shop:refund",
// and flags such as "--clock=real". With no class it serves the orders example.
// Given --token, or else WKFLOW_TOKEN, the runner demands that token and its
// clients send it.
func Start(t testing.TB, args ...string) *Runner {
	t.Helper()
	r := &Runner{
		URL:   serve(t, append([]string{"--port=0", "--clock=manual"}, args...)),
		t:     t,
		token: tokenFor(args),
		// Moving the clock is not safe to repeat, so it risks no stale connection.
		control: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience},
	}
	var err error
	if r.transport, err = wasmkeep.NewTransport(wasmkeep.WithURL(r.URL), wasmkeep.WithToken(r.token)); err != nil {
		t.Fatalf("workflowtest: %v", err)
	}
	t.Cleanup(r.transport.CloseIdleConnections)
	t.Cleanup(r.reportUnmatchedMocks)
	return r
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

// MockStep makes every step of class called name give result without running. A
// []byte reaches the workflow as bytes, and anything else as JSON does.
func (r *Runner) MockStep(class, name string, result any) {
	r.t.Helper()
	encoded := map[string]any{"json": result}
	if data, ok := result.([]byte); ok {
		encoded = map[string]any{"hex": fmt.Sprintf("%x", data)}
	}
	r.Control("POST", "/mocks", map[string]any{"kind": "step", "class": class, "name": name, "result": encoded}, nil)
}

// FailStep makes the next attempts at a step of class called name fail with
// message, without running, that many times.
func (r *Runner) FailStep(class, name, message string, times int) {
	r.t.Helper()
	r.Control("POST", "/mocks", map[string]any{"kind": "fail-step", "class": class, "name": name, "error": message, "times": times}, nil)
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
		return fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(answer))
	case reply == nil:
		return nil
	}
	return json.Unmarshal(answer, reply)
}

func (r *Runner) reportUnmatchedMocks() {
	r.t.Helper()
	if r.t.Skipped() {
		return
	}
	var mocks struct{ Unmatched []string }
	r.Control("GET", "/mocks", nil, &mocks)
	for _, mock := range mocks.Unmatched {
		r.t.Errorf("workflowtest: a mock never matched: %s", mock)
	}
}
