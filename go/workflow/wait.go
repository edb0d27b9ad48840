package workflow

import (
	"context"
	"slices"
	"time"

	"wkflow/call"
	"wkflow/internal/interrupt"
)

// NoTimeout is the timeout of a wait that its context alone bounds.
const NoTimeout time.Duration = 1<<63 - 1

// ErrWaitTimeout is returned, with the last status seen, by a wait whose timeout
// or whose context's deadline has passed. No operation failed, so it is not an
// [*Error]. [errors.Is] also matches it to [context.DeadlineExceeded].
var ErrWaitTimeout error = waitTimeout{}

type waitTimeout struct{}

func (waitTimeout) Error() string { return "the wait for the workflow instance timed out" }
func (waitTimeout) Unwrap() error { return context.DeadlineExceeded }

// The pace of a wait's polls (W2).
const (
	firstPause   = time.Millisecond
	longestPause = time.Second
	lastStretch  = 20 * time.Millisecond // too little time for another poll
)

// Wait polls the instance id until it has finished. One that failed or was
// cancelled is not an error: look at the status.
//
// Timeouts and passing failures do not end a wait, so it outlasts a failover;
// other errors end it at once, and so does cancelling ctx. When timeout or the
// deadline of ctx has passed, the error is [ErrWaitTimeout], or the last poll's
// if none gave a status. With any error comes the last status seen, or nil.
//
// A timeout of zero or less polls once. With [NoTimeout], ctx alone bounds it.
func (c *Client) Wait(ctx context.Context, id string, timeout time.Duration) (*Status, error) {
	return c.wait(ctx, id, timeout, func(status *Status) bool {
		return status.State.IsFinished()
	})
}

// WaitForEvent is like [Client.Wait], but also returns once the instance waits
// for an event called name. Straight after such an event was sent, the status
// may still show the wait that it answers.
func (c *Client) WaitForEvent(ctx context.Context, id, name string, timeout time.Duration) (*Status, error) {
	return c.wait(ctx, id, timeout, func(status *Status) bool {
		return status.State.IsFinished() || slices.Contains(status.WaitingFor, name)
	})
}

func (c *Client) wait(ctx context.Context, id string, timeout time.Duration, reached func(*Status) bool) (*Status, error) {
	deadline := time.Now()
	polling := ctx
	if timeout > 0 && ctx != nil {
		var cancel context.CancelFunc
		polling, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
		deadline, _ = polling.Deadline() // the earlier of the two
	}

	var last *Status
	var lastErr error
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		status, err := c.StatusContext(polling, id)
		left := time.Until(deadline)
		switch {
		case err == nil && reached(status):
			return status, nil
		case err == nil:
			last = status
		case !err.(*Error).transient:
			return last, err
		case left > 0 || lastErr == nil:
			// A poll that the deadline cut short says less than an earlier error.
			lastErr = err
		}

		final := left < lastStretch
		if final {
			interrupt.Sleep(ctx, left)
		} else {
			interrupt.Sleep(ctx, min(pause, left/2))
		}
		if failure := interrupt.Check(ctx, c.address(id)); failure != nil && failure.Kind != call.Timeout {
			return last, callError(failure.Address, failure)
		}
		if final {
			break
		}
	}
	if last == nil {
		return nil, lastErr
	}
	return last, ErrWaitTimeout
}
