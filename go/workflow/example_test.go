package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"wkflow/workflow"
)

// caller stands in for wasmkeep.Caller, or for the Caller of an actor's SDK.
func caller(address, _, _ string, _ [][2]string, _ []byte) (uint16, []byte, error) {
	if address != "orders/order-1" {
		return 404, nil, nil
	}
	return 200, waitingFrame, nil
}

func ExampleNew() {
	orders := workflow.New("orders", caller)
	status, err := orders.Status("order-1")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(status.State, status.WaitingFor)
	// Output: waiting [approved]
}

func ExampleClient_Wait() {
	orders := workflow.New("orders", caller)
	status, err := orders.Wait(context.Background(), "order-1", 0)
	switch {
	case errors.Is(err, workflow.ErrWaitTimeout):
		fmt.Println("still", status.State)
	case err != nil:
		fmt.Println(err)
	default:
		fmt.Println(status.State, string(status.Output))
	}
	// Output: still waiting
}

func ExampleClient_WaitForEvent() {
	orders := workflow.New("orders", caller)
	_, err := orders.WaitForEvent(context.Background(), "order-1", "approved", time.Minute)
	if err == nil {
		err = orders.SendEvent("order-1", "approved", []byte("by phone"))
	}
	fmt.Println(err)
	// Output: <nil>
}

func ExampleError() {
	orders := workflow.New("orders", caller)

	_, err := orders.Status("order-2")
	fmt.Println(errors.Is(err, workflow.ErrUnknown))

	var failure *workflow.Error
	if errors.As(orders.SendEvent("..", "approved", nil), &failure) && failure.Undelivered {
		fmt.Println("not sent:", failure)
	}
	// Output:
	// true
	// not sent: invalid address orders/..: invalid actor address: name must not be . or ..
}
