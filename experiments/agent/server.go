package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/extension"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/mcp"
)

// listingName names the server's tools among a design's templates, where each is a line of JSON.
const listingName = "the server's tools"

// A listing is what the MCP server said that it has.
type listing struct {
	// frozen takes it from the frozen design, and not from the server.
	frozen bool
	once   sync.Once
	tools  []harness.Tool
	err    error
}

func (p *planner) serverFor(c input.Case) mcp.Server {
	return mcp.Server{Command: fillAll(p.MCP, c), State: p.State}
}

// serverTools starts the server for the first case only. Every episode's server is held to that list.
func (p *planner) serverTools(c input.Case) ([]harness.Tool, error) {
	l := &p.listing
	l.once.Do(func() {
		switch {
		case len(p.MCP) == 0:
		case l.frozen:
			l.tools, l.err = p.frozenTools()
		default:
			l.tools, l.err = p.serverFor(c).Tools(context.Background(), p.origin.Dir)
		}
	})
	return l.tools, l.err
}

// addListing puts the server's tools in the design, where a frozen file shows them.
func (p *planner) addListing(exp *harness.Experiment) {
	for _, err := range exp.Blocks { // planning the first lists them
		if err != nil {
			return // it comes again with the plan
		}
		break
	}
	var lines []string
	for _, tool := range p.listing.tools {
		line, _ := json.Marshal(tool) // it was read from JSON
		lines = append(lines, string(line))
	}
	exp.Design.Templates = append(exp.Design.Templates, harness.Template{Name: listingName, Text: strings.Join(lines, "\n")})
}

func (p *planner) frozenTools() ([]harness.Tool, error) {
	name := fmt.Sprintf("frozen/v%d.json", cmp.Or(p.Version, 1))
	text, err := extension.Files(p.origin).Text(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s to take the server's tools from; freeze this version", name)
	}
	var outline evidence.Outline
	if err := cmp.Or(err, json.Unmarshal([]byte(text), &outline)); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(outline.Templates, func(t evidence.TemplateLines) bool { return t.Name == listingName })
	if i < 0 {
		return nil, fmt.Errorf("%s was frozen without an MCP server; raise the version, and freeze that", name)
	}
	var tools []harness.Tool
	err = json.Unmarshal([]byte("["+strings.Join(outline.Templates[i].Lines, ",")+"]"), &tools)
	return tools, err
}
