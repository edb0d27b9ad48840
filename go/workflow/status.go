package workflow

import (
	"strings"
	"time"
)

// A State is the stage that an instance has reached.
type State string

// The five states.
const (
	Running   State = "running"
	Waiting   State = "waiting"
	Completed State = "completed"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// IsFinished reports whether an instance in this state will never run again.
func (s State) IsFinished() bool {
	return s == Completed || s == Failed || s == Cancelled
}

// A Status describes an instance at one moment.
type Status struct {
	State State

	// WakeAt is when a waiting instance next runs by itself, in milliseconds
	// since the Unix epoch, or 0 for never. Show it, but do not schedule by it:
	// after a sleep, a real host goes on reporting that sleep's time.
	WakeAt uint64

	// WaitingFor holds the names of the events that the instance waits for.
	WaitingFor []string

	// Output is what the workflow returned. It is nil only when there is none:
	// an empty output is an empty slice.
	Output []byte

	// Error says why the workflow failed or is held, or is empty.
	Error string

	// Positions counts the steps, sleeps and waits that have been recorded.
	Positions uint64
}

// WakeTime returns WakeAt as a time, which is zero for never.
func (s *Status) WakeTime() time.Time {
	if s.WakeAt == 0 || s.WakeAt >= 1<<63-1 { // where a runner's times saturate
		return time.Time{}
	}
	return time.UnixMilli(int64(s.WakeAt))
}

// IsHeld reports whether the instance has met a fault in its code, and waits
// for that to be mended. Error says what the fault is.
func (s *Status) IsHeld() bool {
	return (s.State == Waiting || s.State == Cancelled) && strings.HasPrefix(s.Error, "held: ")
}
