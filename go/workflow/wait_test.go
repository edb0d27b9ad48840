//go:build go1.25

package workflow_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"wkflow/call"
	"wkflow/workflow"
)

// A timeline is a transport whose instance completes at a given time, and until
// then gives one answer or error.
type timeline struct {
	began, completes time.Time
	answer           call.Answer
	err              error
	polls            int
}

func (l *timeline) Call(context.Context, call.Request) (call.Answer, error) {
	l.polls++
	if time.Now().Before(l.completes) {
		return l.answer, l.err
	}
	return call.Answer{Status: 200, Body: fields{state: "completed"}.frame()}, nil
}

func completingAt(when time.Duration, answer call.Answer, err error) (*workflow.Client, *timeline) {
	l := &timeline{began: time.Now(), completes: time.Now().Add(when), answer: answer, err: err}
	return workflow.NewWithTransport("orders", l), l
}

var waiting = call.Answer{Status: 200, Body: waitingFrame}

func TestWaitSeesAChangeJustBeforeItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		orders, _ := completingAt(10*time.Second-20*time.Millisecond, waiting, nil)
		if _, err := orders.Wait(t.Context(), "o-1", 10*time.Second); err != nil {
			t.Error(err)
		}
	})
}

func TestAWaitOfLessThanZeroPollsOnce(t *testing.T) {
	orders, line := completingAt(time.Hour, waiting, nil)
	if _, err := orders.Wait(t.Context(), "o-1", math.MinInt64); err != workflow.ErrWaitTimeout || line.polls != 1 {
		t.Errorf("got %v after %d polls", err, line.polls)
	}
}

func TestWhichErrorsOfAnSDKAWaitOutlasts(t *testing.T) {
	for message, outlasted := range map[string]bool{
		"call to orders/o-1 timed out":       true,
		"call to orders/o-1: body too large": false,
	} {
		synctest.Test(t, func(t *testing.T) {
			orders, line := completingAt(36*time.Second, call.Answer{}, errors.New(message))
			_, err := orders.Wait(t.Context(), "o-1", time.Minute)
			if (err == nil) != outlasted || (line.polls > 1) != outlasted {
				t.Errorf("%s: got %v after %d polls", message, err, line.polls)
			}
		})
	}
}

func TestWaitOverACallerOutlastsA503(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := answering(503, []byte("moving"), nil).Wait(t.Context(), "o-1", time.Minute)
		wantError(t, err, workflow.ErrRefused, "refused (503): moving", false)
		if took := time.Since(began); took != time.Minute {
			t.Errorf("gave up after %v", took)
		}
	})
}

func TestAContextEndsAWaitAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(10*time.Second, cancel)
		orders, line := completingAt(time.Hour, waiting, nil)
		status, err := orders.Wait(ctx, "o-1", time.Minute)
		if !errors.Is(err, context.Canceled) || status == nil || time.Since(line.began) != 10*time.Second {
			t.Errorf("got %+v, %v after %v", status, err, time.Since(line.began))
		}
	})
}

func TestAContextsDeadlineIsTheWaitsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		orders, line := completingAt(time.Hour, waiting, nil)
		status, err := orders.Wait(ctx, "o-1", workflow.NoTimeout)
		if err != workflow.ErrWaitTimeout || !errors.Is(err, context.DeadlineExceeded) || time.Since(line.began) != time.Minute {
			t.Fatalf("got %v after %v", err, time.Since(line.began))
		}
		if !status.WakeTime().Equal(time.UnixMilli(42)) || !new(workflow.Status).WakeTime().IsZero() {
			t.Errorf("wakes at %v", status.WakeTime())
		}
	})
}

func TestAWaitDoesNotOutstayASilentCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		orders := workflow.New("orders", func(_, _, _ string, _ [][2]string, _ []byte) (uint16, []byte, error) {
			<-t.Context().Done()
			return 0, nil, nil
		})
		began := time.Now()
		wantError(t, errorOf(orders.Wait(t.Context(), "o-1", time.Second)), workflow.ErrCall, "call to orders/o-1 timed out", false)
		if took := time.Since(began); took != time.Second {
			t.Errorf("took %v", took)
		}
	})
}
