package workflowtest

import (
	"bytes"
	"encoding/json"
	"math"
	"net/url"
	"strings"
	"time"

	"wkflow/workflow"
)

// A History is all that the runner has recorded about one instance. Here and in
// its parts, a time that does not apply is zero.
type History struct {
	State      workflow.State
	Input      []byte
	Output     []byte // nil unless it has completed
	Error      string
	CreatedAt  time.Time
	UpdatedAt  time.Time
	WakeAt     time.Time
	WaitingFor []string
	Parent     string // "class/id", if another workflow started it
	Positions  []Position
	Events     []Event // in order of arrival
}

// A Position is a step, a sleep, a wait or the like that a workflow has reached.
type Position struct {
	Kind      string // such as "step", "sleep", "event" or "child"
	Name      string
	State     string // such as "waiting", "done", "timed-out" or "failed"
	ReachedAt time.Time
	EndedAt   time.Time
	WakeAt    time.Time // of a sleep, a wait's deadline, or a step's next attempt
	Attempts  int
	Result    []byte // of a step, or the payload that a wait took; nil for none
	IsJSON    bool   // Result is the JSON of a value, not bytes that a step returned
	Error     string // of a step's latest attempt
	Failures  []Failure
	Child     string // "class/id" of the workflow that it started
}

// A Failure is an attempt at a step that gave no result.
type Failure struct {
	Attempt   int // from 1
	StartedAt time.Time
	EndedAt   time.Time
	Error     string
}

// An Event is one that the instance has received.
type Event struct {
	Name       string
	Payload    []byte
	ReceivedAt time.Time
	TakenBy    int // the index of the position that took it, or -1
}

// History returns the record of an instance, once the work that is due has run.
func (r *Runner) History(class, id string) History {
	r.t.Helper()
	var in historyJSON
	r.Control("GET", "/instances/"+url.PathEscape(class)+"/"+url.PathEscape(id), nil, &in)
	history := History{
		State:     in.State,
		Input:     in.Input.bytes(),
		Output:    in.Output.bytes(),
		Error:     in.Error,
		CreatedAt: moment(in.CreatedAt),
		UpdatedAt: moment(in.UpdatedAt),
		WakeAt:    moment(in.WakeAt),
		Parent:    in.Parent,
	}
	if in.WaitingFor != nil {
		history.WaitingFor = strings.Split(*in.WaitingFor, "\n")
	}
	for _, position := range in.Positions {
		history.Positions = append(history.Positions, position.typed())
	}
	for _, event := range in.Events {
		takenBy := -1
		if event.TakenBy != nil {
			takenBy = *event.TakenBy
		}
		history.Events = append(history.Events, Event{event.Name, event.Payload.bytes(), moment(event.ReceivedAt), takenBy})
	}
	return history
}

type historyJSON struct {
	State         workflow.State
	Input, Output dataJSON
	Error, Parent string
	CreatedAt     *int64  `json:"created_at"`
	UpdatedAt     *int64  `json:"updated_at"`
	WakeAt        *int64  `json:"wake_at"`
	WaitingFor    *string `json:"waiting_for"`
	Positions     []positionJSON
	Events        []struct {
		Name       string
		Payload    dataJSON
		ReceivedAt *int64 `json:"received_at"`
		TakenBy    *int   `json:"taken_by"`
	}
}

type positionJSON struct {
	Kind, Name, State, Error string
	ReachedAt                *int64 `json:"reached_at"`
	EndedAt                  *int64 `json:"ended_at"`
	WakeAt                   *int64 `json:"wake_at"`
	Attempts                 int
	Result                   dataJSON
	Child                    *struct{ Class, ID string }
	Failures                 []struct {
		Attempt   int
		StartedAt *int64 `json:"started_at"`
		EndedAt   *int64 `json:"ended_at"`
		Error     string
	}
}

func (in positionJSON) typed() Position {
	position := Position{
		Kind:      in.Kind,
		Name:      in.Name,
		State:     in.State,
		ReachedAt: moment(in.ReachedAt),
		EndedAt:   moment(in.EndedAt),
		WakeAt:    moment(in.WakeAt),
		Attempts:  in.Attempts,
		Result:    in.Result.bytes(),
		IsJSON:    in.Result.JSON != nil,
		Error:     in.Error,
	}
	if in.Child != nil {
		position.Child = in.Child.Class + "/" + in.Child.ID
	}
	for _, f := range in.Failures {
		position.Failures = append(position.Failures, Failure{f.Attempt, moment(f.StartedAt), moment(f.EndedAt), f.Error})
	}
	return position
}

// dataJSON has one of its fields, or none for null.
type dataJSON struct {
	Text   *string
	Base64 []byte
	JSON   json.RawMessage
}

func (in dataJSON) bytes() []byte {
	switch {
	case in.Text != nil:
		return []byte(*in.Text)
	case in.JSON != nil:
		var compact bytes.Buffer
		json.Compact(&compact, in.JSON) // It has just been parsed.
		return compact.Bytes()
	}
	return in.Base64
}

func moment(ms *int64) time.Time {
	if ms == nil || *ms == math.MaxInt64 {
		return time.Time{}
	}
	return time.UnixMilli(*ms)
}
