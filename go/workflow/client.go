// Package workflow starts, follows, signals and cancels the instances of a
// durable workflow.
//
// A program outside the host reaches them over HTTP:
//
//	orders := workflow.New("orders", wasmkeep.Caller)
//	status, err := orders.Start("order-1", []byte("item=lamp"))
//
// An actor passes the Caller of its own SDK instead. The package does no I/O
// itself, and imports neither fmt, reflect nor net/http, so that it suits TinyGo.
//
// An operation that fails returns an [*Error]. A wait can also end in
// [ErrWaitTimeout], and [Client.Result] in a [*FailedError].
package workflow

import (
	"context"

	"wkflow/call"
	"wkflow/internal/interrupt"
	"wkflow/internal/route"
)

// A Client addresses the instances of one workflow class. It is safe for
// concurrent use if its Caller or Transport is.
//
// An id is 1 to 256 bytes of UTF-8 with no slash or control character, and is
// not "." or "..". An input or a payload is at most [call.MaxBodyBytes] long.
type Client struct {
	class     string
	transport call.Transport
}

// New returns a client for class that makes its calls through caller, which is
// a [call.Caller] or any SDK's function of that signature.
//
// An operation returns as soon as its context is done, and wasmkeep.Caller then
// stops too. Another SDK's Caller is left to end its call in the background.
func New(class string, caller func(address, method, path string, headers [][2]string, body []byte) (uint16, []byte, error)) *Client {
	if caller == nil {
		return NewWithTransport(class, nil)
	}
	return NewWithTransport(class, callerTransport(caller))
}

// NewWithTransport returns a client for class that makes its calls through
// transport.
func NewWithTransport(class string, transport call.Transport) *Client {
	return &Client{class: class, transport: transport}
}

// Start creates the instance id with the given input, and returns without
// waiting for it to run. If the instance exists, Start changes nothing and
// returns its status, so it is safe to repeat.
func (c *Client) Start(id string, input []byte) (*Status, error) {
	return c.StartContext(context.Background(), id, input)
}

// StartContext is [Client.Start] with a context.
func (c *Client) StartContext(ctx context.Context, id string, input []byte) (*Status, error) {
	return c.askStatus(ctx, id, route.Start, input)
}

// Status returns the present status of the instance id.
func (c *Client) Status(id string) (*Status, error) {
	return c.StatusContext(context.Background(), id)
}

// StatusContext is [Client.Status] with a context.
func (c *Client) StatusContext(ctx context.Context, id string) (*Status, error) {
	return c.askStatus(ctx, id, route.Status, nil)
}

// SendEvent records an event for the instance id, which keeps it until it waits
// for an event of that name.
//
// An event is sent at most once, because the instance cannot tell a repeat from
// a second event. After an [ErrCall] it may have been recorded, unless the
// error says [Error.Undelivered]. [Client.SendKeyedEvent] leaves no such doubt.
func (c *Client) SendEvent(id, name string, payload []byte) error {
	return c.SendEventContext(context.Background(), id, name, payload)
}

// SendEventContext is [Client.SendEvent] with a context.
func (c *Client) SendEventContext(ctx context.Context, id, name string, payload []byte) error {
	if failure := checkRequest(c.class, id, name, payload); failure != nil {
		return unsentError(failure)
	}
	_, err := c.send(ctx, id, route.Event(name), payload)
	return err
}

// SendKeyedEvent records an event unless the instance has seen its key, which is
// 1 to 512 bytes long. A repeat succeeds and changes nothing, even after the
// instance has finished, so it is retried, and safe to send again after any error.
func (c *Client) SendKeyedEvent(ctx context.Context, id, name, key string, payload []byte) error {
	if failure := checkRequest(c.class, id, name, payload); failure != nil {
		return unsentError(failure)
	}
	if key == "" || len(key) > maxKeyBytes {
		return &Error{Kind: ErrRefused, Status: 400, Detail: "event key must be 1 to 512 bytes"}
	}
	_, err := c.send(ctx, id, route.KeyedEvent(name, key), payload)
	return err
}

// Progress returns the latest value that the workflow has set as its progress.
// It is nil only when there is none.
func (c *Client) Progress(ctx context.Context, id string) ([]byte, error) {
	if failure := checkRequest(c.class, id, "", nil); failure != nil {
		return nil, unsentError(failure)
	}
	frame, err := c.send(ctx, id, route.Progress, nil)
	if err != nil {
		return nil, err
	}
	r := frameReader{rest: frame}
	progress := r.optionalBytes()
	if r.malformed {
		return nil, &Error{Kind: ErrRefused, Status: 200, Detail: "malformed progress"}
	}
	return progress, nil
}

// Cancel stops the instance id and returns its status. An instance that has
// finished, or finishes first, keeps its outcome.
func (c *Client) Cancel(id string) (*Status, error) {
	return c.CancelContext(context.Background(), id)
}

// CancelContext is [Client.Cancel] with a context.
func (c *Client) CancelContext(ctx context.Context, id string) (*Status, error) {
	return c.askStatus(ctx, id, route.Cancel, nil)
}

// askStatus performs an operation whose answer is a status frame.
func (c *Client) askStatus(ctx context.Context, id string, to route.Route, body []byte) (*Status, error) {
	if failure := checkRequest(c.class, id, "", body); failure != nil {
		return nil, unsentError(failure)
	}
	frame, err := c.send(ctx, id, to, body)
	if err != nil {
		return nil, err
	}
	status, ok := decodeStatus(frame)
	if !ok {
		return nil, &Error{Kind: ErrRefused, Status: 200, Detail: "malformed status"}
	}
	return status, nil
}

// send makes one call and returns the body of its 200.
func (c *Client) send(ctx context.Context, id string, to route.Route, body []byte) ([]byte, error) {
	address := c.address(id)
	if c.transport == nil {
		return nil, unsentError(&call.Error{Address: address, Kind: call.Failed, Detail: "nil Caller or Transport", Permanent: true})
	}
	if failure := interrupt.Check(ctx, address); failure != nil {
		return nil, unsentError(failure)
	}
	answer, err := c.transport.Call(ctx, call.Request{Address: address, Method: to.Method, Path: to.Path, Body: body})
	switch {
	case err != nil:
		return nil, callError(address, err)
	case len(answer.Body) > call.MaxBodyBytes:
		return nil, callError(address, call.Failure(address, call.TooLarge, ""))
	case answer.Status != 200:
		return nil, answerError(to, answer)
	}
	return answer.Body, nil
}

func (c *Client) address(id string) string { return c.class + "/" + id }
