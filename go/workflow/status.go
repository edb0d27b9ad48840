package workflow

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

	// Error says why the workflow failed, or is empty.
	Error string

	// Positions counts the steps, sleeps and waits that have been recorded.
	Positions uint64
}
