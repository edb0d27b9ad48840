// Command driver lets the conformance suite judge the Go client. It speaks the
// protocol of docs/conformance.md.
package main

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"wkflow/wasmkeep"
	"wkflow/workflow"
)

var features = []string{
	"http", "wait", "result", "extensions", "raw", "threads",
	"ca-file", "proxy", "host-port", "exact-numbers", "exact-messages",
}

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	check(out.Encode(reply{"protocol": 1, "features": features}))
	var d driver
	for {
		var r request
		err := in.Decode(&r)
		if err == io.EOF {
			return
		}
		check(err)
		for _, line := range d.perform(r) {
			check(out.Encode(line))
		}
	}
}

type driver struct {
	transport *wasmkeep.Transport
	client    *workflow.Client
}

func (d *driver) perform(r request) []reply {
	id := r.text("id")
	switch r["op"] {
	case "open":
		return []reply{d.open(r)}
	case "start":
		return []reply{statusReply(d.client.Start(id, unhex(r["input"])))}
	case "status":
		return []reply{statusReply(d.client.Status(id))}
	case "send_event":
		return []reply{d.sendEvent(id, r)}
	case "progress":
		progress, err := d.client.Progress(context.Background(), id)
		return []reply{unless(err, reply{"result": "progress", "progress": orNull(progress != nil, hex.EncodeToString(progress))})}
	case "result":
		return []reply{d.result(id, r)}
	case "cancel":
		return []reply{statusReply(d.client.Cancel(id))}
	case "wait":
		return []reply{d.wait(id, r)}
	case "statuses":
		return d.statuses(strings.Split(r["ids"], ","))
	}
	panic("unknown op " + r["op"])
}

func (d *driver) open(r request) reply {
	d.transport.CloseIdleConnections()
	var options []wasmkeep.Option
	for key := range r {
		switch key {
		case "url":
			options = append(options, wasmkeep.WithURL(r.text(key)))
		case "token":
			options = append(options, wasmkeep.WithToken(r.text(key)))
		case "ca_file":
			options = append(options, wasmkeep.WithCAFile(r.text(key)))
		case "timeout_ms":
			options = append(options, wasmkeep.WithTimeout(r.timeout()))
		case "retries":
			options = append(options, wasmkeep.WithRetries(r.number(key)))
		}
	}
	var err error
	if d.transport, err = wasmkeep.NewTransport(options...); err != nil {
		return reply{"result": "rejected", "message": toHex(err.Error())}
	}
	d.client = workflow.NewWithTransport(r.text("class"), d.transport)
	return reply{"result": "ok"}
}

func (d *driver) sendEvent(id string, r request) reply {
	name, payload, ok := r.text("name"), unhex(r["payload"]), reply{"result": "ok"}
	if _, hasKey := r["key"]; hasKey {
		return unless(d.client.SendKeyedEvent(context.Background(), id, name, r.text("key"), payload), ok)
	}
	return unless(d.client.SendEvent(id, name, payload), ok)
}

func (d *driver) result(id string, r request) reply {
	output, err := d.client.Result(context.Background(), id, r.timeout())
	switch err := err.(type) {
	case *workflow.FailedError:
		return reply{"result": "failed", "state": err.Status.State, "message": toHex(err.Error())}
	case *workflow.TimeoutError:
		line := statusReply(err.Status, nil)
		line["reached"] = false
		return line
	}
	return unless(err, reply{"result": "output", "output": hex.EncodeToString(output)})
}

func (d *driver) wait(id string, r request) reply {
	var status *workflow.Status
	var err error
	if _, ok := r["event"]; ok {
		status, err = d.client.WaitForEvent(context.Background(), id, r.text("event"), r.timeout())
	} else {
		status, err = d.client.Wait(context.Background(), id, r.timeout())
	}
	if err != nil && !errors.Is(err, workflow.ErrWaitTimeout) {
		return errorReply(err)
	}
	line := statusReply(status, nil)
	line["reached"] = err == nil
	return line
}

func (d *driver) statuses(ids []string) []reply {
	lines := make([]reply, len(ids))
	var group sync.WaitGroup
	for i, id := range ids {
		group.Add(1)
		go func() {
			defer group.Done()
			lines[i] = statusReply(d.client.Status(string(unhex(id))))
		}()
	}
	group.Wait()
	return lines
}

type request map[string]string

func (r request) text(key string) string { return string(unhex(r[key])) }

func (r request) number(key string) int {
	n, err := strconv.Atoi(r[key])
	check(err)
	return n
}

func (r request) timeout() time.Duration {
	return time.Duration(r.number("timeout_ms")) * time.Millisecond
}

type reply map[string]any

func statusReply(status *workflow.Status, err error) reply {
	if err != nil {
		return errorReply(err)
	}
	names := []string{}
	for _, name := range status.WaitingFor {
		names = append(names, toHex(name))
	}
	return reply{
		"result":      "status",
		"state":       status.State,
		"wake_at":     orNull(status.WakeAt != 0, strconv.FormatUint(status.WakeAt, 10)),
		"waiting_for": names,
		"output":      orNull(status.Output != nil, hex.EncodeToString(status.Output)),
		"error":       orNull(status.Error != "", toHex(status.Error)),
		"positions":   strconv.FormatUint(status.Positions, 10),
		"is_held":     status.IsHeld(),
	}
}

func unless(err error, success reply) reply {
	if err != nil {
		return errorReply(err)
	}
	return success
}

func errorReply(err error) reply {
	failure := err.(*workflow.Error)
	return reply{
		"result":      "error",
		"kind":        failure.Kind,
		"status":      failure.Status,
		"message":     toHex(failure.Error()),
		"undelivered": failure.Undelivered,
	}
}

func orNull(present bool, value string) any {
	if present {
		return value
	}
	return nil
}

func toHex(s string) string { return hex.EncodeToString([]byte(s)) }

func unhex(s string) []byte {
	decoded, err := hex.DecodeString(s)
	check(err)
	return decoded
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
