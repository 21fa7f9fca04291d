// Package match says which tool calls are writes, and whether a call is a gold action.
package match

import (
	"cmp"
	"slices"
	"strings"

	"github.com/labspec/labspec/experiments/drift/internal/scan"
)

// A Call names a tool and holds its arguments, in order of name.
type Call struct {
	Name      string
	Arguments []scan.Member
}

// A Gold action is a call that a task expects.
type Gold struct {
	Call
	ByUser bool
	// Compare names the arguments that must be equal. Nil means those of the agent's call.
	Compare []string
}

// argument returns a canonical value, or "" if the call lacks it.
func (c Call) argument(name string) string {
	for _, a := range c.Arguments {
		if a.Name == name {
			return a.Value
		}
	}
	return ""
}

// Matches is τ²-bench's own comparison.
func (g Gold) Matches(c Call) bool {
	if g.Name != c.Name {
		return false
	}
	if g.Compare != nil {
		return !slices.ContainsFunc(g.Compare, func(name string) bool { return !equal(g.argument(name), c.argument(name)) })
	}
	return !slices.ContainsFunc(c.Arguments, func(a scan.Member) bool { return !equal(g.argument(a.Name), a.Value) })
}

// equal compares canonical values as Python does, to which true is 1 and false is 0.
func equal(a, b string) bool {
	if a == b {
		return true
	}
	for quoted := false; a != "" && b != ""; {
		if !quoted {
			a, b = asNumber(a), asNumber(b)
		}
		n := 1
		if a[0] == '\\' {
			n = 2
		}
		if !strings.HasPrefix(b, a[:n]) {
			return false
		}
		quoted = quoted != (a[0] == '"')
		a, b = a[n:], b[n:]
	}
	return a == b
}

func asNumber(text string) string {
	if rest, ok := strings.CutPrefix(text, "true"); ok {
		return "1" + rest
	}
	if rest, ok := strings.CutPrefix(text, "false"); ok {
		return "0" + rest
	}
	return text
}

// Normalized removes what is only formatting: it parses a string named arguments, and puts
// item_ids in order, each with its partner in new_item_ids.
func (c Call) Normalized() Call {
	set := func(name, value string) {
		if c.argument(name) == value {
			return
		}
		c.Arguments = slices.Clone(c.Arguments)
		c.Arguments[slices.IndexFunc(c.Arguments, func(a scan.Member) bool { return a.Name == name })].Value = value
	}
	if nested := c.argument("arguments"); strings.HasPrefix(nested, `"`) {
		s := scan.Of(scan.Of([]byte(nested)).Text())
		parsed := s.Canonical()
		if s.End(); s.Err() == nil {
			set("arguments", parsed)
		}
	}
	if items := elements(c.argument("item_ids")); len(items) > 1 {
		partners := elements(c.argument("new_item_ids"))
		if len(partners) == len(items) {
			sortPairs(items, partners)
			set("new_item_ids", "["+strings.Join(partners, ",")+"]")
		}
		slices.Sort(items)
		set("item_ids", "["+strings.Join(items, ",")+"]")
	}
	return c
}

func elements(list string) (values []string) {
	if !strings.HasPrefix(list, "[") {
		return nil
	}
	s := scan.Of([]byte(list))
	for range s.List() {
		values = append(values, string(s.Raw()))
	}
	return values
}

func sortPairs(items, partners []string) {
	pairs := make([][2]string, len(items))
	for i := range pairs {
		pairs[i] = [2]string{items[i], partners[i]}
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	for i, pair := range pairs {
		items[i], partners[i] = pair[0], pair[1]
	}
}

// A Difference is an argument on which a call and a gold action part. An absent value is "".
type Difference struct{ Name, Got, Want string }

// Differences lists the compared arguments that are not equal.
func (g Gold) Differences(c Call) (differences []Difference) {
	add := func(name string) {
		d := Difference{name, c.argument(name), g.argument(name)}
		if equal(d.Got, d.Want) {
			return
		}
		if name == "arguments" {
			if inner := d.inside(); len(inner) > 0 {
				differences = append(differences, inner...)
				return
			}
		}
		differences = append(differences, d)
	}
	for _, name := range g.Compare {
		add(name)
	}
	if g.Compare == nil {
		for _, a := range c.Arguments {
			add(a.Name)
		}
	}
	return differences
}

// inside compares two JSON objects that are held in strings, field by field. It finds nothing
// when they differ only in formatting, or when one is not an object.
func (d Difference) inside() (differences []Difference) {
	var sides [2]Call
	for i, value := range []string{d.Got, d.Want} {
		parsed := Call{Arguments: []scan.Member{{Name: d.Name, Value: value}}}.Normalized()
		object := parsed.argument(d.Name)
		if !strings.HasPrefix(object, "{") {
			return nil
		}
		sides[i].Arguments = scan.Of([]byte(object)).Members()
	}
	var names []string
	for _, a := range slices.Concat(sides[0].Arguments, sides[1].Arguments) {
		names = append(names, a.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if got, want := sides[0].argument(name), sides[1].argument(name); !equal(got, want) {
			differences = append(differences, Difference{d.Name + "." + name, got, want})
		}
	}
	return differences
}
