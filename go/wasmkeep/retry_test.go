//go:build go1.25

package wasmkeep_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"wkflow/wasmkeep"
)

func TestCancellingInterruptsAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, cancel)
		client := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			return nil, errors.New("refused")
		}}}
		orders, began := newOrders(t, "http://gateway.test", wasmkeep.WithHTTPClient(client)), time.Now()
		wantCallError(t, orders.SendEventContext(ctx, "o-1", "e", nil), " failed: context canceled", true)
		if took := time.Since(began); took != time.Millisecond {
			t.Errorf("took %v", took)
		}
	})
}

func TestADeadlineWhileConnectingIsUndelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			<-t.Context().Done()
			return nil, net.ErrClosed
		}}}
		began := time.Now()
		wantCallError(t, eventError(newOrders(t, "http://gateway.test", wasmkeep.WithHTTPClient(client))), " timed out", true)
		if took := time.Since(began); took != 30*time.Second {
			t.Errorf("took %v", took)
		}
	})
}
