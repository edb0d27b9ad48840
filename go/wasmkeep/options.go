package wasmkeep

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

const (
	urlVariable   = "WKFLOW_URL"
	tokenVariable = "WKFLOW_TOKEN"

	defaultURL     = "http://127.0.0.1:8080"
	defaultTimeout = 30 * time.Second
	defaultRetries = 2
)

// An Option configures a [Transport].
type Option func(*settings)

// WithURL sets the gateway's base URL, which may have a path; "host:port" means
// http. The default is WKFLOW_URL, or else http://127.0.0.1:8080.
func WithURL(url string) Option {
	return func(s *settings) { s.url, s.urlSource = url, "the URL" }
}

// WithToken sets the bearer token; an empty one is none. The default is
// WKFLOW_TOKEN.
func WithToken(token string) Option {
	return func(s *settings) { s.token, s.tokenSource = token, "the token" }
}

// WithTimeout sets how long a call may take, from connecting to the last byte of
// its last attempt. The default is 30 seconds. A context can only shorten it.
func WithTimeout(timeout time.Duration) Option {
	return func(s *settings) { s.timeout = timeout }
}

// WithRetries sets how many attempts may follow the first, where a repeat is
// safe. The default is 2.
func WithRetries(retries int) Option {
	return func(s *settings) { s.retries = retries }
}

// WithCAFile trusts the certificates in a PEM file in place of the system's.
func WithCAFile(path string) Option {
	return func(s *settings) { s.caFile = &path }
}

// WithHTTPClient sends requests through a copy of client, with its transport,
// cookies and timeout, which limits each attempt. Whatever its settings, no
// redirect is followed and no compression asked for.
//
// Its RoundTripper must not retry requests: that could deliver an event twice.
func WithHTTPClient(client *http.Client) Option {
	return func(s *settings) { s.client = client }
}

type settings struct {
	url, urlSource     string
	token, tokenSource string
	timeout            time.Duration
	retries            int
	caFile             *string
	client             *http.Client
}

// resolve lays options over the environment and the defaults, and checks the
// result (H1).
func resolve(options []Option) (*settings, error) {
	s := &settings{
		url:         os.Getenv(urlVariable),
		urlSource:   urlVariable,
		token:       os.Getenv(tokenVariable),
		tokenSource: tokenVariable,
		timeout:     defaultTimeout,
		retries:     defaultRetries,
	}
	if trimASCII(s.url) == "" {
		s.url = defaultURL
	}
	for _, option := range options {
		if option != nil {
			option(s)
		}
	}

	var err error
	if s.url, err = parseBase(trimASCII(s.url)); err != nil {
		return nil, fmt.Errorf("%s %w", s.urlSource, err)
	}
	s.token = trimASCII(s.token)
	switch {
	case !visibleASCII(s.token):
		return nil, fmt.Errorf("%s must not contain spaces, control characters or non-ASCII characters", s.tokenSource)
	case s.timeout <= 0:
		return nil, fmt.Errorf("the timeout must be positive, not %v", s.timeout)
	case s.retries < 0:
		return nil, fmt.Errorf("retries must be 0 or more, not %d", s.retries)
	case s.caFile != nil && s.client != nil:
		return nil, errors.New("a CA file cannot be added to your own HTTP client: set RootCAs on its transport")
	}
	return s, nil
}

func visibleASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < '!' || r > '~' })
}

func trimASCII(s string) string { return strings.Trim(s, " \t\n\v\f\r") }
