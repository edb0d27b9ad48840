package wasmkeep

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	idleTimeout  = 4 * time.Second // under the 5 s of common servers (H8)
	maxIdleConns = 256             // net/http's 2 would make concurrent callers redial
)

// A sender sends one request, and follows no redirect (H4).
type sender func(*http.Request) (*http.Response, error)

// connections holds the two ways in which a Transport sends.
type connections struct {
	// pooled keeps connections alive.
	pooled    sender
	closeIdle func()

	// fresh is for requests that cannot be repeated. net/http learns that an
	// idle connection was closed from another goroutine, so it can still write
	// to one, and then nobody can tell whether the request arrived (H8).
	fresh sender

	// borrowed reports that both go through the user's own client, whose
	// RoundTripper may speak HTTP/2, or may not be net/http's at all.
	borrowed bool
}

func newConnections(s *settings) (*connections, error) {
	if s.client != nil {
		next := s.client.Transport
		if next == nil {
			next = http.DefaultTransport
		}
		fresh := next
		if transport, ok := next.(*http.Transport); ok {
			fresh = withoutReuse(transport)
		}
		return &connections{
			pooled:    borrow(*s.client, next),
			closeIdle: s.client.CloseIdleConnections,
			fresh:     borrow(*s.client, fresh),
			borrowed:  true,
		}, nil
	}
	transport, err := newHTTPTransport(s)
	if err != nil {
		return nil, err
	}
	return &connections{
		pooled:    transport.RoundTrip,
		closeIdle: transport.CloseIdleConnections,
		fresh:     withoutReuse(transport).RoundTrip,
	}, nil
}

// newHTTPTransport returns a transport for HTTP/1.1 alone: one with a dialer of
// its own does not try HTTP/2.
func newHTTPTransport(s *settings) (*http.Transport, error) {
	// Resuming a session makes the new connection of each event cheap.
	config := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	if s.caFile != nil {
		var err error
		if config.RootCAs, err = readCAFile(*s.caFile); err != nil {
			return nil, err
		}
	}
	return &http.Transport{
		Proxy:           proxyFor,
		TLSClientConfig: config,
		// net/http goes on connecting after the request has given up.
		DialContext:         (&net.Dialer{Timeout: s.timeout}).DialContext,
		TLSHandshakeTimeout: s.timeout,
		IdleConnTimeout:     idleTimeout,
		MaxIdleConnsPerHost: maxIdleConns,
	}, nil
}

func readCAFile(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the CA file: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\uFEFF"))) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", path)
	}
	return pool, nil
}

// proxyFor never picks a proxy for loopback (H9). net/http sees to addresses,
// but knows the name only in lower case.
func proxyFor(request *http.Request) (*url.URL, error) {
	if strings.EqualFold(request.URL.Hostname(), "localhost") {
		return nil, nil
	}
	return http.ProxyFromEnvironment(request)
}

// withoutReuse returns a copy of transport that makes a connection for each
// request.
func withoutReuse(transport *http.Transport) *http.Transport {
	fresh := transport.Clone()
	fresh.DisableKeepAlives = true
	// A clone inherits the offer of HTTP/2, but not always the means to speak it.
	if config := fresh.TLSClientConfig; config != nil && slices.Contains(config.NextProtos, "h2") {
		fresh.ForceAttemptHTTP2 = true
	}
	return fresh
}

// borrow returns a sender with client's cookies and timeout, that goes through
// next.
func borrow(client http.Client, next http.RoundTripper) sender {
	client.Transport = unredirected{next}
	return func(request *http.Request) (*http.Response, error) {
		request.Header = request.Header.Clone() // a jar adds its cookies in place
		return client.Do(request)
	}
}

// unredirected hides Location, so that an http.Client returns a redirect as it
// is (H4). CheckRedirect comes too late: a Location that does not parse has by
// then replaced the response with an error.
type unredirected struct{ next http.RoundTripper }

func (u unredirected) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := u.next.RoundTrip(request)
	if response != nil {
		delete(response.Header, "Location")
	}
	return response, err
}
