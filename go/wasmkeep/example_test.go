package wasmkeep_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"wkflow/wasmkeep"
	"wkflow/workflow"
)

func ExampleNewTransport() {
	gateway := httptest.NewServer(running) // stands in for a real one
	defer gateway.Close()

	transport, err := wasmkeep.NewTransport(
		wasmkeep.WithURL(gateway.URL),
		wasmkeep.WithTimeout(5*time.Second),
		wasmkeep.WithHTTPClient(http.DefaultClient),
	)
	if err != nil {
		fmt.Println(err)
		return
	}
	orders := workflow.NewWithTransport("orders", transport)
	status, err := orders.StartContext(context.Background(), "order-1", []byte("item=lamp"))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(status.State)
	// Output: running
}
