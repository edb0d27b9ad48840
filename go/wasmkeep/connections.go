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

// connections holds the two HTTP clients of a Transport.
type connections struct {
	// pooled keeps connections alive.
	pooled *http.Client

	// fresh is for requests that cannot be repeated. net/http learns that an
	// idle connection was closed from another goroutine, so it can still write
	// to one, and then nobody can tell whether the request arrived (H8).
	fresh *http.Client

	// borrowed reports that both come from the user's own client, whose
	// RoundTripper may speak HTTP/2, or may not be net/http's at all.
	borrowed bool
}

func newConnections(s *settings) (*connections, error) {
	client := s.client
	if client == nil {
		transport, err := newHTTPTransport(s)
		if err != nil {
			return nil, err
		}
		client = &http.Client{Transport: transport}
	}
	next := client.Transport
	if next == nil {
		next = http.DefaultTransport
	}
	pooled, fresh := *client, *client
	pooled.Transport = unredirected{next}
	fresh.Transport = unredirected{withoutReuse(next)}
	return &connections{pooled: &pooled, fresh: &fresh, borrowed: s.client != nil}, nil
}

// newHTTPTransport returns a transport for HTTP/1.1 alone: one with a dialer of
// its own does not try HTTP/2.
func newHTTPTransport(s *settings) (*http.Transport, error) {
	// Resuming a session makes the new connection of each event cheap.
	config := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	if s.caFile != "" {
		certificates, err := os.ReadFile(s.caFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA file: %w", err)
		}
		// A byte-order mark would hide the certificate after it.
		certificates = bytes.ReplaceAll(certificates, []byte("\uFEFF"), nil)
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("the CA file %q holds no PEM certificate", s.caFile)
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

// proxyFor never picks a proxy for loopback (H9). net/http sees to addresses,
// but knows the name only in lower case.
func proxyFor(request *http.Request) (*url.URL, error) {
	if strings.EqualFold(request.URL.Hostname(), "localhost") {
		return nil, nil
	}
	return http.ProxyFromEnvironment(request)
}

// withoutReuse returns a RoundTripper like next that makes a connection for each
// request, or next itself if its type gives no such choice.
func withoutReuse(next http.RoundTripper) http.RoundTripper {
	transport, ok := next.(*http.Transport)
	if !ok {
		return next
	}
	clone := transport.Clone()
	clone.DisableKeepAlives = true
	// A clone inherits the offer of HTTP/2, but not always the means to speak it.
	if config := clone.TLSClientConfig; config != nil && slices.Contains(config.NextProtos, "h2") {
		clone.ForceAttemptHTTP2 = true
	}
	return clone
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

func (u unredirected) CloseIdleConnections() {
	(&http.Client{Transport: u.next}).CloseIdleConnections()
}
