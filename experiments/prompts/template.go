package prompts

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// A template alternates its own text with fields: literals[0], fields[0], literals[1] and so on.
type template struct {
	text     string
	literals []string
	fields   []string
}

// A name holds no brace or quote, which leaves the braces of JSON alone.
var placeholder = regexp.MustCompile(`\{\{ *"\{\{" *\}\}|\{\{([^{}"\n]*[^{}"\s][^{}"\n]*)\}\}`)

func parseTemplate(text string) template {
	t, literal, from := template{text: text}, "", 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(text, -1) {
		literal, from = literal+text[from:at[0]], at[1]
		if at[2] < 0 {
			literal += "{{"
			continue
		}
		t.literals, literal = append(t.literals, literal), ""
		t.fields = append(t.fields, input.FieldName(text[at[2]:at[3]]))
	}
	t.literals = append(t.literals, literal+text[from:])
	return t
}

// fill puts each value in once, so that a value is never read as template syntax.
func (t template) fill(value func(field string) string) string {
	parts := make([]string, 0, 2*len(t.literals))
	for i, literal := range t.literals {
		if parts = append(parts, literal); i < len(t.fields) {
			parts = append(parts, value(t.fields[i]))
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "")
}

// blankFor says that filling the template from c leaves only white space.
func (t template) blankFor(c input.Case) bool {
	return !slices.ContainsFunc(t.literals, hasText) && !anyFilled(t.fields, c)
}

func hasText(text string) bool { return strings.TrimSpace(text) != "" }

func anyFilled(fields []string, c input.Case) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return hasText(c.Fields[field]) })
}

type message struct {
	template
	role string
	// name is the message's part of the condition, and file is where it was read from, if anywhere.
	name, file string
}

type condition struct {
	name, role string
	params     harness.Params
	messages   []message
	// fields are those that any message uses.
	fields []string
}

var roleName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)

func newCondition(given Condition, files input.Dir) (condition, error) {
	c := condition{name: strings.TrimSpace(given.Name), role: strings.ToLower(cmp.Or(given.Role, evidence.RoleSubject)), params: given.Params}
	switch {
	case c.name == "":
		return c, errors.New("it has no name; give it one")
	case !roleName.MatchString(c.role):
		return c, fmt.Errorf("the role %q becomes part of variable names, as in LABSPEC_LARGE_MODEL; use letters, digits and underscores", given.Role)
	}
	if given.System != "" || given.SystemFile != "" {
		if err := c.add(files, "system", "system", given.System, given.SystemFile); err != nil {
			return c, err
		}
	}
	for i, turn := range given.Turns {
		name := fmt.Sprintf("turn %d ", i+1)
		if err := cmp.Or(c.add(files, "user", name+"user", turn.User, ""), c.add(files, "assistant", name+"assistant", turn.Assistant, "")); err != nil {
			return c, err
		}
	}
	err := c.add(files, "user", "user", given.User, given.UserFile)
	return c, err
}

func (c *condition) add(files input.Dir, role, name, text, file string) error {
	if file != "" {
		if text != "" {
			return fmt.Errorf("it has both %[1]s and %[1]s_file; keep one", name)
		}
		var err error
		if text, err = files.Text(file); err != nil {
			return err
		}
		file = files.Resolve(file)
	}
	// Editors and YAML blocks end a text with a line break that nobody chose.
	m := message{parseTemplate(strings.TrimRight(text, "\n")), role, name, file}
	if !hasText(text) {
		return fmt.Errorf(`%s is empty; write the message, such as "{{question}}"`, m.title())
	}
	c.messages = append(c.messages, m)
	for _, field := range m.fields {
		if !slices.Contains(c.fields, field) {
			c.fields = append(c.fields, field)
		}
	}
	return nil
}

func (m message) title() string {
	if m.file == "" {
		return "the " + m.name + " template"
	}
	return fmt.Sprintf("the %s template (%s)", m.name, m.file)
}

// using names the first message that uses a field.
func (c condition) using(field string) string {
	i := slices.IndexFunc(c.messages, func(m message) bool { return slices.Contains(m.fields, field) })
	return c.messages[i].title() + " of condition " + c.name
}

// render builds well-formed messages even for a case that lacks a field, so that it is the
// invariant, which knows the file and the line, that reports it.
func (c condition) render(from input.Case) []harness.Message {
	messages := make([]harness.Message, 0, len(c.messages))
	for _, m := range c.messages {
		switch {
		case !m.blankFor(from):
			messages = append(messages, harness.Message{Role: m.role, Content: m.fill(func(field string) string { return from.Fields[field] })})
		case m.role != "system":
			messages = append(messages, harness.Message{Role: m.role, Content: m.text})
		}
	}
	return messages
}
