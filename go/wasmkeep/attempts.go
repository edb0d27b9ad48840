package wasmkeep

import (
	"context"
	"math/rand/v2"
	"time"

	"wkflow/call"
	"wkflow/internal/interrupt"
	"wkflow/internal/route"
)

const (
	firstBackoff   = 50 * time.Millisecond
	longestBackoff = 2 * time.Second
)

// attempts makes a call, again where that is safe, until the deadline that ctx
// must have (H6 to H8).
func (t *Transport) attempts(ctx context.Context, request call.Request) (call.Answer, error) {
	deadline, _ := ctx.Deadline()
	repeatable := route.Route{Method: request.Method, Path: request.Path}.Repeatable()

	undelivered := true // so far, of every attempt (E9)
	backoff := firstBackoff
	for retriesLeft := t.retries; ; retriesLeft-- {
		if failure := interrupt.Check(ctx, request.Address); failure != nil {
			failure.Undelivered = undelivered
			return call.Answer{}, failure
		}
		result := t.attempt(ctx, request, repeatable)
		undelivered = undelivered && result.failure != nil && result.failure.Undelivered

		if retriesLeft > 0 && result.retry.allows(repeatable) {
			pause := max(result.retryAfter, backoff/2+rand.N(backoff/2))
			if pause < time.Until(deadline) {
				interrupt.Sleep(ctx, pause)
				backoff = min(2*backoff, longestBackoff)
				continue
			}
		}
		if result.failure != nil {
			result.failure.Address, result.failure.Undelivered = request.Address, undelivered
			return call.Answer{}, result.failure
		}
		return result.answer, nil
	}
}
