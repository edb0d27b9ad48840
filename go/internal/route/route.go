// Package route names the requests that a workflow instance answers (rules Q1 to
// Q4, X1 and X5).
package route

import "strings"

// A Route is the method and path of a request.
type Route struct{ Method, Path string }

const (
	standard  = "/wasmkeep-workflow/v1"
	extension = "/wkflow/v1"
)

// The routes that have no parameter.
var (
	Start    = Route{"POST", standard + "/start"}
	Status   = Route{"GET", standard + "/status"}
	Cancel   = Route{"POST", standard + "/cancel"}
	Progress = Route{"GET", extension + "/progress"}
)

// Event returns the route that delivers an event called name.
func Event(name string) Route {
	return Route{"POST", standard + "/event?name=" + hex(name)}
}

// KeyedEvent returns the route that delivers an event once for each key.
func KeyedEvent(name, key string) Route {
	return Route{"POST", extension + "/event?name=" + hex(name) + "&key=" + hex(key)}
}

// Repeatable reports whether two requests on r do no more than one does.
func (r Route) Repeatable() bool {
	return r == Start || r == Status || r == Cancel || r.Extension() != ""
}

// Extension names what r offers beyond WasmKeep's four operations, if anything.
func (r Route) Extension() string {
	switch {
	case r == Progress:
		return "progress"
	case strings.HasPrefix(r.Path, extension+"/event?"):
		return "events with a key"
	}
	return ""
}

// hex stands in for encoding/hex, which would pull in fmt.
func hex(s string) string {
	const digits = "0123456789abcdef"
	encoded := make([]byte, 0, 2*len(s))
	for i := range len(s) {
		encoded = append(encoded, digits[s[i]>>4], digits[s[i]&0xf])
	}
	return string(encoded)
}
