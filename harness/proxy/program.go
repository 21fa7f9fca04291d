// Package proxy runs an outside program as an episode's agent. The program's client library is pointed
// at a loopback address, where each call of Chat Completions, Messages or Responses becomes one step of
// the episode. So the run's journal, budget, retries and context policy apply to a program that knows
// nothing of them.
package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/process"
	"github.com/labspec/labspec/harness/internal/reasoning"
	"github.com/labspec/labspec/harness/internal/relay"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

const (
	tokenPrefix = "sk-"
	maxOutput   = 32 << 20
	// maxStderr is the most characters of standard error that are kept.
	maxStderr = 1000
)

// Handler serves a transport in every API, with no token and no metering. It is for fakes, as in
// fakes.NewServer, whose doc has the details.
func Handler(transport harness.Transport) http.Handler { return relay.Handler(transport.Send) }

// A Program is a command that calls a model over HTTP. It has no sandbox: for one, run it through package workspace.
type Program struct {
	// Args is the command. A relative path is taken from Dir.
	Args []string
	// Dir is where it runs. The default is the current folder.
	Dir string
	// Env has entries of the form NAME=VALUE. They are added to those of this process's variables that are
	// harmless, or that the design passes on. They cannot replace the variables that lead to the proxy.
	Env []string
	// Stdin is its standard input.
	Stdin string
	// Role is the role that OPENAI_BASE_URL and ANTHROPIC_BASE_URL lead to. The default is the job's.
	Role string
	// MoreArgs, if set, returns arguments that follow Args, for a program that is told its addresses there.
	MoreArgs func(Access) []string
	// Prepare, if set, has the last word on how it is started. Package workspace puts it in a sandbox there.
	Prepare func(Access, *process.Program) error
}

// Access is how one run of a program reaches its models.
type Access struct {
	// Token is the API key. It works only until the program ends.
	Token string

	origin string
}

// URL returns a role's base URL, which ends in /v1 and serves the clients of every API. An empty
// role is the job's, and any other must be the job's or be in its Episode.Roles.
func (a Access) URL(role string) string {
	if role == "" {
		return a.origin + "/v1"
	}
	return a.origin + relay.RolesPath + url.PathEscape(role) + "/v1"
}

// Run is the body of a [harness.Agent]. It runs the program to its end, and returns its standard output,
// even with an error. The task's note gets the exit status and the end of standard error. It is an error
// if the program exits with another status than 0, makes a request that the episode cannot send, or makes
// none in a design that is metered. When ctx ends, the program and those that it started are killed.
func (p Program) Run(ctx context.Context, task harness.Task, model harness.Model) (stdout string, err error) {
	if len(p.Args) == 0 {
		return "", errors.New("the program has no command; set Args")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("the proxy cannot listen on loopback: %w", err)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	access := Access{Token: tokenPrefix + rand.Text(), origin: "http://" + listener.Addr().String()}
	var called atomic.Bool
	calls := relay.New(ctx, end, access.Token, func(ctx context.Context, r harness.Request) (harness.Reply, error) {
		called.Store(true)
		return model(ctx, r)
	})
	keys := secret.Held().With(access.Token)
	server := &http.Server{Handler: calls, ReadHeaderTimeout: time.Minute}
	serve := func(listener net.Listener) {
		go func() { _ = server.Serve(listener) }() // it ends with Close
	}
	serve(listener)
	defer func() { _ = server.Close() }()

	program, err := p.find(access, task.Confinement.PassEnv)
	if err != nil {
		return "", errors.New(keys.Redact(err.Error()))
	}
	if program.Sandbox != nil { // its own loopback gets the same address
		program.Sandbox.Port, program.Sandbox.Serve = listener.Addr().(*net.TCPAddr).Port, serve
	}
	output, err := program.Run(ctx, p.Stdin, maxOutput)

	status := "exit status 0"
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		status, err, exited = "stopped by labspec", context.Cause(ctx), false
	case errors.Is(err, process.ErrTooMuchOutput):
		status, err = "stopped by labspec", fmt.Errorf("its output is over the limit of %d MiB", maxOutput>>20)
	case exited:
		status = err.Error()
	case err != nil:
		return "", fmt.Errorf("%w: %s", harness.ErrNotSetUp, keys.Redact(err.Error()))
	}
	var advice string
	var weAreTheCause bool
	if err != nil || !called.Load() {
		advice, weAreTheCause = program.Blame(output.Stdout + "\n" + output.Stderr)
	}
	status += details(keys, advice, calls.Refusal(), output.Stderr)
	if task.Note != nil {
		task.Note(status)
	}
	switch {
	case err == nil && !called.Load() && !task.Confinement.Unmetered:
		err = fmt.Errorf("%w: the program made no call through the proxy, so nothing was metered. Have it use "+
			"OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or if it is meant to, add unmetered: true (%s)",
			harness.ErrNotSetUp, status)
	case exited && weAreTheCause && !called.Load():
		err = fmt.Errorf("%w: %s", harness.ErrNotSetUp, status)
	case exited && calls.Refusal() != "": // it may only have been set up wrongly
		err = errors.New(status)
	case exited:
		err = fmt.Errorf("%w: %s", harness.ErrCrashed, status)
	}
	stdout, _ = reasoning.Drop(output.Stdout) // a program may print a reply as it came
	return keys.Redact(stdout), err
}

// details follow a program's exit status.
func details(keys secret.Keys, advice, refusal, stderr string) (text string) {
	if advice != "" {
		text += "; " + keys.Redact(advice)
	}
	if refusal != "" {
		text += "; the proxy refused a call: " + keys.Redact(refusal)
	}
	if stderr = keys.Line(reasoning.Scrub(stderr)); stderr != "" {
		text += "; standard error: " + secret.Tail(stderr, maxStderr)
	}
	return text
}

func (p Program) find(access Access, passEnv []string) (process.Program, error) {
	args := p.Args
	if p.MoreArgs != nil {
		args = slices.Concat(args, p.MoreArgs(access))
	}
	env, err := process.Inherited(passEnv)
	if err != nil {
		return process.Program{}, err
	}
	program, err := process.Find(args, p.Dir, env)
	if err == nil && p.Prepare != nil {
		err = p.Prepare(access, &program)
	}
	program.Env = slices.Concat(program.Env, process.Passed(passEnv), p.Env, access.variables(p.Role))
	return program, err
}

func (a Access) variables(role string) []string {
	direct := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"))
	if direct != "*" {
		direct = strings.TrimPrefix(direct+",127.0.0.1", ",")
	}
	variables := []string{"no_proxy=" + direct, "NO_PROXY=" + direct}
	for _, api := range wire.APIs {
		address := a.URL(role)
		if api.ClientsAddVersion {
			address = strings.TrimSuffix(address, "/v1")
		}
		older := strings.Replace(api.AddressVariable, "_BASE_URL", "_API_BASE", 1) // as LiteLLM and aider spell it
		variables = append(variables, api.AddressVariable+"="+address, older+"="+address, api.KeyVariable+"="+a.Token)
	}
	return variables // of two with one name, os/exec keeps the last
}
