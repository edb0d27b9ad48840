package workflow_test

import (
	"encoding/binary"
	"testing"

	"wkflow/workflow"
)

// fields are the contents of a status frame.
type fields struct {
	state     string
	wakeAt    uint64
	names     string
	hasOutput uint64
	output    string
	failure   string
	positions uint64
}

func (f fields) frame() (frame []byte) {
	for _, field := range []any{f.state, f.wakeAt, f.names, f.hasOutput, f.output, f.failure, f.positions} {
		switch field := field.(type) {
		case string:
			frame = append(binary.BigEndian.AppendUint32(frame, uint32(len(field))), field...)
		case uint64:
			frame = binary.BigEndian.AppendUint64(frame, field)
		}
	}
	return frame
}

var waitingFrame = fields{state: "waiting", wakeAt: 42, names: "approved", positions: 3}.frame()

func TestStatusOutlivesTheCallersBuffer(t *testing.T) {
	frame := fields{state: "completed", hasOutput: 1, output: "shipped"}.frame()
	status, err := answering(200, frame, nil).Status("o-1")
	clear(frame)
	if err != nil || status.State != workflow.Completed || string(status.Output) != "shipped" {
		t.Errorf("got %+v, %v", status, err)
	}
}
