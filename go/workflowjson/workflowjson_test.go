package workflowjson_test

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"wkflow/workflow"
	"wkflow/workflowjson"
)

type order struct {
	Item  string `json:"item"`
	Cents int64  `json:"cents"`
}

// echo plays an instance whose output and progress are the last body it was sent.
func echo() *workflow.Client {
	const none, one = "\x00\x00\x00\x00", "\x00\x00\x00\x00\x00\x00\x00\x01"
	value := none + none + none
	return workflow.New("echo", func(_, method, path string, _ [][2]string, body []byte) (uint16, []byte, error) {
		if method == "POST" {
			value = string(binary.BigEndian.AppendUint32([]byte(one), uint32(len(body)))) + string(body)
		}
		if strings.HasSuffix(path, "/progress") {
			return 200, []byte(value), nil
		}
		return 200, []byte("\x00\x00\x00\x09completed" + one + none + value + none + one), nil
	})
}

func TestValuesGoThereAndBack(t *testing.T) {
	ctx, lamp := t.Context(), order{"lamp", math.MaxInt64}
	for name, send := range map[string]func(*workflow.Client, any) error{
		"input":   func(c *workflow.Client, v any) error { _, err := workflowjson.Start(ctx, c, "e", v); return err },
		"event":   func(c *workflow.Client, v any) error { return workflowjson.SendEvent(ctx, c, "e", "n", v) },
		"its key": func(c *workflow.Client, v any) error { return workflowjson.SendKeyedEvent(ctx, c, "e", "n", "k", v) },
	} {
		c := echo()
		if err := send(c, math.NaN()); err == nil {
			t.Errorf("%s: NaN was accepted", name)
		}
		if got, err := workflowjson.Progress[order](ctx, c, "e"); got != nil || err != nil {
			t.Errorf("%s: with nothing sent, got %v, %v", name, got, err)
		}
		if err := send(c, lamp); err != nil {
			t.Fatal(err)
		}
		if got, err := workflowjson.Result[order](ctx, c, "e", 0); got != lamp || err != nil {
			t.Errorf("%s: the result is %v, %v", name, got, err)
		}
		if got, err := workflowjson.Progress[order](ctx, c, "e"); err != nil || *got != lamp {
			t.Errorf("%s: the progress is %v, %v", name, got, err)
		}
		if _, err := workflowjson.Result[int](ctx, c, "e", 0); err == nil {
			t.Errorf("%s: an object was read as a number", name)
		}
	}
}

func TestAnEmptyOutputIsNilAndNoZeroValue(t *testing.T) {
	if got, err := workflowjson.Result[*order](t.Context(), echo(), "e", 0); got != nil || err != nil {
		t.Errorf("as a pointer: %v, %v", got, err)
	}
	if got, err := workflowjson.Result[order](t.Context(), echo(), "e", 0); err == nil {
		t.Errorf("as a struct: %v", got)
	}
}
