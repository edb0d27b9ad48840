package wasmkeep

import (
	"bytes"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"wkflow/call"
	"wkflow/internal/text"
)

const maxStrangerTextBytes = 200

// An outcome is what one attempt came to: an answer, unless failure is set.
type outcome struct {
	answer     call.Answer
	failure    *call.Error // without its address; Undelivered is of this attempt alone
	retry      retryRule
	retryAfter time.Duration
}

// A retryRule says which calls may be attempted again (H7).
type retryRule int

const (
	retryNone       retryRule = iota
	retryRepeatable           // the call may have run
	retryAll                  // nothing ran
)

func (r retryRule) allows(repeatable bool) bool {
	return r == retryAll || r == retryRepeatable && repeatable
}

// What the status of a response that is not the instance's tells (E9, H7).
var (
	strangerTurnedItAway = []int{400, 401, 403, 404, 405, 413, 414, 431}
	strangerMayRecover   = []int{429, 502, 503, 504}
)

// interpret reads a complete response (H2 to H4).
func interpret(response *http.Response, body []byte, token string) outcome {
	var result outcome
	var hasRetryAfter bool
	result.retryAfter, hasRetryAfter = parseRetryAfter(response.Header.Get("Retry-After"))
	status := response.StatusCode

	switch kinds := response.Header["Wkflow-Call-Error"]; {
	case len(kinds) > 0:
		result.failure = call.Failure("", kinds[0], text.Lossy(string(body))).(*call.Error)
		if kind := result.failure.Kind; kind == call.Timeout || kind == call.Failed {
			result.retry = retryRepeatable
		}

	case response.Header.Get("Wkflow-Relayed") == "1":
		busy := hasRetryAfter && (status == 429 || status == 503)
		result.answer = call.Answer{Status: uint16(status), Body: body, Busy: busy}
		if busy {
			result.retry = retryAll
		}

	default:
		if slices.Contains(strangerMayRecover, status) {
			result.retry = retryRepeatable
		}
		// An error page may quote the request.
		body = bytes.ReplaceAll(body, []byte(token), bytes.Repeat([]byte("*"), len(token)))
		result.failure = &call.Error{
			Kind:        call.Failed,
			Detail:      "HTTP " + strconv.Itoa(status) + ": " + text.Cut(text.OfBody(body), maxStrangerTextBytes),
			Undelivered: slices.Contains(strangerTurnedItAway, status),
			Permanent:   result.retry == retryNone,
		}
	}
	return result
}

// networkFailure returns the outcome of an attempt that got no complete response
// while the call still had time.
func networkFailure(err error, unconnected bool) outcome {
	failure := &call.Error{Kind: call.Failed, Undelivered: unconnected, Err: err}
	retry, what := retryRepeatable, "connection broke: "
	if unconnected {
		retry, what = retryAll, "could not connect: "
	}
	if errors.Is(err, context.DeadlineExceeded) {
		failure.Kind = call.Timeout // by a limit of the user's own client
	} else {
		failure.Detail = what + text.Lossy(err.Error())
	}
	return outcome{failure: failure, retry: retry}
}

// parseRetryAfter reads a number of seconds. A date counts as no header at all.
func parseRetryAfter(value string) (pause time.Duration, ok bool) {
	if value == "" || strings.Trim(value, "0123456789") != "" {
		return 0, false
	}
	seconds, _ := strconv.ParseInt(value, 10, 64) // saturates
	return time.Duration(min(seconds, int64(math.MaxInt64/time.Second))) * time.Second, true
}
