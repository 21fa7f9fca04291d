package tau2

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/labspec/labspec/experiments/internal/taubench"
	"github.com/labspec/labspec/harness"
)

// A bench is the environment of one trial: the folder in which τ²-bench runs, and what came of it.
type bench struct {
	setup taubench.Setup
	dir   string

	mu sync.Mutex
	// state is set once the trial has an outcome of its own, and not one that the executor gave it.
	state *taubench.State
	// working is true while the trial waits for τ²-bench, and not for a model.
	working bool
	// last is the latest reply, if the agent's model gave it.
	last *harness.Reply
	// chars is the length of the dialogue on the agent's side, with any request that overflowed unsent.
	chars int
}

func open(_ context.Context, setup json.RawMessage) (harness.Environment, error) {
	b := new(bench)
	if err := json.Unmarshal(setup, &b.setup); err != nil {
		return nil, err
	}
	if err := checkArgs(b.setup.Args); err != nil { // A stored plan comes with no config to check.
		return nil, err
	}
	if _, err := exec.LookPath(taubench.Name); err != nil {
		return nil, errors.New("there is no tau2 on the PATH. Install τ²-bench from its repository, " +
			"as docs/experiments.md says (PyPI's tau2 is another project)")
	}
	dir, err := os.MkdirTemp("", "labspec-tau2-")
	if err != nil {
		return nil, err
	}
	b.dir = dir
	return b, nil
}

func (b *bench) Call(context.Context, harness.ToolCall) (string, error) {
	return "", fmt.Errorf("%w: τ²-bench runs its own tools", harness.ErrBroken)
}

func (b *bench) Close() error { return os.RemoveAll(b.dir) }

func (b *bench) resultsPath() string { return filepath.Join(b.dir, "results.json") }

func (b *bench) State(ctx context.Context) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var state taubench.State
	switch {
	case b.state != nil:
		state = *b.state
	case b.working: // The executor would score a hang as the agent's.
		return "", errors.New("τ²-bench neither called a model nor ended within the timeout; " +
			"raise protocol.timeout if it is only slow")
	default:
		state, _, _ = readResults(ctx, b.resultsPath()) // A resume may end a trial without starting τ²-bench.
	}
	state.Chars = cmp.Or(state.Chars, b.chars)
	encoded, err := json.Marshal(state)
	return string(encoded), err
}

// play is the agent. Its answer is τ²-bench's word for the ending.
func play(ctx context.Context, task harness.Task, model harness.Model) (string, error) {
	b, ok := task.Environment.(*bench)
	if !ok {
		return "", errors.New("its episode needs the environment tau2")
	}
	b.update(func() { b.working = true })
	err := b.run(ctx, task, b.watch(b.adapt(model)))
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.working = false
	if err != nil {
		return "", err
	}
	state, saved, err := readResults(ctx, b.resultsPath())
	if err != nil {
		return "", fmt.Errorf("τ²-bench's results could not be read: %w", err)
	}
	err = addScore(&state, saved)
	if fault := faultOf(b.last, err); fault != "" {
		task.Note("the agent's model gave " + fault)
		state.Termination, err = taubench.AgentError, nil
	}
	b.state = &state // After a malformed call, the executor scores the trial in spite of the error.
	return state.Termination, err
}

// faultOf says what in the model's last reply made τ²-bench crash, where the executor sees nothing malformed.
func faultOf(last *harness.Reply, err error) string {
	crash, crashed := errors.AsType[taubench.Crash](err)
	// labspec reads blank arguments as {}, and τ²-bench does not.
	isBlank := func(c harness.ToolCall) bool { return c.Arguments == "{}" }
	switch {
	case !crashed || last == nil:
		return ""
	case strings.TrimSpace(last.Text) == "" && len(last.ToolCalls()) == 0:
		return "an empty reply"
	case crash.Type == "JSONDecodeError" && slices.ContainsFunc(last.ToolCalls(), isBlank):
		return "a call with blank arguments"
	}
	return ""
}

func (b *bench) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}

// watch notes what it takes to tell the model's failures from τ²-bench's.
func (b *bench) watch(model harness.Model) harness.Model {
	return func(ctx context.Context, request harness.Request) (harness.Reply, error) {
		byAgent := request.Role == ""
		b.update(func() {
			b.working = false
			if byAgent {
				b.chars = length(request.Messages)
			}
		})
		reply, err := model(ctx, request)
		b.update(func() {
			b.working, b.last = err == nil, nil
			if err == nil && byAgent {
				b.last, b.chars = &reply, b.chars+utf8.RuneCountInString(reply.Text)
			}
		})
		return reply, err
	}
}

// length leaves out the system message, as τ²-bench's record of a dialogue does.
func length(messages []harness.Message) (n int) {
	for _, m := range messages {
		if m.Role != "system" {
			n += utf8.RuneCountInString(m.Content)
		}
	}
	return n
}
