package call_test

import (
	"fmt"

	"wkflow/call"
)

func ExampleFailure() {
	fmt.Println(call.Failure("orders/o-1", call.Timeout, ""))
	// Output: call to orders/o-1 timed out
}
