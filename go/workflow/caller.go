package workflow

import (
	"context"
	"slices"

	"wkflow/call"
	"wkflow/internal/handover"
	"wkflow/internal/interrupt"
)

type callerTransport call.Caller

// Call returns when ctx is done, even if the Caller does not.
func (caller callerTransport) Call(ctx context.Context, request call.Request) (call.Answer, error) {
	if ctx.Done() == nil {
		return caller.call(request, nil)
	}
	request.Body = slices.Clone(request.Body) // the call may outlive the user's hold on it

	var answer call.Answer
	var err error
	ended := make(chan any, 1) // with what the Caller panicked, if it did
	go func() {
		defer func() { ended <- recover() }()
		headers, withdraw := handover.Offer(ctx)
		defer withdraw()
		answer, err = caller.call(request, headers)
	}()
	select {
	case panicked := <-ended:
		if panicked != nil {
			panic(panicked)
		}
		return answer, err
	case <-ctx.Done():
		return call.Answer{}, interrupt.Check(ctx, request.Address)
	}
}

func (caller callerTransport) call(request call.Request, headers [][2]string) (call.Answer, error) {
	status, body, err := caller(request.Address, request.Method, request.Path, headers, request.Body)
	// A Caller hides Retry-After. A workflow never answers 429 or 503 itself,
	// so these are taken as the host's, and a wait outlasts a failover (W3).
	return call.Answer{Status: status, Body: body, Busy: status == 429 || status == 503}, err
}
