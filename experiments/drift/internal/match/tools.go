package match

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/jsonfile"
)

// Tools says which of a domain's tools change its state.
type Tools struct {
	every    bool
	writes   []string
	wrappers map[string]string // a tool that calls another -> the argument that names the other
	harmless []string          // wrapped tools that are read or generic
}

// EveryTool is for calls that are known to be writes already.
func EveryTool() Tools { return Tools{every: true} }

// IsWrite reports whether a tool is on either side's list.
func (t Tools) IsWrite(name string) bool { return t.every || slices.Contains(t.writes, name) }

// Wrapped returns the tool that c calls through a wrapper, or "".
func (t Tools) Wrapped(c Call) string {
	argument, ok := t.wrappers[c.Name]
	if !ok {
		return ""
	}
	return strings.Trim(string(c.Arguments.Get(argument)), `"`)
}

// WrapsRead reports whether c only calls a read or generic tool through a wrapper.
func (t Tools) WrapsRead(c Call) bool {
	wrapped := t.Wrapped(c)
	return wrapped != "" && slices.Contains(t.harmless, wrapped)
}

// A Catalog holds the tools of each domain.
type Catalog map[string]Tools

const anyDomain = "*"

// Lookup returns a domain's tools.
func (c Catalog) Lookup(domain string) (Tools, error) {
	for _, key := range []string{domain, anyDomain} {
		if tools, ok := c[key]; ok {
			return tools, nil
		}
	}
	return Tools{}, fmt.Errorf("unknown domain %q: a results file does not say which tools are writes, and only those of %s are known. "+
		`List them in a file such as {%[1]q: {"assistant": ["cancel_order"], "user": []}} and pass it with --write-tools`,
		domain, strings.Join(slices.Sorted(maps.Keys(c)), ", "))
}

// Writes returns the tools that are writes in some domain.
func (c Catalog) Writes() map[string]bool {
	writes := map[string]bool{}
	for _, tools := range c {
		for _, name := range tools.writes {
			writes[name] = true
		}
	}
	return writes
}

// Load adds the domains in a file, in place of any with the same name. A domain is an object with
// the lists assistant and user, or just a list. A file that is just a list serves every other domain.
func (c Catalog) Load(ctx context.Context, path string) (evidence.File, error) {
	loaded := Catalog{}
	file, err := jsonfile.Read(ctx, path, &loaded)
	if err != nil {
		return file, err
	}
	if maps.DeleteFunc(loaded, func(_ string, tools Tools) bool { return len(tools.writes) == 0 }); len(loaded) == 0 {
		return file, fmt.Errorf(`%s: no write tools are listed. Want {"DOMAIN": {"assistant": ["TOOL"], "user": []}}`, path)
	}
	maps.Copy(c, loaded)
	return file, nil
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (c Catalog) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() != '[' {
		return json.UnmarshalDecode(in, new(map[string]Tools(c)))
	}
	var tools Tools
	err := tools.UnmarshalJSONFrom(in)
	c[anyDomain] = tools
	return err
}

// UnmarshalJSONFrom passes over what is neither a list nor an object, such as a comment or a version.
func (t *Tools) UnmarshalJSONFrom(in *jsontext.Decoder) (err error) {
	var domain struct {
		Assistant    []string          `json:"assistant"`
		User         []string          `json:"user"`
		Wrappers     map[string]string `json:"wrappers"`
		Discoverable map[string]jsonfile.Loose[struct {
			Read    []string `json:"read"`
			Generic []string `json:"generic"`
		}] `json:"discoverable"`
	}
	switch in.PeekKind() {
	case '[':
		err = json.UnmarshalDecode(in, &domain.Assistant)
	case '{':
		err = json.UnmarshalDecode(in, &domain)
	default:
		err = in.SkipValue()
	}
	*t = Tools{writes: trimmed(domain.Assistant, domain.User), wrappers: domain.Wrappers}
	for _, side := range domain.Discoverable {
		t.harmless = trimmed(t.harmless, side.Value.Read, side.Value.Generic)
	}
	return err
}

func trimmed(lists ...[]string) (names []string) {
	for _, name := range slices.Concat(lists...) {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}
