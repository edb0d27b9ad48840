package call_test

import (
	"fmt"
	"testing"

	"wkflow/call"
)

func ExampleFailure() {
	fmt.Println(call.Failure("orders/o-1", call.Timeout, ""))
	// Output: call to orders/o-1 timed out
}

func TestFailure(t *testing.T) {
	for _, test := range []struct {
		kind, wantKind, message string
		undelivered             bool
	}{
		{"invalid-address", call.InvalidAddress, "invalid address c/i: why", true},
		{"reentrant", call.Reentrant, "call to c/i would re-enter an actor already in this call chain", true},
		{"too-large", call.TooLarge, "call to c/i: body too large", false},
		{"timeout", call.Timeout, "call to c/i timed out", false},
		{"failed", call.Failed, "call to c/i failed: why", false},
		{"Timeout", call.Failed, "call to c/i failed: why", false},
		{"", call.Failed, "call to c/i failed: why", false},
	} {
		got := call.Failure("c/i", test.kind, "why").(*call.Error)
		if got.Kind != test.wantKind || got.Error() != test.message || got.Undelivered != test.undelivered {
			t.Errorf("kind %q: got %#v, saying %q", test.kind, got, got)
		}
	}
}
