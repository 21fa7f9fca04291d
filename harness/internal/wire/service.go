package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/reasoning"
	"github.com/labspec/labspec/harness/internal/secret"
)

var servicePlaceholder = regexp.MustCompile(`\{\{ *([^{}"]*?) *\}\}`)

// A ServiceInput fills the placeholders of a service's templates.
type ServiceInput struct {
	Prompt, System string
	Messages       []evidence.Message
}

// HasPlaceholder reports whether a service's address or body has that one, such as system.
func HasPlaceholder(s evidence.Service, name string) bool {
	return slices.Contains(placeholdersIn(s.URL+"\n"+string(s.Body)), name)
}

func placeholdersIn(text string) (names []string) {
	for _, match := range servicePlaceholder.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// fill puts each value in once, so that a value is never read as a template.
func (in ServiceInput) fill(template string, escape func(string) string) (_ string, err error) {
	filled := servicePlaceholder.ReplaceAllStringFunc(template, func(placeholder string) string {
		name := placeholdersIn(placeholder)[0]
		value, found := map[string]string{"prompt": in.Prompt, "system": in.System}[name]
		if path, inPrompt := strings.CutPrefix(name, "prompt."); inPrompt {
			value, found = evidence.Member([]byte(in.Prompt), path)
		} else if name == "messages" {
			value, found = string(in.chat().json()), true
		}
		if !found {
			err = fmt.Errorf("the service takes {{%s}}, and the prompt is no JSON object with that member", name)
		}
		return escape(value)
	})
	return filled, err
}

func (in ServiceInput) chat() node {
	var messages []node
	for _, m := range in.Messages {
		messages = append(messages, object("role", m.Role).with("content", m.Content))
	}
	return nodeOf(messages)
}

// ServiceAddress escapes each value, so that it stays within its step of the path or its parameter.
func ServiceAddress(s evidence.Service, in ServiceInput) (*url.URL, error) {
	address, err := in.fill(s.URL, func(value string) string {
		return strings.NewReplacer("+", "%20", ".", "%2E").Replace(url.QueryEscape(value))
	})
	if err != nil {
		return nil, err
	}
	// One bare character in the template's path would have net/url spell it anew, with a value's slashes bare.
	site := serviceSite.FindString(address)
	return url.Parse(site + notInAddress.ReplaceAllStringFunc(address[len(site):], url.PathEscape))
}

var (
	serviceSite  = regexp.MustCompile(`^[^/]*//[^/?#]*`)
	notInAddress = regexp.MustCompile(`[^\w.~!$&'()*+,;=:@/?#%[\]-]`)
)

// ServiceBody fills the texts of the body, and sets the members of extra in it. A text that is {{messages}} and no more
// becomes a list.
func ServiceBody(s evidence.Service, in ServiceInput, extra []byte) ([]byte, error) {
	if s.Body == nil && extra == nil {
		return nil, nil
	}
	var unfilled error
	body := parsed(s.Body).withTexts(func(template string) node {
		isPlaceholder := servicePlaceholder.FindString(template) == template
		if isPlaceholder && slices.Contains(placeholdersIn(template), "messages") {
			return in.chat()
		}
		text, err := in.fill(template, func(value string) string { return value })
		unfilled = cmp.Or(unfilled, err)
		return nodeOf(text)
	})
	if unfilled != nil || extra == nil {
		return body.json(), unfilled
	}
	members := parsed(extra)
	if body.kind != '{' || members.kind != '{' {
		return nil, errors.New("extra_body needs a service whose body is a JSON object")
	}
	for _, member := range members.members() {
		body = body.with(member.name, member)
	}
	joined := body.sorted().json()
	err := joined.Format() // extra may escape what needs no escape
	return joined, err
}

// withTexts replaces each text in a value, but for the names of members.
func (n node) withTexts(replace func(string) node) node {
	if n.kind == '"' {
		return replace(n.String())
	}
	return n.mapped(func(child node) node { return child.withTexts(replace) })
}

// ReadService classifies a service's response. Nothing in the result holds a key, or a model's tagged reasoning.
func ReadService(s evidence.Service, response Response, keys secret.Keys) evidence.Reply {
	body := jsontext.Value(bytes.TrimSpace(bytes.TrimPrefix(response.Body, []byte("\uFEFF"))))
	if response.Status/100 != 2 {
		return readHTTPError(response, body, keys)
	}
	reply := Receipt(response)
	clean := func(text string) string {
		if answer, dropped := reasoning.Drop(text); dropped {
			text, reply.Reasoning = answer, true
		}
		return keys.Redact(text)
	}
	var err error
	if body.IsValid(jsontext.AllowInvalidUTF8(true)) {
		extra := parsed(body).withTexts(func(text string) node { return nodeOf(clean(text)) }).json()
		if extra = jsontext.Value(keys.Redact(string(extra))); extra.IsValid() { // a name or a number may be a key too
			reply.Extra = []byte(extra)
		}
	}
	switch {
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && bytes.HasPrefix(body, []byte("<")):
		err = ErrWebPage
	case isEventStream(body):
		err = errors.New("the reply is an event stream; have the body ask for a whole reply")
	case s.Answer == "" && reply.Extra == nil:
		reply.Text = clean(string(body))
	case s.Answer == "":
		reply.Text, _ = evidence.Member([]byte("["+string(reply.Extra)+"]"), "0")
	case reply.Extra == nil:
		err = fmt.Errorf("the reply is not JSON, so it has no member %s; for plain text, leave out answer", s.Answer)
	default:
		reply.Text, err = answerIn(reply.Extra, s.Answer)
	}
	if err == nil {
		reply.Class, reply.Finish = evidence.ClassResponse, evidence.FinishStop
		return reply
	}
	reply.Class, reply.Error, reply.Extra = evidence.ClassProtocolError, keys.Line(err.Error()), nil
	return settle(reply, innerFault(&reply, completion{}, body, keys), response.Header)
}

// answerIn takes null for an empty answer, which is a wrong one. A member that is not there is a failure.
func answerIn(reply []byte, path string) (string, error) {
	if answer, found := evidence.Member(reply, path); found {
		return answer, nil
	}
	steps := strings.Split(path, ".")
	for last := len(steps) - 1; ; last-- {
		inList := strings.Join(append([]string{"0"}, steps[:last]...), ".") // so that the whole reply has a path too
		holder, _ := evidence.Member([]byte("["+string(reply)+"]"), inList)
		var members map[string]jsontext.Value
		isObject := json.Unmarshal([]byte(holder), &members) == nil
		if last == len(steps)-1 && members[steps[last]].Kind() == 'n' {
			return "", nil
		}
		if isObject || last == 0 {
			names := secret.Head(strings.Join(slices.Sorted(maps.Keys(members)), ", "), maxMessage)
			return "", fmt.Errorf("the reply has no member %s: in place of %s it has %s; correct the service's answer",
				path, steps[last], cmp.Or(names, "nothing"))
		}
	}
}

// ServiceMethod is POST with a body, and GET without, unless the service names another.
func ServiceMethod(s evidence.Service) string {
	if s.Body == nil {
		return cmp.Or(s.Method, http.MethodGet)
	}
	return cmp.Or(s.Method, http.MethodPost)
}
