package workflowtest_test

import (
	"reflect"
	"testing"
	"time"

	"wkflow/workflow"
	wt "wkflow/workflowtest"
)

func TestAStubChoosesByPayloadAndTimeout(t *testing.T) {
	runner := wt.Start(t)
	runner.Stub("parcels",
		wt.Sleep("pack", time.Hour),
		wt.Wait("decided", time.Hour,
			wt.OnTimeout(wt.Fail("too late")),
			wt.OnPayload("bytes", wt.Complete([]byte{0xff})),
			wt.OnPayload("json", wt.Complete(map[string]int{"box": 7})),
			wt.OnPayload("json", wt.Fail("the second branch was taken")),
			wt.OnPayload("later", wt.Wait("again", wt.Forever))),
		wt.Complete("sent"))
	parcels := runner.Client("parcels")
	outcomes := map[string]string{"none": "too late", "bytes": "\xff", "json": `{"box":7}`, "later": "", "other": "sent"}
	for id := range outcomes {
		after(t, parcels, id, "")
		if id != "none" {
			if err := parcels.SendEvent(id, "decided", []byte(id)); err != nil {
				t.Fatal(err)
			}
		}
	}
	runner.Advance(2 * time.Hour)
	for id, want := range outcomes {
		if status := after(t, parcels, id, ""); string(status.Output)+status.Error != want {
			t.Errorf("%s: %+v", id, status)
		}
	}
	if h := runner.History("parcels", "later"); !h.WakeAt.IsZero() || !reflect.DeepEqual(h.WaitingFor, []string{"again"}) {
		t.Errorf("a wait with no timeout: %+v", h)
	}
}

func TestAHistoryIsTyped(t *testing.T) {
	const id = "p 1?é%"
	runner := wt.Start(t)
	runner.Stub("parcels", wt.Step("weigh"), wt.Wait("paid", time.Minute), wt.Complete(""))
	runner.FailStep("parcels/"+id, "weigh", "no scales", 1)
	runner.MockStep("parcels", "weigh", map[string]float64{"kg": 0.1})
	runner.LoseReply("parcels/"+id, wt.OpEvent, 1)
	began := runner.Now()
	retried := began.Add(time.Second)
	parcels := runner.Client("parcels")

	after(t, parcels, "another", "")
	after(t, parcels, id, "lamp")
	if err := parcels.SendEvent("another", "paid", nil); err != nil {
		t.Errorf("the mock of one instance took another's reply: %v", err)
	}
	if parcels.SendEvent(id, "paid", []byte{0xff, 0}) == nil {
		t.Error("the reply was not lost")
	}
	if err := parcels.SendEvent(id, "spare", nil); err != nil {
		t.Fatal(err)
	}
	runner.Advance(time.Second)

	want := wt.History{
		State: workflow.Completed, Input: []byte("lamp"), Output: []byte{}, CreatedAt: began, UpdatedAt: retried,
		Positions: []wt.Position{{
			Kind: "step", Name: "weigh", State: "done", ReachedAt: began, EndedAt: retried,
			Attempts: 2, Result: []byte(`{"kg":0.1}`), IsJSON: true,
			Failures: []wt.Failure{{Attempt: 1, StartedAt: began, EndedAt: began, Error: "no scales"}},
		}, {
			Kind: "event", Name: "paid", State: "done", ReachedAt: retried, EndedAt: retried,
			WakeAt: retried.Add(time.Minute), Result: []byte{0xff, 0},
		}},
		Events: []wt.Event{
			{Name: "paid", Payload: []byte{0xff, 0}, ReceivedAt: began, TakenBy: 1},
			{Name: "spare", Payload: []byte{}, ReceivedAt: began, TakenBy: -1},
		},
	}
	if got := runner.History("parcels", id); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestConnectUsesTheEnvironment(t *testing.T) {
	t.Setenv("WKFLOW_TOKEN", "shared")
	started := wt.Start(t)
	began := started.Now()
	t.Setenv("WKFLOW_URL", started.URL[len("http://"):])
	wt.Connect(t).Advance(time.Hour)
	if moved := started.Now().Sub(began); moved != time.Hour {
		t.Errorf("the clock moved by %v", moved)
	}

	wantFailure(t, func(t testing.TB) { wt.Connect(t).Stub("a", wt.Step("b"), wt.Sleep("c", -time.Second)) },
		`workflow[1]: "ms" must be a whole number`)
	wantFailure(t, func(t testing.TB) { wt.Connect(t).History("orders", "missing") }, "404", "orders/missing")
	t.Setenv("WKFLOW_URL", "")
	wantFailure(t, func(t testing.TB) { wt.Connect(t) }, "WKFLOW_URL is not set", "wkflow-runner exec")
}

func TestAStubStandsInForAChild(t *testing.T) {
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	runner := wt.Start(t, "parents=testdata.parent:parent")
	runner.Stub("parcels", wt.Complete("sent"))
	after(t, runner.Client("parents"), "1", "")
	parent := runner.History("parents", "1")
	if parent.Positions[0].Child != "parcels/p-1" || !reflect.DeepEqual(parent.WaitingFor, []string{"yes", "no"}) {
		t.Errorf("the parent: %+v", parent)
	}
	if child := runner.History("parcels", "p-1"); child.Parent != "parents/1" || string(child.Output) != "sent" {
		t.Errorf("the child: %+v", child)
	}
}
