package workflow

import (
	"context"
	"time"
)

// Result waits as [Client.Wait] does, and returns the workflow's output. If the
// workflow failed or was cancelled the error is a [*FailedError], and if it has
// not finished in time a [*TimeoutError].
func (c *Client) Result(ctx context.Context, id string, timeout time.Duration) ([]byte, error) {
	status, err := c.Wait(ctx, id, timeout)
	switch {
	case err == ErrWaitTimeout:
		return nil, &TimeoutError{Status: status}
	case err != nil:
		return nil, err
	case status.State != Completed:
		return nil, &FailedError{Status: status}
	}
	return status.Output, nil
}

// A FailedError says that there is no result, because the workflow failed or was
// cancelled.
type FailedError struct{ Status *Status }

// Error returns the message, which is the same in every language's client.
func (e *FailedError) Error() string {
	switch {
	case e.Status.State == Cancelled:
		return "the workflow was cancelled"
	case e.Status.Error == "":
		return "the workflow failed: no reason given"
	}
	return "the workflow failed: " + e.Status.Error
}

// A TimeoutError is [ErrWaitTimeout] with the last status seen.
type TimeoutError struct{ Status *Status }

// Error returns the message of [ErrWaitTimeout], and the reason if the instance
// is held.
func (e *TimeoutError) Error() string {
	if e.Status.IsHeld() {
		return ErrWaitTimeout.Error() + "; it is " + e.Status.Error
	}
	return ErrWaitTimeout.Error()
}

// Unwrap returns [ErrWaitTimeout].
func (e *TimeoutError) Unwrap() error { return ErrWaitTimeout }
