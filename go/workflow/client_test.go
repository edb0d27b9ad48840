package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"wkflow/call"
	"wkflow/workflow"
)

// answering returns a client whose every call has the same result.
func answering(status uint16, body []byte, err error) *workflow.Client {
	return workflow.New("orders", func(_, _, _ string, _ [][2]string, _ []byte) (uint16, []byte, error) {
		return status, body, err
	})
}

// recording returns a client whose calls succeed, and the list of those calls.
func recording(class string) (*workflow.Client, *[]string) {
	// An SDK has a named type of its own, which must need no conversion.
	type sdkCaller func(address, method, path string, headers [][2]string, body []byte) (uint16, []byte, error)
	var calls []string
	var caller sdkCaller = func(address, method, path string, headers [][2]string, body []byte) (uint16, []byte, error) {
		calls = append(calls, fmt.Sprintf("%s %s %s %v %.9q", address, method, path, headers, body))
		return 200, waitingFrame, nil
	}
	return workflow.New(class, caller), &calls
}

func wantError(t *testing.T, err error, kind workflow.Kind, message string, undelivered bool) {
	t.Helper()
	var got *workflow.Error
	if !errors.As(err, &got) || got.Kind != kind || got.Error() != message || got.Undelivered != undelivered {
		t.Fatalf("got %#v\nwant kind %s, %q, undelivered %v", err, kind, message, undelivered)
	}
	for _, other := range []workflow.Kind{workflow.ErrUnknown, workflow.ErrFinished, workflow.ErrRefused, workflow.ErrCall} {
		if errors.Is(err, other) != (other == kind) {
			t.Errorf("errors.Is(%v, %s) = %v", err, other, other != kind)
		}
	}
}

func errorOf(_ *workflow.Status, err error) error { return err }

func TestWhatACallerIsGiven(t *testing.T) {
	orders, calls := recording("orders")
	err := errorOf(orders.Start("a b", []byte("in\xff")))
	if want := `orders/a b POST /wasmkeep-workflow/v1/start [] "in\xff"`; err != nil || (*calls)[0] != want {
		t.Errorf("got %q, %v", *calls, err)
	}
}

func TestACallersAnswerMayBeTooLarge(t *testing.T) {
	err := answering(200, make([]byte, 16_777_217), nil).SendEvent("o-1", "e", nil)
	wantError(t, err, workflow.ErrCall, "call to orders/o-1: body too large", false)
}

func TestErrorsOfOtherCallers(t *testing.T) {
	for cause, undelivered := range map[error]bool{
		errors.New("invalid address orders/o-1: no such actor class"):                       true,
		errors.New("call to orders/o-1 would re-enter an actor already in this call chain"): true,
		errors.New("call to orders/o-1: body too large"):                                    false,
		errors.New("call to orders/o-1 timed out"):                                          false,
		errors.New("call to orders/o-1 failed: invalid address orders/o-1: inner"):          false,
		errors.New("invalid address ledger/main: no such actor class"):                      false,
		errors.New("anything else"):                                                         false,
		fmt.Errorf("traced: %w", errors.New("invalid address orders/o-1: no")):              true,
		fmt.Errorf("traced: %w", &call.Error{Kind: call.Failed, Undelivered: true}):         true,
	} {
		err := answering(200, nil, cause).SendEvent("o-1", "e", nil)
		wantError(t, err, workflow.ErrCall, cause.Error(), undelivered)
		if !errors.Is(err, cause) {
			t.Errorf("%v does not wrap its cause", err)
		}
	}
}

func TestAContextThatIsDoneSendsNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	expired, cancel := context.WithDeadline(t.Context(), time.Unix(0, 0))
	defer cancel()
	orders, calls := recording("orders")
	for ctx, message := range map[context.Context]string{
		cancelled: "call to orders/o-1 failed: context canceled",
		expired:   "call to orders/o-1 timed out",
	} {
		err := orders.SendEventContext(ctx, "o-1", "e", nil)
		wantError(t, err, workflow.ErrCall, message, true)
		if !errors.Is(err, ctx.Err()) || len(*calls) > 0 {
			t.Errorf("got %v, after %d calls", err, len(*calls))
		}
	}
}

func TestNilIsAnErrorAndNoPanic(t *testing.T) {
	var none context.Context
	orders, _ := recording("orders")
	wantError(t, errorOf(orders.Wait(none, "o-1", time.Hour)), workflow.ErrCall, "call to orders/o-1 failed: nil Context", true)
	wantError(t, errorOf(workflow.New("orders", nil).Wait(t.Context(), "o-1", time.Hour)),
		workflow.ErrCall, "call to orders/o-1 failed: nil Caller or Transport", true)
	if _, err := new(workflow.Client).Status("o-1"); !errors.Is(err, workflow.ErrCall) {
		t.Errorf("the zero Client gave %v", err)
	}
}

func TestACallersPanicReachesTheUser(t *testing.T) {
	defer func() {
		if got := recover(); got != "broken" {
			t.Errorf("recovered %v", got)
		}
	}()
	workflow.New("orders", func(_, _, _ string, _ [][2]string, _ []byte) (uint16, []byte, error) {
		panic("broken")
	}).StatusContext(t.Context(), "o-1")
}
