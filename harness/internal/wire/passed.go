package wire

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
)

// Passed is what goes on with an outside program's request, beside its body. It may hold keys, so it travels in the
// request's native form, which is never stored.
type Passed struct {
	Header http.Header
	Query  string
	// Route is set by [Call.Direct].
	Route Route
}

// A Route is where Go code addressed a call, and as whom.
type Route struct {
	// BaseURL has the call's query.
	BaseURL string
	// Credentials are the headers that say who calls.
	Credentials http.Header
}

// PassedWith returns nothing for a request that is no program's.
func PassedWith(request evidence.Request) (passed Passed) {
	if request.Native != nil {
		_ = json.Unmarshal(request.Native.Data, &passed, lenientText) // ReadCall wrote it
	}
	return passed
}

// KeepQuery passes on the one parameter that is a call's own, with which Anthropic's clients ask for its beta API.
func (c *Call) KeepQuery(query url.Values) {
	if query.Get("beta") == "true" {
		c.Request.Native.Data = parsed(c.Request.Native.Data).with("Query", "beta=true").json()
	}
}

// Direct has the call go to the model that it names, by its own route. stored is the address for the evidence.
func (c *Call) Direct(route Route, stored string) {
	c.Request.Target = &evidence.Target{
		API: c.api.Name, BaseURL: stored, Model: c.Request.Model, Stream: c.stream, TokenField: c.limitField,
	}
	data, _ := json.Marshal(route, lenientText, json.Deterministic(true)) // strings always encode
	c.Request.Native.Data = parsed(c.Request.Native.Data).with("Route", verbatim(data)).json()
}

// ownHeaders are credentials, or describe one connection or one sending of a body.
var ownHeaders = []string{
	"Authorization", "Proxy-Authorization", "Cookie", "Openai-Organization", "Openai-Project",
	"Connection", "Proxy-Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings",
	"Host", "Expect", "Accept", "Accept-Encoding", "Content-Type", "Content-Length", "Content-Encoding",
	"Idempotency-Key", "X-Idempotency-Key",
}

func passedOn(header http.Header) http.Header {
	kept := http.Header{}
	for name, values := range header {
		if !slices.Contains(ownHeaders, name) && !strings.HasSuffix(name, "Api-Key") {
			kept[name] = values
		}
	}
	for name := range strings.SplitSeq(strings.Join(header["Connection"], ","), ",") {
		kept.Del(strings.TrimSpace(name))
	}
	return kept
}
