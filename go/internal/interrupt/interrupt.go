// Package interrupt lets a context end a call or a pause.
package interrupt

import (
	"context"
	"time"

	"wkflow/call"
)

// Check returns nil if a call to address may go on under ctx, and otherwise the
// error that ends it. The caller decides whether that is undelivered.
func Check(ctx context.Context, address string) *call.Error {
	if ctx == nil {
		return &call.Error{Address: address, Kind: call.Failed, Detail: "nil Context", Permanent: true}
	}
	err := ctx.Err()
	// A context learns of its deadline from a timer, which can run late.
	if deadline, ok := ctx.Deadline(); err == nil && ok && time.Until(deadline) <= 0 {
		err = context.DeadlineExceeded
	}
	switch err {
	case nil:
		return nil
	case context.DeadlineExceeded:
		return &call.Error{Address: address, Kind: call.Timeout, Err: err}
	default:
		return &call.Error{Address: address, Kind: call.Failed, Detail: err.Error(), Err: err}
	}
}

// Sleep returns after d, or as soon as ctx is done.
func Sleep(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}
