package workflow

import (
	"strings"
	"unicode/utf8"
)

// decodeStatus reads a status frame (rules S1 to S10). The result shares no
// memory with frame, which a Caller may reuse.
func decodeStatus(frame []byte) (status *Status, ok bool) {
	r := frameReader{rest: frame}
	state := State(r.text())
	wakeAt := r.number(8)
	names := r.text()
	output := r.optionalBytes()
	failure := r.text()
	positions := r.number(8)
	if r.malformed || state != Running && state != Waiting && !state.IsFinished() {
		return nil, false
	}

	status = &Status{State: state, WakeAt: wakeAt, Output: output, Error: failure, Positions: positions}
	for name := range strings.SplitSeq(names, "\n") {
		if name != "" {
			status.WaitingFor = append(status.WaitingFor, name)
		}
	}
	return status, true
}

// A frameReader takes fields off the front of a frame. A bad field sets
// malformed, so that one check at the end covers them all.
type frameReader struct {
	rest      []byte
	malformed bool
}

func (r *frameReader) take(size uint64) []byte {
	if size > uint64(len(r.rest)) {
		r.malformed = true
		return nil
	}
	field := r.rest[:size]
	r.rest = r.rest[size:]
	return field
}

// number reads a big-endian integer; encoding/binary would pull in reflect.
func (r *frameReader) number(size uint64) (n uint64) {
	for _, b := range r.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *frameReader) bytes() []byte {
	return r.take(r.number(4))
}

// optionalBytes returns a copy of an output, or nil for none (S4). Progress is
// read in the same way.
func (r *frameReader) optionalBytes() []byte {
	hasOutput, output := r.number(8), r.bytes()
	if hasOutput == 1 {
		return append([]byte{}, output...)
	}
	return nil
}

func (r *frameReader) text() string {
	field := r.bytes()
	if !utf8.Valid(field) {
		r.malformed = true
	}
	return string(field)
}
