package workflowtest_test

import (
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"wkflow/wasmkeep"
	"wkflow/workflow"
	"wkflow/workflowtest"
)

// after starts the instance id if it is new, and returns its status once the
// work that is due has run.
func after(t *testing.T, client *workflow.Client, id, input string) *workflow.Status {
	t.Helper()
	if _, err := client.Start(id, []byte(input)); err != nil {
		t.Fatal(err)
	}
	status, err := client.Status(id)
	if err != nil {
		t.Fatal(err)
	}
	return status
}

func TestTheClockAndFailingSteps(t *testing.T) {
	t.Setenv("WKFLOW_TOKEN", "for-this-test")
	runner := workflowtest.Start(t, "--max-attempts=2")
	t.Setenv("WKFLOW_URL", runner.URL)
	orders := workflow.New("orders", wasmkeep.Caller)
	began := runner.Now()

	runner.FailStep("orders", "reserve", "sold out", 2)
	if status := after(t, orders, "o-1", ""); status.WakeAt != uint64(began.Add(time.Second).UnixMilli()) {
		t.Fatalf("after one attempt: %+v", status)
	}
	if !runner.AdvanceToNext() || runner.AdvanceToNext() {
		t.Error("want exactly one wake-up")
	}
	if status := after(t, orders, "o-1", ""); status.Error != `step "reserve" failed after 2 attempts: sold out` {
		t.Errorf("after two attempts: %+v", status)
	}

	after(t, runner.Client("orders"), "o-2", "item=lamp")
	runner.Advance(25 * time.Hour)
	var history struct{ Error string }
	runner.Control("GET", "/instances/orders/o-2", nil, &history)
	if history.Error != "not approved in time: reserve:lamp#1 was released" || runner.Now().Sub(began) != 25*time.Hour+time.Second {
		t.Errorf("at %v: %q", runner.Now(), history.Error)
	}
}

func TestATokenFlagReachesTheClients(t *testing.T) {
	t.Setenv("WKFLOW_TOKEN", "another")
	for _, args := range [][]string{{"--token=given"}, {"--token", "given"}} {
		runner := workflowtest.Start(t, args...)
		after(t, runner.Client("orders"), "o-1", "")
		runner.Advance(time.Second)
	}
}

func TestMockedResultsKeepTheirType(t *testing.T) {
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	runner := workflowtest.Start(t, "echo=testdata.echo:echo")
	runner.MockStep("echo", "bytes", []byte{0xff})
	runner.MockStep("echo", "empty", []byte(nil))
	runner.MockStep("echo", "text", "é")
	runner.MockStep("echo", "object", map[string]int{"n": 1})
	status := after(t, runner.Client("echo"), "e-1", "bytes empty text object real text")
	if want := `[b'\xff', b'', 'é', {'n': 1}, None, 'é']`; string(status.Output) != want {
		t.Errorf("got %s, %+v", status.Output, status)
	}
}

// A transcript stands in for a test that is expected to fail.
type transcript struct {
	testing.TB
	text     string
	cleanups []func()
}

func (s *transcript) Cleanup(f func())                  { s.cleanups = append(s.cleanups, f) }
func (s *transcript) Failed() bool                      { return s.text != "" }
func (s *transcript) Logf(format string, args ...any)   { s.text += fmt.Sprintf(format+"\n", args...) }
func (s *transcript) Errorf(format string, args ...any) { s.Logf(format, args...) }
func (s *transcript) Fatalf(format string, args ...any) { s.Logf(format, args...); runtime.Goexit() }

func wantFailure(t *testing.T, test func(testing.TB), wanted ...string) {
	t.Helper()
	s := &transcript{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			for _, cleanup := range s.cleanups {
				defer cleanup()
			}
		}()
		test(s)
	}()
	<-done
	for _, want := range wanted {
		if !strings.Contains(s.text, want) {
			t.Errorf("no %q in:\n%s", want, s.text)
		}
	}
}

func TestAFailedTestSaysWhyAndLeavesNoRunner(t *testing.T) {
	var url string
	wantFailure(t, func(t testing.TB) {
		runner := workflowtest.Start(t, "--clock=real")
		url = runner.URL
		runner.MockStep("orders", "misspelt", nil)
		runner.Advance(time.Second)
	}, "POST /clock/advance: 409", "a mock never matched", "misspelt", "on the real clock")

	if conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://")); err == nil {
		conn.Close()
		t.Error("the runner is still listening")
	}
}

func TestARunnerThatCannotStartSaysWhy(t *testing.T) {
	wantFailure(t, func(t testing.TB) { workflowtest.Start(t, "a=missing:run") }, "did not start: exit status 2", "no module missing")
	t.Setenv("PATH", t.TempDir())
	wantFailure(t, func(t testing.TB) { workflowtest.Start(t) }, "not found", `pip install ".[runner]"`)
}
