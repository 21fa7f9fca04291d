package prompts

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

// templates puts in words what the blocks are built from. Without the settings, a frozen file's
// diff would show a new scorer or temperature only as new hashes.
func (s *study) templates() []harness.Template {
	var all []harness.Template
	add := func(name, text string) {
		if text != "" {
			all = append(all, harness.Template{Name: name, Text: text})
		}
	}
	for _, c := range s.conditions {
		for _, m := range c.messages {
			add(c.name+" "+m.name, m.text)
		}
		body := jsontext.Value(c.params.ExtraBody).Clone()
		_ = body.Canonicalize() // the harness reports a bad one
		var settings lines
		settings.add(c.role != evidence.RoleSubject, "role", c.role)
		settings.add(c.params.Temperature != nil, "temperature", c.params.Temperature)
		settings.add(c.params.MaxTokens != 0, "max_tokens", c.params.MaxTokens)
		settings.add(len(body) > len("{}"), "extra_body", body)
		add(c.name+" settings", strings.Join(settings, "\n"))
	}
	var settings lines
	settings.add(true, "score", s.score.Kind)
	settings.add(s.score.Name != "", "scorer", s.score.Name)
	settings.add(s.score.IgnoreCase, "ignore_case", true)
	settings.add(s.score.Pattern != "", "pattern", s.score.Pattern)
	settings.add(s.score.Tolerance != 0, "tolerance", s.score.Tolerance)
	settings.add(s.score.Field != "", "field", s.score.Field)
	settings.add(s.repeats > 1, "repeats", s.repeats)
	settings.add(len(s.factors) > 0, "factors", strings.Join(s.factors, ", "))
	add("settings", strings.Join(settings, "\n"))
	return all
}

type lines []string

func (l *lines) add(set bool, name string, value any) {
	if set {
		*l = append(*l, fmt.Sprintf("%s: %v", name, value))
	}
}
