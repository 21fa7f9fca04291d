package transport

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/process"
	"github.com/labspec/labspec/harness/internal/reasoning"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

// maxStderr is the most characters of standard error that a failure keeps.
const maxStderr = 300

// A command is a local program that reads a prompt and writes an answer.
type command struct {
	program process.Program
	keys    secret.Keys
	// hint is added to a failure.
	hint string
}

// newCommand finds the program now, while a relative path still means what the user meant. A command is the user's own
// client of a model, and no config can name one. So it keeps the user's variables, other than labspec's keys.
func newCommand(args []string, withheld, redacted secret.Keys) (command, error) {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return secret.IsOwnKeyName(name) || withheld.In(value)
	})
	program, err := process.Find(args, "", env)
	if err != nil {
		return command{}, err
	}
	c := command{program: program, keys: redacted}
	for _, arg := range args[1:] {
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() && !filepath.IsAbs(arg) {
			c.hint = fmt.Sprintf("the command runs in an empty folder, so give %+q as an absolute path", arg)
			break
		}
	}
	return c, nil
}

func (c command) send(ctx context.Context, request harness.Request) harness.Reply {
	if len(request.Tools) > 0 {
		const refusal = "not sent: a command answers with text alone, so it cannot call tools; set %s to one of %s"
		why := fmt.Sprintf(refusal, varAPI.withFlag(request.Role), APINames)
		return harness.Reply{Class: evidence.ClassTransportError, Error: why}
	}
	output, err := c.run(ctx, prompt(request))
	reply := wire.Receipt(wire.Response{Body: []byte(output.Stdout)})
	if err == nil {
		text, dropped := reasoning.Drop(output.Stdout)
		reply.Class, reply.Finish = evidence.ClassResponse, evidence.FinishStop
		reply.Text, reply.Reasoning = c.keys.Redact(text), dropped
		return reply
	}

	reply.Class = evidence.ClassTransportError
	stderr := secret.Tail(c.keys.Line(reasoning.Scrub(output.Stderr)), maxStderr)
	if stderr != "" {
		stderr = "; standard error: " + stderr
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, process.ErrTooMuchOutput):
		reply.Class, reply.Error = evidence.ClassProtocolError, overLimit("the command's output", maxReply)
	case exited:
		reply.Error = withHint(fmt.Sprintf("the command failed (%s)%s", exit, stderr), c.hint)
	case errors.Is(err, ctx.Err()):
		reply.Error = whyEnded(err) + stderr
	default:
		reply.Error = "the command did not start: " + secret.Head(c.keys.Line(err.Error()), maxStderr)
	}
	return reply
}

// run gives each call an empty folder.
func (c command) run(ctx context.Context, input string) (process.Output, error) {
	dir, remove, err := process.TempDir()
	if err != nil {
		return process.Output{}, fmt.Errorf("making a working folder: %w", err)
	}
	defer func() { _ = remove() }() // a leftover temporary folder must not cost the answer
	c.program.Dir = dir
	return c.program.Run(ctx, input, maxReply)
}

// prompt joins messages with a blank line. Only a conversation needs to say who spoke.
func prompt(request harness.Request) string {
	isAnswer := func(m harness.Message) bool { return m.Role == "assistant" }
	conversation := slices.ContainsFunc(request.Messages, isAnswer)
	texts := make([]string, len(request.Messages))
	for i, message := range request.Messages {
		texts[i] = message.Content
		if conversation {
			texts[i] = turn(message)
		}
	}
	if len(request.Schema) > 0 && !request.SchemaOptional {
		texts = append(texts, "[JSON Schema of the reply]\n"+string(request.Schema))
	}
	return strings.Join(texts, "\n\n")
}

func turn(message harness.Message) string {
	speaker := message.Role
	if message.ToolCallID != "" {
		speaker += " " + message.ToolCallID
	}
	if message.IsError {
		speaker += " failed"
	}
	text := "[" + speaker + "]\n" + message.Content
	for _, call := range message.ToolCalls {
		text = fmt.Sprintf("%s\n[call %s] %s %s", strings.TrimSuffix(text, "\n"), call.ID, call.Name, call.Arguments)
	}
	return text
}
