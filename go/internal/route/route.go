// Package route names the four requests that a workflow instance answers
// (rules Q1 to Q4).
package route

// A Route is the method and path of a request.
type Route struct{ Method, Path string }

const prefix = "/wasmkeep-workflow/v1"

// The routes that have no parameter.
var (
	Start  = Route{"POST", prefix + "/start"}
	Status = Route{"GET", prefix + "/status"}
	Cancel = Route{"POST", prefix + "/cancel"}
)

// Event returns the route that delivers an event called name.
func Event(name string) Route {
	const digits = "0123456789abcdef" // encoding/hex would pull in fmt
	path := []byte(prefix + "/event?name=")
	for i := range len(name) {
		path = append(path, digits[name[i]>>4], digits[name[i]&0xf])
	}
	return Route{"POST", string(path)}
}

// Repeatable reports whether two requests on r do no more than one does.
func (r Route) Repeatable() bool {
	return r == Start || r == Status || r == Cancel
}
