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

	orders := workflow.New("orders", wasmkeep.Caller)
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
	output, err := orders.Result(ctx, id, time.Minute)
	if err != nil {
		return err
	}
	fmt.Printf("%s: completed with %q\n", id, output)
	return nil
}
