package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/media"
	"github.com/labspec/labspec/harness/internal/process"
	"github.com/labspec/labspec/harness/internal/secret"
)

const (
	// grace is how long a server has to exit once its input is closed.
	grace = time.Second
	// maxStderr is the most characters of standard error that a failure keeps.
	maxStderr = 300
)

// A session is a running server, and the environment of one episode.
type session struct {
	command process.Program
	program *process.Running
	pipes   *pipes
	client  *sdk.ClientSession

	tools       []harness.Tool
	unannotated []string
	serverNames map[string]string
	stateTool   string
}

// start tries the older handshake first. The SDK would open with server/discover, on which servers
// made with early releases of the Python library hang.
func start(ctx context.Context, server Server, dir string) (*session, error) {
	if len(server.Command) == 0 {
		return nil, errors.New("the MCP server has no command; give the program and its arguments as a list")
	}
	env, err := process.Inherited(server.PassEnv)
	if err != nil {
		return nil, err
	}
	program, err := process.Find(server.Command, dir, env)
	s := &session{command: program, stateTool: server.State}
	if err == nil {
		err = s.connect(ctx, "2025-11-25")
	}
	if errors.Is(err, errRefused) {
		err = s.connect(ctx, "") // the SDK's latest
	}
	if err != nil {
		return nil, fmt.Errorf("the MCP server %s: %w", filepath.Base(server.Command[0]), err)
	}
	return s, nil
}

var errRefused = errors.New("it refused the handshake")

// connect starts the server, shakes hands and lists the tools. If it fails, the server has been ended.
func (s *session) connect(ctx context.Context, version string) (err error) {
	s.program, err = s.command.Start()
	if err != nil {
		return err
	}
	limit := time.Minute
	if deadline, ok := ctx.Deadline(); ok {
		// The executor does not wait past its deadline to hear what the server wrote.
		limit = time.Until(deadline) - min(time.Until(deadline)/10, grace)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(ctx, s.program.Kill)()

	options := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}
	client := sdk.NewClient(&sdk.Implementation{Name: "labspec", Version: "1"}, options)
	s.pipes = newPipes(s.program)
	s.client, err = client.Connect(ctx, s.pipes, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		return fmt.Errorf("%w: %w", errRefused, s.abandon(ctx, err))
	}
	if err == nil {
		err = s.offerTools(ctx)
	}
	if err != nil {
		return s.abandon(ctx, err)
	}
	return nil
}

func printable(text string) string { return secret.Keys{}.Line(secret.Held().Redact(text)) }

// abandon ends a server that has failed, and says why.
func (s *session) abandon(ctx context.Context, err error) error {
	if _, answered := errors.AsType[*jsonrpc.Error](err); !answered {
		err = s.pipes.cause(err)
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = errors.New("it did not answer in time")
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, errHungUp):
		s.stop(ctx) // its exit status is worth the wait
	default:
		err = errors.New(secret.Head(printable(err.Error()), maxStderr))
	}
	s.program.Kill()
	stderr, exit := s.program.Wait()
	if errors.Is(err, errHungUp) && exit != nil {
		err = fmt.Errorf("it ended (%w)", exit)
	}
	if advice, _ := s.command.Blame(string(stderr)); advice != "" {
		err = fmt.Errorf("%w; %s", err, advice)
	}
	if end := secret.Tail(printable(string(stderr)), maxStderr); end != "" {
		return fmt.Errorf("%w; standard error: %s", err, end)
	}
	return err
}

func (s *session) stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	s.program.Stop(ctx)
}

// Close ends the server, and with it the SDK's side, which stops when its reading does.
func (s *session) Close() error {
	s.stop(context.Background())
	_, _ = s.program.Wait() // how it exits changes no result
	return nil
}

func (s *session) Call(ctx context.Context, call harness.ToolCall) (string, error) {
	text, _, err := s.callOffered(ctx, call, false)
	return text, err
}

func (s *session) CallAttaching(ctx context.Context, call harness.ToolCall) (string, []evidence.Attachment, error) {
	return s.callOffered(ctx, call, true)
}

func (s *session) callOffered(
	ctx context.Context, call harness.ToolCall, attach bool,
) (string, []evidence.Attachment, error) {
	name, ok := s.serverNames[call.Name]
	if !ok {
		return "", nil, fmt.Errorf("%w: the plan offers %s, which the MCP server lacks", harness.ErrBroken, call.Name)
	}
	return s.call(ctx, name, call.Arguments, attach)
}

func (s *session) State(ctx context.Context) (string, error) {
	if s.stateTool == "" {
		return "", nil
	}
	text, _, err := s.call(ctx, s.stateTool, "{}", false)
	return text, err
}

func (s *session) call(ctx context.Context, name, args string, attach bool) (string, []evidence.Attachment, error) {
	defer context.AfterFunc(ctx, s.program.Kill)() // a write to a full pipe heeds no context
	_, err := s.client.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code == jsonrpc.CodeInvalidParams {
		return "", nil, errors.New(refusal.Message)
	}
	var result toolResult
	if err == nil {
		err = s.pipes.decodeResult(&result)
	}
	if err != nil {
		return "", nil, fmt.Errorf("%w: the MCP server: %w", harness.ErrBroken, s.abandon(ctx, err))
	}
	return result.shown(attach)
}

// A toolResult is read from the server's own bytes, which keep the order of structured content.
type toolResult struct {
	IsError           bool
	StructuredContent json.RawMessage
	Content           []struct {
		Type, Text, URI, MIMEType, Data string
		Resource                        *struct{ Text, Blob string }
	}
}

// shown returns what the model gets of a result. With attach, that includes its images and PDFs, if they are whole.
func (r toolResult) shown(attach bool) (text string, attachments []evidence.Attachment, _ error) {
	var parts []string
	hasText := false
	for _, c := range r.Content {
		if c.Type == "resource" && c.Resource != nil && c.Resource.Blob == "" {
			c.Type, c.Text = "text", c.Resource.Text
		}
		if c.Resource != nil {
			c.Data = c.Resource.Blob
		}
		attachment, err := media.Inline(c.Data)
		switch {
		case attach && err == nil:
			if !r.IsError { // an error's text gets a prefix, so its files come first
				attachment.At = len(strings.Join(parts, "\n"))
			}
			attachments = append(attachments, attachment)
		case c.Type == "resource_link":
			parts = append(parts, "[link: "+c.URI+"]")
		case c.Type != "text":
			parts = append(parts, "["+cmp.Or(c.MIMEType, "binary content")+" omitted]")
		case c.Text != "":
			parts, hasText = append(parts, c.Text), true
		}
	}
	if structured := string(r.StructuredContent); !hasText && structured != "" && structured != "null" {
		parts = append(parts, structured)
	}
	text = strings.Join(parts, "\n")
	if r.IsError {
		return "", attachments, errors.New(text)
	}
	return text, attachments, nil
}
