package workflowtest

import (
	"slices"
	"time"
)

// An Instruction is one thing that a stub does.
type Instruction struct{ fields object }

// A Branch is what a stub does after one outcome of a [Wait]. Unless it completes
// or fails, the stub then goes on after the wait.
type Branch struct {
	payload *string // nil for the timeout
	then    []Instruction
}

// Forever is the timeout of a [Wait] that has none.
const Forever time.Duration = 1<<63 - 1

// Stub serves class as a workflow that follows these instructions, in place of
// any earlier stub of that class.
func (r *Runner) Stub(class string, instructions ...Instruction) {
	r.t.Helper()
	r.Control("POST", "/stubs", object{"class": class, "workflow": list(instructions)}, nil)
}

// Step records a step that does nothing, for a mock to fail or to give a result.
func Step(name string) Instruction {
	return Instruction{object{"step": name}}
}

// Sleep sleeps for d, in whole milliseconds.
func Sleep(name string, d time.Duration) Instruction {
	return Instruction{object{"sleep": name, "ms": d.Milliseconds()}}
}

// Wait waits for an event, and then takes the first branch that fits, if any.
func Wait(event string, timeout time.Duration, branches ...Branch) Instruction {
	onPayload := object{}
	fields := object{"wait": event, "on_payload": onPayload}
	if timeout != Forever {
		fields["ms"] = timeout.Milliseconds()
	}
	for _, branch := range slices.Backward(branches) {
		if branch.payload == nil {
			fields["on_timeout"] = list(branch.then)
		} else {
			onPayload[*branch.payload] = list(branch.then)
		}
	}
	return Instruction{fields}
}

// OnTimeout is the branch for a wait that no event ended.
func OnTimeout(then ...Instruction) Branch {
	return Branch{nil, then}
}

// OnPayload is the branch for an event whose payload is exactly this text.
func OnPayload(payload string, then ...Instruction) Branch {
	return Branch{&payload, then}
}

// Complete ends the instance with this output: a string or a []byte as it is, and
// anything else as JSON.
func Complete(output any) Instruction {
	if text, ok := output.(string); ok {
		output = []byte(text)
	}
	return Instruction{object{"complete": encode(output)}}
}

// Fail fails the instance with this message.
func Fail(message string) Instruction {
	return Instruction{object{"fail": message}}
}

func list(instructions []Instruction) []object {
	objects := make([]object, len(instructions))
	for i, instruction := range instructions {
		objects[i] = instruction.fields
	}
	return objects
}
