// Command status takes a URL and a count. It prints the median microseconds of
// a status call, and of the same request by bare net/http, which has no
// deadline. They take turns, after a tenth as warm-up.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"wkflow/wasmkeep"
	"wkflow/workflow"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: status URL COUNT")
	}
	base := os.Args[1]
	count, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	transport, err := wasmkeep.NewTransport(wasmkeep.WithURL(base), wasmkeep.WithToken(""))
	if err != nil {
		log.Fatal(err)
	}
	orders := workflow.NewWithTransport("order", transport)
	url := base + "/call/order/0/wasmkeep-workflow/v1/status"

	var ours, bare []float64
	for range count/10 + count {
		ours = append(ours, microseconds(func() error { _, err := orders.Status("0"); return err }))
		bare = append(bare, microseconds(func() error { return get(url) }))
	}
	fmt.Println(median(ours[count/10:]), median(bare[count/10:]))
}

func get(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	_, err = io.ReadAll(response.Body)
	return err
}

func microseconds(call func() error) float64 {
	began := time.Now()
	if err := call(); err != nil {
		log.Fatal(err)
	}
	return time.Since(began).Seconds() * 1e6
}

func median(times []float64) float64 {
	slices.Sort(times)
	return times[len(times)/2]
}
