package prompts

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/extension"
	"github.com/labspec/labspec/harness"
)

// templates puts in words what the blocks are built from. Without the settings, a frozen file's
// diff would show a new scorer or temperature only as new hashes. They are part of the design hash.
func (s *study) templates() []harness.Template {
	var all []harness.Template
	add := func(name, text string) {
		if text != "" {
			all = append(all, harness.Template{Name: name, Text: text})
		}
	}
	for _, c := range s.conditions {
		for _, m := range c.messages {
			add(c.name+" "+m.name, m.Text)
		}
		var set settings
		set.add(c.role != evidence.RoleSubject, "role", c.role)
		set.addParams(c.params)
		set.add(c.schema != nil, "schema", canonicalJSON(c.schema))
		add(c.name+" settings", set.String())
	}
	for _, text := range s.episodeTexts() {
		add(text.Name, text.Text)
	}
	var set settings
	for _, scorer := range s.scorers {
		if scorer.name == loneScore {
			set = scorer.describe()
		} else {
			add("score "+scorer.name, scorer.describe().String())
		}
		if scorer.Kind == evidence.ScoreJudge {
			add("judge of "+scorer.name+", system", scorer.judgeInstructions())
			add("judge of "+scorer.name+", user", scorer.judgeTemplate())
		}
	}
	set.add(s.repeats > 1, "repeats", s.repeats)
	set.add(len(s.factors) > 0, "factors", strings.Join(s.factors, ", "))
	// The other options only say how the file is laid out, which is no part of a design.
	options := s.cases.options
	set.add(options.Limit > 0, "limit", options.Limit)
	set.add(options.Sample > 0, "sample", options.Sample)
	set.add(options.Sample > 0, "seed", options.Seed)
	set.add(options.KeepSpace, "keep_space", true)
	add("settings", set.String())
	return all
}

func (s *study) episodeTexts() []extension.Text {
	if s.episodes == nil {
		return nil
	}
	return s.episodes.Texts
}

func (s scorer) describe() (set settings) {
	set.add(true, "score", s.Kind)
	set.add(isFunction(s.Kind), "scorer", s.Name)
	return append(set, s.options()...)
}

type settings []setting

type setting struct{ key, value string }

func (s *settings) add(set bool, key string, value any) {
	if set {
		*s = append(*s, setting{key, fmt.Sprint(value)})
	}
}

func (s *settings) addParams(p harness.Params) {
	body := canonicalJSON(p.ExtraBody)
	s.add(p.Temperature != nil, "temperature", p.Temperature)
	s.add(p.MaxTokens != 0, "max_tokens", p.MaxTokens)
	s.add(len(body) > len("{}"), "extra_body", body)
}

func (s settings) String() string {
	lines := make([]string, len(s))
	for i, each := range s {
		lines[i] = each.key + ": " + each.value
	}
	return strings.Join(lines, "\n")
}

func canonicalJSON(raw json.RawMessage) string {
	value := jsontext.Value(raw).Clone()
	_ = value.Canonicalize() // the harness reports a bad one
	return string(value)
}
