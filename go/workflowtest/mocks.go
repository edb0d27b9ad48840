package workflowtest

import (
	"encoding/hex"
	"strings"
)

// An Operation is one of the four calls that a client makes.
type Operation string

// The operations whose reply [Runner.LoseReply] can lose.
const (
	OpStart  Operation = "start"
	OpStatus Operation = "status"
	OpEvent  Operation = "event"
	OpCancel Operation = "cancel"
)

// MockStep makes every step called name give result without running. A []byte
// reaches the workflow as bytes, and anything else as JSON does.
//
// The target of a mock is a class, or "class/id" for one instance.
func (r *Runner) MockStep(target, name string, result any) {
	r.t.Helper()
	r.mock("step", target, object{"name": name, "result": encode(result)})
}

// FailStep makes the next attempts at a step called name fail with message,
// without running, that many times.
func (r *Runner) FailStep(target, name, message string, times int) {
	r.t.Helper()
	r.mock("fail-step", target, object{"name": name, "error": message, "times": times})
}

// LoseReply lets the next calls of one operation take effect and then fail, that
// many times. A client repeats every operation but an event, so it takes as many
// losses as it has attempts for those to return an error.
func (r *Runner) LoseReply(target string, operation Operation, times int) {
	r.t.Helper()
	r.mock("lose-reply", target, object{"operation": operation, "times": times})
}

func (r *Runner) mock(kind, target string, fields object) {
	r.t.Helper()
	class, id, hasID := strings.Cut(target, "/")
	fields["kind"], fields["class"] = kind, class
	if hasID {
		fields["id"] = id
	}
	r.Control("POST", "/mocks", fields, nil)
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

type object = map[string]any

// encode writes a []byte as the control API's bytes, and anything else as JSON.
func encode(value any) object {
	if data, ok := value.([]byte); ok {
		return object{"hex": hex.EncodeToString(data)}
	}
	return object{"json": value}
}
