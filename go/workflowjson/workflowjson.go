// Package workflowjson gives the operations of a [workflow.Client] with values
// in place of bytes, by way of encoding/json. It is a package of its own so that
// package workflow needs no reflection.
package workflowjson

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"wkflow/workflow"
)

// Start is [workflow.Client.StartContext] with an input that is sent as JSON.
func Start(ctx context.Context, c *workflow.Client, id string, input any) (*workflow.Status, error) {
	body, err := encode("input", input)
	if err != nil {
		return nil, err
	}
	return c.StartContext(ctx, id, body)
}

// SendEvent is [workflow.Client.SendEventContext] with a payload that is sent as
// JSON.
func SendEvent(ctx context.Context, c *workflow.Client, id, name string, payload any) error {
	body, err := encode("payload", payload)
	if err != nil {
		return err
	}
	return c.SendEventContext(ctx, id, name, body)
}

// SendKeyedEvent is [workflow.Client.SendKeyedEvent] with a payload that is sent
// as JSON.
func SendKeyedEvent(ctx context.Context, c *workflow.Client, id, name, key string, payload any) error {
	body, err := encode("payload", payload)
	if err != nil {
		return err
	}
	return c.SendKeyedEvent(ctx, id, name, key, body)
}

// Result is [workflow.Client.Result] with the output decoded as a T.
func Result[T any](ctx context.Context, c *workflow.Client, id string, timeout time.Duration) (T, error) {
	var output T
	body, err := c.Result(ctx, id, timeout)
	if err == nil {
		err = decode("output", body, &output)
	}
	return output, err
}

// Progress is [workflow.Client.Progress] with the value decoded as a T. It
// returns nil if the workflow has set none.
func Progress[T any](ctx context.Context, c *workflow.Client, id string) (*T, error) {
	body, err := c.Progress(ctx, id)
	if body == nil {
		return nil, err
	}
	var progress T
	if err := decode("progress", body, &progress); err != nil {
		return nil, err
	}
	return &progress, nil
}

func encode(what string, value any) ([]byte, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the %s: %w", what, err)
	}
	return body, nil
}

func decode[T any](what string, body []byte, into *T) error {
	// An empty body is how a Python workflow gives None.
	if kind := reflect.TypeFor[T]().Kind(); len(body) == 0 && (kind == reflect.Pointer || kind == reflect.Interface) {
		return nil
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("cannot decode the %s: %w", what, err)
	}
	return nil
}
