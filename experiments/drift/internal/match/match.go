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
	// nested holds the fields of the argument named arguments, once Normalized has parsed it.
	nested []scan.Member
}

// A Gold action is a call that a task expects.
type Gold struct {
	Call
	ByUser bool
	// Compare names the arguments that must be equal. Nil means those of the agent's call.
	Compare []string
}

// argument returns a canonical value, or "" if the call lacks it.
func (c Call) argument(name string) string { return valueOf(c.Arguments, name) }

func valueOf(members []scan.Member, name string) string {
	for i := range members {
		if members[i].Name == name {
			return members[i].Value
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
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same == min(len(a), len(b)) || !slices.Contains([]string{"1t", "0f"}, string([]byte{min(a[same], b[same]), max(a[same], b[same])})) {
		return false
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
		var parsed string
		var fields []scan.Member
		s := scan.Of(scan.Of([]byte(nested)).Text())
		if s.Peek() == '{' {
			fields = s.Members()
			parsed = string(scan.AppendObject(make([]byte, 0, len(nested)), fields))
		} else {
			parsed = s.Canonical()
		}
		if s.End(); s.Err() == nil {
			c.nested = fields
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
type Difference struct {
	Name, Got, Want string
	// Nested says that Name is a field inside the argument named arguments.
	Nested bool
}

// Differences yields the compared arguments that are not equal. Between normalized calls it looks
// inside the one named arguments.
func (g Gold) Differences(c Call, yield func(Difference)) {
	compare := func(name string) {
		got, want := c.argument(name), g.argument(name)
		switch {
		case equal(got, want):
		case name != "arguments" || c.nested == nil || g.nested == nil:
			yield(Difference{Name: name, Got: got, Want: want})
		default:
			for _, field := range c.nested {
				if want := valueOf(g.nested, field.Name); !equal(field.Value, want) {
					yield(Difference{field.Name, field.Value, want, true})
				}
			}
			for _, field := range g.nested {
				if valueOf(c.nested, field.Name) == "" {
					yield(Difference{field.Name, "", field.Value, true})
				}
			}
		}
	}
	for _, name := range g.Compare {
		compare(name)
	}
	if g.Compare == nil {
		for _, a := range c.Arguments {
			compare(a.Name)
		}
	}
}
