// Package transport sends requests to real models: over an OpenAI-compatible API, OpenAI's Responses
// API or the Anthropic Messages API, to a local command, or to an HTTP service.
//
// [FromEnv] chooses a transport for each role from the LABSPEC_ variables, [ForResume] does so
// for a stored run, and [New] makes one from a target that you describe.
//
// A transport makes at most one request per Send: it never retries or follows a redirect, and only
// the run sends a request again. Its replies hold no key, and no reasoning text outside their Carry.
// It reads at most 8 MiB of one. docs/commands.md has the settings.
package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

// maxReply limits a reply's body after decompression, and a command's output.
const maxReply = 8 << 20

// ErrNoModel means that neither the settings nor the experiment name a role's model.
var ErrNoModel = errors.New("no model is named")

// APINames lists the HTTP APIs that LABSPEC_API can name, for a help text.
var APINames = wire.List(func(api *wire.API) string { return string(api.Name) })

// New returns a transport to a target whose API is one that LABSPEC_API can name, by default openai. An empty BaseURL
// means the API's public address, and an empty key sends none. The transport's Target is the normalised one, with its
// defaults filled in.
//
// New sends nothing. It refuses a target that holds a key, because targets are stored.
func New(target harness.Target, key string) (harness.Transport, error) {
	s := settings{getenv: os.Getenv, inGo: true, key: strings.TrimSpace(key)}
	secret.Remember("the one given to transport.New", s.key)
	place := harness.Target{API: cmp.Or(apiNamed(string(target.API)), evidence.APIOpenAI), Stream: target.Stream}
	api := wire.Named(place.API)
	var err error
	switch {
	case api != nil:
		address := cmp.Or(strings.TrimSpace(target.BaseURL), api.Address)
		place.BaseURL, err = s.checkAddress(s.name(varBaseURL), address, api)
	case place.API == evidence.APICommand:
		place.Command, err = slices.Clone(target.Command), s.checkCommand(target.Command)
	default:
		err = s.unknownAPI(string(target.API))
	}
	if err != nil {
		return nil, err
	}
	place.Version = target.Version
	return s.open(s.withDetails(place, target))
}

// FromEnv chooses each role's transport from variables, which it reads with getenv. The subject's are LABSPEC_API,
// LABSPEC_BASE_URL, LABSPEC_MODEL, LABSPEC_API_KEY and the others in docs/commands.md. Another role, such as the
// judge, reads LABSPEC_JUDGE_API and so on. What a role's variables leave out comes from its entry in the
// experiment's Models, and then from the subject's settings. It gets the subject's key only at the same address, and
// no entry can draw a key to an address: see docs/commands.md.
func FromEnv(getenv func(string) string) harness.Transports {
	all := settings{getenv: getenv}
	for _, name := range all.names() {
		if secret.IsKeyName(name) {
			secret.Remember(name, all.get(name)) // so that planning refuses keys that only getenv knows
		}
	}
	return func(role harness.Role) (harness.Transport, error) {
		s := settings{getenv: getenv, models: role.Models, role: role.Name}
		if s.isService() {
			return s.open(s.serviceTarget())
		}
		if err := s.checkOwnModel(); err != nil && role.Compared && !role.OfAgent {
			return nil, err
		}
		return s.open(s.target())
	}
}

// ForResume is [FromEnv] for a run whose targets are stored, by role, in a folder.
//
// The API, the address and the command are chosen as for a new run, and must equal the stored ones. The folder's
// entries count as a config's, so a stranger's folder cannot take your key or run a program. The model, the token
// field and the key header are the stored ones, and a variable that differs is an error. A run streams if it did
// before, whatever the settings say.
func ForResume(getenv func(string) string, stored map[string]harness.Target) harness.Transports {
	return func(role harness.Role) (harness.Transport, error) {
		s := settings{getenv: getenv, models: role.Models, role: role.Name}
		was, ok := stored[role.Name]
		if !ok {
			const problem = "the folder has no target for the role %s, so it is not a run that can be resumed"
			return nil, fmt.Errorf(problem, s.quote(role.Name))
		}
		return s.open(s.resume(was))
	}
}

// open makes the transport to a normalised target, unless there was an error in finding that.
func (s settings) open(target harness.Target, err error) (harness.Transport, error) {
	if err != nil {
		return nil, err
	}
	if target.API == evidence.APIHTTP {
		return s.openService(target)
	}
	if target.API == evidence.APICommand {
		command, err := newCommand(target.Command, s.ownKeys(), s.allKeys())
		if err != nil {
			return nil, err
		}
		return sender{target, command.send, runtime.GOMAXPROCS(0)}, nil
	}
	key, err := s.keyFor(target.BaseURL)
	if err != nil {
		return nil, err
	}
	endpoint := newEndpoint(target, key, s.allKeys())
	endpoint.keyHint, endpoint.keyName = s.keyHint(target.BaseURL), s.keyVariable(target.BaseURL)
	return withBatches(sender{target, endpoint.send, mostConnections()}, endpoint), nil
}

// A sender keeps all but its target behind a function, where no printer can reach a key, not
// even one in a connection's buffer.
type sender struct {
	target    harness.Target
	send      func(context.Context, harness.Request) harness.Reply
	mostCalls int
}

func (s sender) Target() harness.Target {
	target := s.target
	target.Command = slices.Clone(target.Command)
	return target
}

// MostConcurrent is 0, for any number, over HTTP. Commands get a processor each.
func (s sender) MostConcurrent() int { return s.mostCalls }

// OwnFields lets a run refuse, before it starts, an extra_body that would make every request fail.
func (s sender) OwnFields() []string {
	if api := wire.Named(s.target.API); api != nil {
		return api.OwnFields
	}
	return nil
}

func (s sender) Send(ctx context.Context, request harness.Request) harness.Reply {
	return s.send(ctx, request)
}

// whyEnded explains the end of a request's context.
func whyEnded(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "timed out before the reply was complete; raise the protocol's timeout if the model needs longer"
	}
	return "cancelled before the reply was complete"
}

func overLimit(what string, mostBytes int) string {
	return fmt.Sprintf("%s is over the size limit of %d MiB", what, mostBytes>>20)
}
