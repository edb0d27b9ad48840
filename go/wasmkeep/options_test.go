package wasmkeep_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wkflow/call"
	"wkflow/wasmkeep"
	"wkflow/workflow"
)

func TestTheDefaultURL(t *testing.T) {
	t.Setenv("WKFLOW_URL", " \r\n")
	var url string
	client := &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		url = r.URL.String()
		return nil, http.ErrNotSupported // so that no socket is reached
	})}
	transport, err := wasmkeep.NewTransport(wasmkeep.WithHTTPClient(client), wasmkeep.WithRetries(0))
	succeed(t, err)
	statusError(workflow.NewWithTransport("orders", transport))
	if !strings.HasPrefix(url, "http://127.0.0.1:8080/call/") {
		t.Errorf("got %s", url)
	}
}

func TestBadOptionsNameTheCauseAndNoSecret(t *testing.T) {
	notPEM := filepath.Join(t.TempDir(), "ca.pem")
	succeed(t, os.WriteFile(notPEM, []byte("secret"), 0o600))
	url := wasmkeep.WithURL
	for cause, alternatives := range map[string][]wasmkeep.Option{
		"user info":                 {url("http://me:secret@h"), url("me:secret@h:1")},
		"port from 1 to 65535":      {url("h:0"), url("h:65536")},
		"a scheme or a port":        {url("h"), url("[::1]")},
		"http or https":             {url("ftp://h")},
		"must have a host":          {url(""), url("http://"), url("http://:1"), url("/path")},
		"valid URL":                 {url("http://[::1"), url("http://h/%zz"), url("http://me:secret/@h")},
		"query":                     {url("http://h?"), url("http://h/?key=secret")},
		"fragment":                  {url("http://h#")},
		"token must not contain":    {wasmkeep.WithToken("secret\r\nX: y"), wasmkeep.WithToken("a secret")},
		"timeout must be positive":  {wasmkeep.WithTimeout(0)},
		"retries must be 0 or more": {wasmkeep.WithRetries(-1)},
		"cannot read the CA file":   {wasmkeep.WithCAFile(notPEM + ".missing"), wasmkeep.WithCAFile("")},
		"holds no PEM certificate":  {wasmkeep.WithCAFile(notPEM)},
	} {
		for i, option := range alternatives {
			_, err := wasmkeep.NewTransport(option)
			if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s, %d: got %v", cause, i, err)
			}
		}
	}
	if _, err := wasmkeep.NewTransport(wasmkeep.WithCAFile(notPEM), wasmkeep.WithHTTPClient(&http.Client{})); err == nil {
		t.Error("a CA file was ignored")
	}
}

func TestPrintingShowsNoToken(t *testing.T) {
	transport, err := wasmkeep.NewTransport(wasmkeep.WithToken("secret"))
	succeed(t, err)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
		if shown := fmt.Sprintf(verb+verb, transport, *transport); strings.Contains(shown, "secret") {
			t.Errorf("%s shows the token: %s", verb, shown)
		}
	}
}

func TestACAFileMayBeSavedByWindows(t *testing.T) {
	g := newGateway(t, running)
	g.StartTLS()
	clean := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.Certificate().Raw}))
	path := filepath.Join(t.TempDir(), "ca.pem")
	succeed(t, os.WriteFile(path, []byte("\uFEFF"+strings.ReplaceAll(clean, "\n", "\r\n")), 0o600))
	succeed(t, statusError(newOrders(t, g.URL, wasmkeep.WithCAFile(path))))
}

func TestCallerFollowsTheEnvironment(t *testing.T) {
	orders := workflow.New("orders", wasmkeep.Caller)
	for range 2 {
		g := startGateway(t, running)
		t.Setenv("WKFLOW_URL", g.URL)
		succeed(t, statusError(orders))
		succeed(t, statusError(orders))
		if seen := g.seen(); len(seen) != 2 || seen[0].RemoteAddr != seen[1].RemoteAddr {
			t.Errorf("want two requests on one connection, got %v", seen)
		}
	}

	t.Setenv("WKFLOW_URL", "ftp://gateway.test")
	_, err := orders.Wait(t.Context(), "o-1", time.Hour)
	wantCallError(t, err, " failed: WKFLOW_URL must have the scheme http or https", true)
}

func TestMisuseIsAnErrorAndNoPanic(t *testing.T) {
	g := startGateway(t, running)
	t.Setenv("WKFLOW_URL", g.URL)
	transport, err := wasmkeep.NewTransport()
	succeed(t, err)
	var none context.Context
	request := call.Request{Address: "orders/o-1", Method: "GET", Path: "/"}

	var errs [6]error
	_, errs[0] = transport.Call(none, request)
	_, errs[1] = new(wasmkeep.Transport).Call(t.Context(), request)
	_, errs[2] = (*wasmkeep.Transport)(nil).Call(t.Context(), request)
	_, _, errs[3] = wasmkeep.Caller("orders/o-1", "GET", "0/status", nil, nil)
	_, _, errs[4] = wasmkeep.Caller("orders/o-1", "G T", "/", nil, nil)
	_, _, errs[5] = wasmkeep.Caller("orders/o-1", "GET", "/", [][2]string{{"a", "b"}}, nil)
	for i, err := range errs {
		if failure, ok := err.(*call.Error); !ok || !failure.Undelivered || !failure.Permanent || len(g.seen()) > 0 {
			t.Errorf("%d: got %#v", i, err)
		}
	}
}
