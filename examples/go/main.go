// Command order takes one order through the orders workflow at WKFLOW_URL, and
// shows each state. Start a runner first, with: wkflow-runner serve
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	"wkflow/wasmkeep"
	"wkflow/workflow"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "order:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	transport, err := wasmkeep.NewTransport()
	if err != nil {
		return err
	}
	orders := workflow.NewWithTransport("orders", transport)
	id := "go-" + strings.ToLower(rand.Text()[:8])

	status, err := orders.StartContext(ctx, id, []byte("item=lamp;cooloff_ms=200"))
	if err != nil {
		return err
	}
	fmt.Printf("%s: %s\n", id, status.State)

	if status, err = orders.WaitForEvent(ctx, id, "approved", time.Minute); err != nil {
		return err
	}
	fmt.Printf("%s: %s for %q\n", id, status.State, status.WaitingFor)

	if err := orders.SendEventContext(ctx, id, "approved", nil); err != nil {
		return err
	}
	if status, err = orders.Wait(ctx, id, time.Minute); err != nil {
		return err
	}
	if status.State != workflow.Completed {
		return fmt.Errorf("%s ended as %s: %q", id, status.State, status.Error)
	}
	fmt.Printf("%s: %s with %q\n", id, status.State, status.Output)
	return nil
}
