// Package handover takes a context from a workflow client to wasmkeep.Caller.
//
// The signature of a Caller is WasmKeep's, and has no context. So the client
// passes an empty list of headers whose address stands for one. That survives a
// Caller that wraps another, and means nothing to the Caller of any other SDK.
package handover

import (
	"context"
	"sync"
)

var contexts sync.Map // of *[2]string to context.Context

// Offer returns an empty list of headers that stands for ctx until withdraw is
// called.
func Offer(ctx context.Context) (headers [][2]string, withdraw func()) {
	backing := make([][2]string, 1)
	contexts.Store(&backing[0], ctx)
	return backing[:0], func() { contexts.Delete(&backing[0]) }
}

// Context returns the context that headers stands for, or else the background.
func Context(headers [][2]string) context.Context {
	if cap(headers) > 0 {
		if ctx, ok := contexts.Load(&headers[:1][0]); ok {
			return ctx.(context.Context)
		}
	}
	return context.Background()
}
