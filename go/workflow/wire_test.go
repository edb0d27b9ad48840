package workflow_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"reflect"
	"regexp"
	"testing"
	"unicode/utf8"

	"wkflow/workflow"
)

// fields are the contents of a status frame, valid or not.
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

// protocolFrame is the example of docs/protocol.md.
var protocolFrame, _ = hex.DecodeString("0000000777616974696e67000000000000002a0000000d617070726f7665640a70616964" +
	"000000000000000000000000000000000000000000000003")

func decode(frame []byte) (*workflow.Status, error) {
	return answering(200, frame, nil).Status("o-1")
}

func wantMalformed(t *testing.T, frame []byte) {
	t.Helper()
	status, err := decode(frame)
	if status != nil {
		t.Fatalf("%x decoded as %+v", frame, status)
	}
	wantError(t, err, workflow.ErrRefused, "refused (200): malformed status", false)
}

func TestStatusOutlivesTheCallersBuffer(t *testing.T) {
	frame := fields{state: "completed", hasOutput: 1, output: "shipped"}.frame()
	status, err := decode(frame)
	clear(frame)
	if err != nil || status.State != workflow.Completed || string(status.Output) != "shipped" {
		t.Errorf("got %+v, %v", status, err)
	}
}

// FuzzFrame holds the decoder against a second reading of the S rules, made with
// the packages that the decoder may not import.
func FuzzFrame(f *testing.F) {
	f.Add(protocolFrame)
	f.Add(fields{"completed", 1, "é\n", 1, "out", "why", 6}.frame())
	f.Add([]byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, frame []byte) {
		want := readFrame(frame)
		if want == nil {
			wantMalformed(t, frame)
		} else if got, err := decode(frame); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, %v; want %#v", got, err, want)
		}
	})
}

var (
	statePattern = regexp.MustCompile(`^(running|waiting|completed|failed|cancelled)$`)
	namePattern  = regexp.MustCompile(`[^\n]+`)
)

func readFrame(frame []byte) *workflow.Status {
	buffer := bytes.NewBuffer(frame)
	var f fields
	for _, field := range []any{&f.state, &f.wakeAt, &f.names, &f.hasOutput, &f.output, &f.failure, &f.positions} {
		var size uint32
		if text, ok := field.(*string); !ok {
			if binary.Read(buffer, binary.BigEndian, field) != nil {
				return nil
			}
		} else if binary.Read(buffer, binary.BigEndian, &size) != nil || int64(size) > int64(buffer.Len()) {
			return nil
		} else {
			*text = string(buffer.Next(int(size)))
		}
	}
	if !statePattern.MatchString(f.state) || !utf8.ValidString(f.names) || !utf8.ValidString(f.failure) {
		return nil
	}
	status := &workflow.Status{
		State: workflow.State(f.state), WakeAt: f.wakeAt, WaitingFor: namePattern.FindAllString(f.names, -1),
		Error: f.failure, Positions: f.positions,
	}
	if f.hasOutput == 1 {
		status.Output = []byte(f.output)
	}
	return status
}
