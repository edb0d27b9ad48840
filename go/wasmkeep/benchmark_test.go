package wasmkeep_test

import (
	"io"
	"net/http/httptest"
	"slices"
	"testing"
	"time"
)

// BenchmarkStatus reports the median times of a status call and of the same
// request made with bare net/http, which has no deadline. They take turns, so
// that the load on the machine hits both alike.
func BenchmarkStatus(b *testing.B) {
	server := httptest.NewServer(running)
	defer server.Close()
	orders := newOrders(b, server.URL)
	url := server.URL + "/call/orders/o-1/wasmkeep-workflow/v1/status"

	var ours, bare []time.Duration
	for b.Loop() {
		began := time.Now()
		_, err := orders.Status("o-1")
		ours = append(ours, time.Since(began))
		succeed(b, err)

		began = time.Now()
		response, err := server.Client().Get(url)
		if err == nil {
			_, err = io.ReadAll(response.Body)
			response.Body.Close()
		}
		bare = append(bare, time.Since(began))
		succeed(b, err)
	}
	b.ReportMetric(median(ours), "ns/op")
	b.ReportMetric(median(bare), "bare-ns/op")
	b.ReportMetric(median(ours)/median(bare), "ratio")
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2])
}
