package main

import (
	"cmp"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
	"github.com/labspec/labspec/tools/internal/console"
)

// A setting is one that a printed command spells out. Its name is the subject's flag, such as base-url.
type setting struct{ role, name, value string }

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

func (s setting) variable() string {
	return "LABSPEC_" + notInVariable.ReplaceAllString(strings.ToUpper(s.fullName()), "_")
}

func (s setting) fullName() string {
	if s.role == evidence.RoleSubject {
		return s.name
	}
	return s.role + "-" + s.name
}

func (s setting) isPlace() bool {
	return s.name == "api" || s.name == "base-url" || s.name == "command"
}

func hasFlags(role string) bool { return role == evidence.RoleSubject || role == evidence.RoleJudge }

// commandLine adds the settings to labspec's arguments, or for a role without flags, sets its variables before them.
func commandLine(arguments []string, settings []setting) string {
	var variables []string
	for _, s := range settings {
		switch {
		case !hasFlags(s.role):
			variables = append(variables, s.variable()+"="+text.ShellWord(s.value))
		case s.name == "stream":
			arguments = append(arguments, "--"+s.fullName())
		case strings.HasPrefix(s.value, "-"): // it would be taken for a flag
			arguments = append(arguments, "--"+s.fullName()+"="+text.ShellWord(s.value))
		default:
			arguments = append(arguments, "--"+s.fullName(), text.ShellWord(s.value))
		}
	}
	return strings.Join(slices.Concat(variables, []string{program()}, arguments), " ")
}

// targetSettings starts with the subject's. A role without flags has only its model, and what sets it apart.
func targetSettings(targets map[string]harness.Target) []setting {
	subjects := settingsOf(evidence.RoleSubject, targets[evidence.RoleSubject])
	all := slices.Clone(subjects)
	for _, role := range slices.Sorted(maps.Keys(targets)) {
		for _, s := range settingsOf(role, targets[role]) {
			inherited := s.name != "model" && slices.Contains(subjects, setting{evidence.RoleSubject, s.name, s.value})
			if role == evidence.RoleJudge || role != evidence.RoleSubject && !inherited {
				all = append(all, s)
			}
		}
	}
	return all
}

// settingsOf has none for a simulated model.
func settingsOf(role string, target harness.Target) []setting {
	place := setting{role, "base-url", target.BaseURL}
	if len(target.Command) > 0 {
		list, _ := json.Marshal(target.Command) // it was read from JSON
		place = setting{role, "command", string(list)}
	}
	if place.value == "" {
		return nil
	}
	settings := []setting{
		{role, "api", string(target.API)},
		place,
		{role, "model", target.Model},
		{role, "token-field", target.TokenField},
		{role, "key-header", target.KeyHeader},
	}
	if target.Stream {
		settings = append(settings, setting{role, "stream", "1"})
	}
	return slices.DeleteFunc(settings, func(s setting) bool { return s.value == "" })
}

// changedTargets changes every role that has the target at fault, since each would meet the same refusal.
func changedTargets(targets map[string]harness.Target, change harness.Rerun) map[string]harness.Target {
	changed := maps.Clone(targets)
	for role, atFault := range targets {
		mended := atFault
		switch change.Variable {
		case setting{role: role, name: "token-field"}.variable():
			mended.TokenField = change.Value
		case setting{role: role, name: "api"}.variable():
			mended.API, mended.TokenField = evidence.API(change.Value), ""
		default:
			continue
		}
		for other, target := range targets {
			if target.API == atFault.API && target.BaseURL == atFault.BaseURL && target.Model == atFault.Model {
				changed[other] = mended
			}
		}
	}
	return changed
}

// deviationSettings are the run's deviations, the change, and any setting that a variable of this shell might alter.
func deviationSettings(setup evidence.Setup, change harness.Rerun) (settings []setting) {
	d, p := setup.Deviations, setup.Protocol()
	concurrency := "auto"
	if p.Concurrency > 0 {
		concurrency = strconv.Itoa(p.Concurrency)
	}
	maxTokens := cmp.Or(p.MaxTokens, setup.OutputLimits[evidence.RoleSubject])
	for _, stored := range []struct {
		name, value string
		deviates    bool
	}{
		{"pause", p.Pause.String(), d.Pause != nil},
		{"concurrency", concurrency, d.Concurrency != 0},
		{"temperature", p.Temperature.String(), d.Temperature != nil},
		{"max-tokens", strconv.Itoa(maxTokens), d.MaxTokens != 0},
		{"timeout", p.Timeout.String(), d.Timeout != 0},
	} {
		s := setting{evidence.RoleSubject, stored.name, stored.value}
		changes := s.variable() == change.Variable
		if changes {
			s.value = change.Value
		}
		if changes || stored.deviates || os.Getenv(s.variable()) != "" {
			settings = append(settings, s)
		}
	}
	return settings
}

// withoutDefaults leaves out each setting that nobody gave, and without which every role has the same target.
func withoutDefaults(settings []setting, setup evidence.Setup, typed console.Variables) []setting {
	want, err := targetsUnder(settings, setup)
	if err != nil {
		return settings
	}
	for _, s := range slices.Backward(slices.Clone(settings)) {
		fewer := slices.DeleteFunc(slices.Clone(settings), func(other setting) bool { return other == s })
		got, err := targetsUnder(fewer, setup)
		if typed.Getenv(s.variable()) == "" && err == nil && reflect.DeepEqual(got, want) {
			settings = fewer
		}
	}
	return settings
}

func targetsUnder(settings []setting, setup evidence.Setup) (map[string]harness.Target, error) {
	variables := console.Variables{}
	for _, s := range settings {
		variables[s.variable()] = s.value
	}
	transports, targets := keylessTransports(variables), map[string]harness.Target{}
	for role := range setup.Targets {
		isHelper := role == evidence.RoleJudge || role == evidence.RoleUser
		t, err := transports(harness.Role{Name: role, Compared: !isHelper, Models: setup.Models})
		if err != nil {
			return nil, err
		}
		targets[role] = t.Target()
	}
	return targets, nil
}

// keylessTransports are only asked for their targets, and so need no real key.
func keylessTransports(flags console.Variables) harness.Transports {
	return transport.FromEnv(func(variable string) string {
		if strings.HasPrefix(variable, "LABSPEC_") && strings.HasSuffix(variable, "API_KEY") {
			return "no-key-since-a-plan-sends-nothing"
		}
		return flags.Getenv(variable)
	})
}
