package transport

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

// callTimeout stands in for the protocol's, which a recording sets long so that its test may idle between calls.
const callTimeout = 10 * time.Minute

// FromCalls returns the transport with which spec.Client records. It sends each call to the address, and with the key
// and the model, that the calling code chose.
func FromCalls() harness.Transport {
	var endpoints sync.Map
	send := func(ctx context.Context, request harness.Request) harness.Reply {
		if request.Target == nil || request.Native == nil {
			return unsent("not sent: the request names no address; make it with spec.Client")
		}
		target, route := *request.Target, wire.PassedWith(request).Route
		if defaultPorts[parsed(route.BaseURL).Scheme] == "" {
			return unsent("not sent: the client's base URL does not start with http:// or https://")
		}
		key := fmt.Sprint(target, route)
		found, known := endpoints.Load(key)
		if !known {
			found, _ = endpoints.LoadOrStore(key, endpointOn(route, target))
		}
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return found.(*endpoint).send(ctx, request)
	}
	return sender{harness.Target{API: evidence.APIClient}, send, mostConnections()}
}

func endpointOn(route wire.Route, target harness.Target) *endpoint {
	if target.API == evidence.APIEmbeddings {
		target.API = evidence.APIOpenAI // whose endpoint sends those too
	}
	target.BaseURL = route.BaseURL
	field := target.TokenField
	target.TokenField = ""
	_ = settings{}.setTokenField(&target) // the default is always valid
	target.TokenField = cmp.Or(field, target.TokenField)

	e := newEndpoint(target, "", secret.Held().With())
	maps.Copy(e.header, route.Credentials)
	e.keyHint = "check the key that the code gives its client"
	return e
}
