// Package match says which tool calls are writes, and whether a call is a gold action.
package match

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/labspec/labspec/experiments/internal/jsonfile"
)

// A Call names a tool and holds its arguments, in order of name.
type Call struct {
	Name      string
	Arguments jsonfile.Members
	// nested holds the fields of the argument named arguments, once Normalized has parsed it.
	nested jsonfile.Members
}

// A Gold action is a call that a task expects.
type Gold struct {
	Call
	ByUser bool
	// Compare names the arguments that must be equal. Nil means those of the agent's call.
	Compare []string
	// Exact asks for the same arguments with the same text, as the scores of a labspec run do.
	Exact bool
}

// Matches is τ²-bench's own comparison, unless g is Exact.
func (g Gold) Matches(c Call) bool {
	if g.Name != c.Name {
		return false
	}
	if g.Exact {
		return slices.Equal(g.Arguments, c.Arguments)
	}
	if g.Compare != nil {
		return !slices.ContainsFunc(g.Compare, func(name string) bool { return !equal(g.Arguments.Get(name), c.Arguments.Get(name)) })
	}
	return !slices.ContainsFunc(c.Arguments, func(a jsonfile.Member) bool { return !equal(g.Arguments.Get(a.Name), a.Value) })
}

var stringOrBool = regexp.MustCompile(`"(?:\\.|[^"\\])*"|true|false`)

// equal compares values as Python does, to which true is 1 and false is 0.
func equal(a, b jsonfile.Canonical) bool {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same == min(len(a), len(b)) {
		return a == b
	}
	parting := string([]byte{min(a[same], b[same]), max(a[same], b[same])})
	return (parting == "1t" || parting == "0f") && boolsAsNumbers(a) == boolsAsNumbers(b)
}

func boolsAsNumbers(value jsonfile.Canonical) string {
	return stringOrBool.ReplaceAllStringFunc(string(value), func(token string) string {
		return cmp.Or(map[string]string{"true": "1", "false": "0"}[token], token)
	})
}

// Normalized removes what is only formatting: it parses a string named arguments, and puts
// item_ids in order, each with its partner in new_item_ids.
func (c Call) Normalized() Call {
	set := func(name string, value jsonfile.Canonical) {
		if c.Arguments.Get(name) == value {
			return
		}
		c.Arguments = slices.Clone(c.Arguments)
		c.Arguments[slices.IndexFunc(c.Arguments, func(a jsonfile.Member) bool { return a.Name == name })].Value = value
	}
	if nested := c.Arguments.Get("arguments"); strings.HasPrefix(string(nested), `"`) {
		var document string
		var parsed jsonfile.Canonical
		if jsonfile.Parse(string(nested), &document) == nil && jsonfile.Parse(document, &parsed) == nil {
			set("arguments", parsed)
			if parsed[0] == '{' {
				_ = jsonfile.Parse(document, &c.nested) // It has just been parsed.
			}
		}
	}
	if items := elements(c.Arguments.Get("item_ids")); len(items) > 1 {
		partners := elements(c.Arguments.Get("new_item_ids"))
		if len(partners) == len(items) {
			sortPairs(items, partners)
			set("new_item_ids", jsonfile.List(partners))
		}
		slices.Sort(items)
		set("item_ids", jsonfile.List(items))
	}
	return c
}

// elements returns nothing for a value that is not a list.
func elements(list jsonfile.Canonical) (values []jsonfile.Canonical) {
	if strings.HasPrefix(string(list), "[") {
		_ = jsonfile.Parse(string(list), &values) // Canonical text is sound.
	}
	return values
}

func sortPairs(items, partners []jsonfile.Canonical) {
	pairs := make([][2]jsonfile.Canonical, len(items))
	for i := range pairs {
		pairs[i] = [2]jsonfile.Canonical{items[i], partners[i]}
	}
	slices.SortFunc(pairs, func(a, b [2]jsonfile.Canonical) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	for i, pair := range pairs {
		items[i], partners[i] = pair[0], pair[1]
	}
}

// A Difference is an argument on which a call and a gold action part. An absent value is "".
type Difference struct {
	Name      string
	Got, Want jsonfile.Canonical
}

// Differences yields the compared arguments that are not equal. Between normalized calls it looks
// inside the one named arguments.
func (g Gold) Differences(c Call, yield func(Difference)) {
	equal := func(a, b jsonfile.Canonical) bool { return a == b || !g.Exact && equal(a, b) }
	compare := func(name string) {
		got, want := c.Arguments.Get(name), g.Arguments.Get(name)
		switch {
		case equal(got, want):
		case name != "arguments" || c.nested == nil || g.nested == nil:
			yield(Difference{Name: name, Got: got, Want: want})
		default:
			for _, field := range c.nested {
				if want := g.nested.Get(field.Name); !equal(field.Value, want) {
					yield(Difference{"arguments." + field.Name, field.Value, want})
				}
			}
			for _, field := range g.nested {
				if c.nested.Get(field.Name) == "" {
					yield(Difference{"arguments." + field.Name, "", field.Value})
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
	for _, a := range g.Arguments {
		if g.Exact && c.Arguments.Get(a.Name) == "" {
			compare(a.Name)
		}
	}
}
