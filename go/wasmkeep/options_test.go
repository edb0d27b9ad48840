package wasmkeep_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"wkflow/call"
	"wkflow/wasmkeep"
	"wkflow/workflow"
)

// requestFor returns the request of a status call, which reaches no socket.
func requestFor(t *testing.T, id string, options ...wasmkeep.Option) (request *http.Request) {
	t.Helper()
	client := &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		request = r
		recorder := httptest.NewRecorder()
		running(recorder, r)
		return recorder.Result(), nil
	})}
	transport, err := wasmkeep.NewTransport(append(options, wasmkeep.WithHTTPClient(client))...)
	succeed(t, err)
	_, err = workflow.NewWithTransport("orders", transport).Status(id)
	succeed(t, err)
	return request
}

func TestBaseURLs(t *testing.T) {
	for given, base := range map[string]string{
		"":                        "http://127.0.0.1:8080",
		" \r\n":                   "http://127.0.0.1:8080",
		"gateway.test:81\r\n":     "http://gateway.test:81",
		"HTTPS://gateway.test/":   "https://gateway.test",
		"[::1]:65535/a%2Fb/@v1//": "http://[::1]:65535/a%2Fb/@v1",
		"http://[::1]/%7Bx%7D":    "http://[::1]/%7Bx%7D",
	} {
		t.Setenv("WKFLOW_URL", given)
		want := base + "/call/orders/a%20%2B%252F%23%3F%40%C3%A9-._~/wasmkeep-workflow/v1/status"
		if got := requestFor(t, "a +%2F#?@é-._~").URL.String(); got != want {
			t.Errorf("%q: got %s", given, got)
		}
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

func TestToken(t *testing.T) {
	t.Setenv("WKFLOW_TOKEN", " secret\n")
	for want, option := range map[string]wasmkeep.Option{
		"Bearer secret": nil,
		"Bearer given":  wasmkeep.WithToken("given"),
		"":              wasmkeep.WithToken(""),
	} {
		if got := requestFor(t, "o-1", option).Header.Get("Authorization"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	transport, err := wasmkeep.NewTransport()
	succeed(t, err)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
		if shown := fmt.Sprintf(verb+verb, transport, *transport); strings.Contains(shown, "secret") {
			t.Errorf("%s shows the token: %s", verb, shown)
		}
	}
}

func TestTLSIsVerified(t *testing.T) {
	g := newGateway(t, running)
	g.StartTLS()
	wantCallError(t, eventError(newOrders(t, g.URL, wasmkeep.WithRetries(0))), " failed: could not connect", true)

	clean := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.Certificate().Raw}))
	for _, saved := range []string{
		clean,
		"\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
	} {
		path := filepath.Join(t.TempDir(), "ca.pem")
		succeed(t, os.WriteFile(path, []byte(saved), 0o600))
		orders := newOrders(t, g.URL, wasmkeep.WithCAFile(path))
		succeed(t, statusError(orders))
		succeed(t, eventError(orders))
	}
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
