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

// A timeline is a transport whose result depends on the time since it was made.
type timeline struct {
	began time.Time
	at    func(context.Context, time.Duration) (call.Answer, error)
	polls []time.Duration
}

func (l *timeline) Call(ctx context.Context, _ call.Request) (call.Answer, error) {
	l.polls = append(l.polls, time.Since(l.began))
	return l.at(ctx, time.Since(l.began))
}

func following(at func(context.Context, time.Duration) (call.Answer, error)) (*workflow.Client, *timeline) {
	l := &timeline{began: time.Now(), at: at}
	return workflow.NewWithTransport("orders", l), l
}

// completingAt returns a client whose instance has completed at the given time,
// and until then gives answer and err.
func completingAt(when time.Duration, answer call.Answer, err error) (*workflow.Client, *timeline) {
	return following(func(_ context.Context, now time.Duration) (call.Answer, error) {
		if now < when {
			return answer, err
		}
		return call.Answer{Status: 200, Body: fields{state: "completed"}.frame()}, nil
	})
}

var waiting = call.Answer{Status: 200, Body: protocolFrame}

func TestWaitSeesAChangeJustBeforeItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		orders, _ := completingAt(10*time.Second-20*time.Millisecond, waiting, nil)
		if _, err := orders.Wait(t.Context(), "o-1", 10*time.Second); err != nil {
			t.Error(err)
		}
	})
}

func TestWaitReportsTheLastStatusAtItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, timeout := range []time.Duration{math.MinInt64, 0, time.Millisecond, time.Minute} {
			orders, line := following(func(_ context.Context, now time.Duration) (call.Answer, error) {
				if now > 0 {
					return call.Answer{}, errors.New("down")
				}
				return waiting, nil
			})
			status, err := orders.Wait(t.Context(), "o-1", timeout)
			if err != workflow.ErrWaitTimeout || status.Positions != 3 || time.Since(line.began) != max(timeout, 0) {
				t.Errorf("timeout %v: got %+v, %v after %v", timeout, status, err, time.Since(line.began))
			}
		}
	})
}

func TestWhatAWaitOutlasts(t *testing.T) {
	for name, test := range map[string]struct {
		answer    call.Answer
		err       error
		outlasted bool
	}{
		"timeout":           {err: &call.Error{Kind: call.Timeout}, outlasted: true},
		"failed":            {err: &call.Error{Kind: call.Failed}, outlasted: true},
		"an SDK's timeout":  {err: errors.New("call to orders/o-1 timed out"), outlasted: true},
		"busy":              {answer: call.Answer{Status: 503, Busy: true}, outlasted: true},
		"503":               {answer: call.Answer{Status: 503}},
		"unknown":           {answer: call.Answer{Status: 404}},
		"malformed":         {answer: call.Answer{Status: 200}},
		"permanent":         {err: &call.Error{Kind: call.Failed, Permanent: true}},
		"reentrant":         {err: &call.Error{Kind: call.Reentrant}},
		"an SDK's too much": {err: errors.New("call to orders/o-1: body too large")},
	} {
		synctest.Test(t, func(t *testing.T) {
			orders, line := completingAt(36*time.Second, test.answer, test.err)
			_, err := orders.Wait(t.Context(), "o-1", time.Minute)
			if (err == nil) != test.outlasted || (len(line.polls) > 1) != test.outlasted {
				t.Errorf("%s: got %v after %d polls", name, err, len(line.polls))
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
