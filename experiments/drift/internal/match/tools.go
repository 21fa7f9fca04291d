package match

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/labspec/labspec/experiments/drift/internal/scan"
)

// Tools says which of a domain's tools change its state.
type Tools struct {
	writes   []string
	wrappers map[string]string // a tool that calls another -> the argument that names the other
	harmless []string          // wrapped tools that are read or generic
}

// IsWrite reports whether a tool is on either side's list.
func (t Tools) IsWrite(name string) bool { return slices.Contains(t.writes, name) }

// Wrapped returns the tool that c calls through a wrapper, or "".
func (t Tools) Wrapped(c Call) string {
	argument, ok := t.wrappers[c.Name]
	if !ok {
		return ""
	}
	return strings.Trim(c.argument(argument), `"`)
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
func (c Catalog) Load(ctx context.Context, path string) (scan.Digest, error) {
	return scan.File(ctx, path, func(s *scan.Scanner) {
		loaded := Catalog{}
		if s.Peek() == '[' {
			loaded[anyDomain] = readTools(s)
		} else {
			for name := range s.Object() {
				if domain := string(name); s.Peek() == '{' || s.Peek() == '[' {
					loaded[domain] = readTools(s)
				} else {
					s.Skip() // A comment or a version.
				}
			}
		}
		maps.DeleteFunc(loaded, func(_ string, tools Tools) bool { return len(tools.writes) == 0 })
		if len(loaded) == 0 {
			s.Fail(errors.New(`no write tools are listed. Want {"DOMAIN": {"assistant": ["TOOL"], "user": []}}`))
		}
		maps.Copy(c, loaded)
	})
}

func readTools(s *scan.Scanner) Tools {
	if s.Peek() == '[' {
		return Tools{writes: appendNames(nil, s)}
	}
	tools := Tools{wrappers: map[string]string{}}
	for field := range s.Object() {
		switch string(field) {
		case "assistant", "user":
			tools.writes = appendNames(tools.writes, s)
		case "wrappers":
			for name := range s.Object() {
				wrapper := string(name)
				tools.wrappers[wrapper] = string(s.Text())
			}
		case "discoverable":
			for range s.Object() {
				if s.Peek() != '{' {
					s.Skip()
					continue
				}
				for kind := range s.Object() {
					if string(kind) == "read" || string(kind) == "generic" {
						tools.harmless = appendNames(tools.harmless, s)
					} else {
						s.Skip()
					}
				}
			}
		default:
			s.Skip()
		}
	}
	return tools
}

func appendNames(names []string, s *scan.Scanner) []string {
	for range s.List() {
		if name := strings.TrimSpace(string(s.Text())); name != "" {
			names = append(names, name)
		}
	}
	return names
}
