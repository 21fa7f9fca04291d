package prompts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/template"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// A Condition is one way to ask a case. It needs Name, and User, UserFile or Messages. Its texts are
// templates: {{name}} is a field of the case, {{json name}} is that field as a JSON string, and
// {{"{{"}} is two braces.
type Condition struct {
	Name       string `json:"name"`
	System     string `json:"system"`
	SystemFile string `json:"system_file"`
	// Turns come between the system message and the user's.
	Turns []Turn `json:"turns"`
	// Messages names a field that holds chat messages, [{role, content}]. They follow Turns, except
	// that a system message at their start follows System.
	Messages string `json:"messages"`
	User     string `json:"user"`
	UserFile string `json:"user_file"`
	// Schema asks for structured output. It is a JSON Schema, or a JSON string that names its file.
	Schema json.RawMessage `json:"schema"`
	// Role selects the target, so that models can be compared: the role "large" reads
	// LABSPEC_LARGE_MODEL. The default is "subject".
	Role string `json:"role"`
	// Params override the protocol's.
	harness.Params
}

// A Turn is an earlier exchange, such as a worked example. Both sides are templates.
type Turn struct {
	User      string `json:"user"`
	Assistant string `json:"assistant"`
}

type condition struct {
	name, role string
	// index is its place in the config, before any Across.
	index    int
	params   harness.Params
	schema   json.RawMessage
	messages []message
}

type message struct {
	template.Template
	// role is roleChat for the messages of a field.
	role string
	// name is the message's part of the condition, and file is where it was read from, if anywhere.
	name, file string
	// isJSON says that the template is a JSON object with fields in it.
	isJSON bool
}

const roleChat = "chat"

var roleName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)

func parseRole(given, otherwise string) (string, error) {
	role := strings.ToLower(cmp.Or(given, otherwise))
	if !roleName.MatchString(role) {
		return "", fmt.Errorf("the role %q becomes part of variable names, as in LABSPEC_LARGE_MODEL; use letters, digits and underscores", given)
	}
	return role, nil
}

// newCondition takes a system message alone if a simulated user opens the dialogue.
func newCondition(given Condition, files input.Dir, userOpens bool) (c condition, err error) {
	c = condition{name: strings.TrimSpace(given.Name), params: given.Params}
	if c.name == "" {
		return c, errors.New("it has no name; give it one")
	}
	if c.role, err = parseRole(given.Role, evidence.RoleSubject); err != nil {
		return c, err
	}
	if given.Schema != nil {
		if c.schema, err = readSchema(given.Schema, files); err != nil {
			return c, err
		}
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
	if given.Messages != "" {
		chat := template.Parse("{{" + input.FieldName(strings.Trim(given.Messages, "{} ")) + "}}")
		if len(chat.Literals) != 2 {
			return c, fmt.Errorf("messages is %q; name a field of the cases, as in messages: input", given.Messages)
		}
		c.messages = append(c.messages, message{Template: chat, role: roleChat, name: "messages"})
	}
	if given.User == "" && given.UserFile == "" && (given.Messages != "" || userOpens && len(c.messages) > 0) {
		return c, nil
	}
	err = c.add(files, "user", "user", given.User, given.UserFile)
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
	m := message{Template: template.Parse(strings.TrimRight(text, "\n")), role: role, name: name, file: file}
	outline := jsontext.Value(strings.Join(m.Literals, "0"))
	m.isJSON = len(m.Literals) > 1 && outline.Kind() == '{' && outline.IsValid()
	if !hasText(text) {
		return fmt.Errorf(`%s is empty; write the message, such as "{{question}}"`, m.title())
	}
	c.messages = append(c.messages, m)
	return nil
}

func (m message) title() string {
	switch {
	case m.role == roleChat:
		return "the key messages"
	case m.file == "":
		return "the " + m.name + " template"
	}
	return fmt.Sprintf("the %s template (%s)", m.name, m.file)
}

// blankFor says that filling the message from c leaves only white space.
func (m message) blankFor(c input.Case) bool {
	return !slices.ContainsFunc(m.Literals, hasText) && !anyFilled(slices.Collect(m.Fields(c)), c)
}

// fields lists, once each, the fields that the condition takes from a case.
func (c condition) fields(from input.Case) (fields []string) {
	for _, m := range c.messages {
		for field := range m.Fields(from) {
			fields = appendNew(fields, field)
		}
	}
	return fields
}

// render builds well-formed messages even for a case that lacks a field, so that it is the
// invariant, which knows the file and the line, that reports it.
func (c condition) render(from input.Case) ([]harness.Message, error) {
	messages := make([]harness.Message, 0, len(c.messages))
	for _, m := range c.messages {
		switch blank := m.blankFor(from); {
		case blank && m.role == "system":
		case blank && m.role == roleChat:
			messages = append(messages, harness.Message{Role: "user", Content: m.Text})
		case blank:
			messages = append(messages, harness.Message{Role: m.role, Content: m.Text})
		case m.role == roleChat:
			chat, err := chatOf(from, slices.Collect(m.Fields(from))[0])
			if err != nil {
				return nil, err
			}
			own, theirs := leadingSystem(messages), leadingSystem(chat)
			messages = slices.Concat(messages[:own], chat[:theirs], messages[own:], chat[theirs:])
		default:
			messages = append(messages, harness.Message{Role: m.role, Content: m.Render(from)})
		}
	}
	return messages, nil
}

// chatOf leaves out a blank system message, as a template does.
func chatOf(c input.Case, field string) ([]harness.Message, error) {
	chat, err := c.Messages(field)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(chat, func(m harness.Message) bool { return m.Role != "system" && !hasText(m.Content) }); i >= 0 {
		return nil, fmt.Errorf("message %d of the field %s is empty; fill it in, or remove it", i+1, field)
	}
	return slices.DeleteFunc(chat, func(m harness.Message) bool { return !hasText(m.Content) }), nil
}

func leadingSystem(messages []harness.Message) int {
	n := 0
	for n < len(messages) && messages[n].Role == "system" {
		n++
	}
	return n
}
