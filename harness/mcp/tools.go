package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/labspec/labspec/harness"
)

// A listedTool is read from the server's own bytes. The SDK's type loses the order of a schema's
// members, which a model follows, and whether a hint was stated.
type listedTool struct {
	Name, Description string
	InputSchema       json.RawMessage
	Annotations       struct{ ReadOnlyHint, DestructiveHint *bool }
}

func (t listedTool) writes() bool {
	return t.Annotations.ReadOnlyHint == nil || !*t.Annotations.ReadOnlyHint
}

// annotated reports whether the server itself says if the tool writes.
func (t listedTool) annotated() bool {
	destructive := t.Annotations.DestructiveHint
	return t.Annotations.ReadOnlyHint != nil || destructive != nil && *destructive
}

func (s *session) listTools(ctx context.Context) ([]listedTool, error) {
	var tools []listedTool
	seen := map[string]bool{}
	for cursor := ""; ; {
		result, err := s.client.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		var page struct{ Tools []listedTool }
		if err := s.pipes.decodeResult(&page); err != nil {
			return nil, err
		}
		for _, tool := range page.Tools {
			if seen[tool.Name] {
				return nil, fmt.Errorf("it lists the tool %q twice", tool.Name)
			}
			seen[tool.Name] = true
		}
		tools, cursor = append(tools, page.Tools...), result.NextCursor
		if cursor == "" {
			return tools, nil
		}
	}
}

const longestName = 64

var refusedInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func safeName(name string) string { return refusedInName.ReplaceAllString(name, "_") }

// hashedName stands for a name that would be too long, or another tool's too.
func hashedName(name string) string {
	plain, suffix := safeName(name), "_"+digest(name)[:8]
	return plain[:min(len(plain), longestName-len(suffix))] + suffix
}

// IndexOf finds a tool by the name that the model sees, or by the server's own, which [Server.Tools] may
// have changed. It returns -1 if there is none.
func IndexOf(tools []harness.Tool, name string) int {
	for _, shown := range []string{name, hashedName(name), safeName(name)} {
		if i := slices.IndexFunc(tools, func(t harness.Tool) bool { return t.Name == shown }); i >= 0 {
			return i
		}
	}
	return -1
}

// offerTools makes the model's tools of the server's, and maps their names back.
func (s *session) offerTools(ctx context.Context) error {
	all, err := s.listTools(ctx)
	if err != nil {
		return err
	}
	isState := func(t listedTool) bool { return s.stateTool != "" && t.Name == s.stateTool }
	listed := slices.DeleteFunc(all, isState)
	switch {
	case s.stateTool != "" && len(listed) == len(all):
		return fmt.Errorf("it has no tool named %q to give the final state; add one, or correct the name", s.stateTool)
	case len(listed) == 0:
		return errors.New("it has no tools to offer the model")
	}
	uses := map[string]int{}
	for _, tool := range listed {
		uses[safeName(tool.Name)]++
	}
	s.serverNames = map[string]string{}
	for _, t := range listed {
		name := safeName(t.Name)
		if len(name) > longestName || name != t.Name && uses[name] > 1 {
			name = hashedName(t.Name)
		}
		s.serverNames[name] = t.Name
		tool := harness.Tool{Name: name, Description: t.Description, Parameters: t.InputSchema, Writes: t.writes()}
		s.tools = append(s.tools, tool)
		if !t.annotated() {
			s.unannotated = append(s.unannotated, name)
		}
	}
	return nil
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// digests cover what the model is told, but not the order of a schema's members: some servers shuffle
// them, and the model sees the plan's.
func digests(tools []harness.Tool) map[string]string {
	byName := map[string]string{}
	for _, tool := range tools {
		schema := jsontext.Value(tool.Parameters).Clone()
		_ = schema.Canonicalize() // planning refuses a schema that is not JSON
		byName[tool.Name] = digest(string(schema) + "\n" + tool.Description)
	}
	return byName
}

func checkTools(planned, now map[string]string) error {
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(planned)) {
		if now[name] == "" {
			changes = append(changes, name+" is gone")
		} else if now[name] != planned[name] {
			changes = append(changes, name+" has another description or schema")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if planned[name] == "" {
			changes = append(changes, name+" is new")
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return fmt.Errorf("the MCP server's tools are not the plan's (%s); restore the server, or plan a new run",
		strings.Join(changes, ", "))
}
