package main

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/internal/console"
)

// A sequel words the commands that take up the run in dir, for the shell that started this one.
type sequel struct {
	dir    string
	getenv func(string) string
	// source is where the design came from, or else the run's own folder.
	source sourceArgs
	// moved are the new places of the runs that it reuses.
	moved []string
}

// advice says how to fill a run's gaps. It is empty if it has none that a request could fill.
func (s sequel) advice(summary harness.Summary) string {
	if summary.Stop.Finished() && summary.Gaps == 0 {
		return ""
	}
	var left harness.Remainder
	folder, err := evidence.Open(s.dir)
	if err == nil {
		left, err = harness.RemainderOf(folder)
	}
	if err != nil { // a resume says what is wrong
		return "To go on: " + program() + " resume " + pathWord(s.dir)
	}
	resume, complete := s.resumeCommand(folder), s.reuseCommand(folder)
	switch {
	case summary.Stop.Finished() && (left.Lost == 0 || isReplay(folder)):
		return ""
	case summary.Stop.Finished():
		return fmt.Sprintf("%s got no response, which leaves %s incomplete.\nTo complete it: %s", text.Count(left.Lost, "job"), text.Count(left.LostBlocks, "block"), complete)
	case folder.Setup.Shards > 0:
		return "A merged run cannot be resumed. Resume the shards that did not complete and merge again, or send the rest from here.\nTo complete it: " + complete
	case summary.Stop == evidence.StopBudget:
		return fmt.Sprintf("The budget is spent, so this would send nothing: %s\n%s\nTo complete it: %s", resume, s.higherLimit(folder, summary), complete)
	case left.Lost == 0 || isReplay(folder):
		return "To go on: " + resume
	case left.Open > 0 && left.Wasted == left.Open:
		return fmt.Sprintf("A resume would pay for %s and complete no block, so a new run takes this one's replies and sends the rest.\nTo go on: %s\nNot advised: %s",
			text.Count(left.Open, "job"), complete, resume)
	}
	return fmt.Sprintf("To complete it: %s\nA resume stays in this folder, but %s.\nTo go on: %s", complete, losses(left), resume)
}

func losses(left harness.Remainder) string {
	return fmt.Sprintf("leaves %s without a response, and so %s incomplete", text.Count(left.Lost, "job"), text.Count(left.LostBlocks, "block"))
}

// warnOfWaste speaks only if a resume is about to pay for blocks that cannot count.
func (s sequel) warnOfWaste(stderr io.Writer, folder *evidence.Folder) {
	left, err := harness.RemainderOf(folder)
	if err != nil || left.Wasted == 0 {
		return
	}
	fmt.Fprintf(stderr, "labspec: warning: this resume pays for %s in blocks that can no longer count: it %s.\nTo complete them, press Ctrl-C and run: %s\n",
		text.Count(left.Wasted, "job"), losses(left), text.Lines(s.reuseCommand(folder)))
}

func (s sequel) higherLimit(folder *evidence.Folder, summary harness.Summary) string {
	p := folder.Setup.Design.Protocol
	var limits []string
	if p.MaxCost > 0 {
		limits = append(limits, fmt.Sprintf("max_cost ($%g)", p.MaxCost))
	}
	if p.TokenBudget > 0 {
		limits = append(limits, fmt.Sprintf("token_budget (%d)", p.TokenBudget))
	}
	if len(limits) == 0 || summary.Attempts >= folder.Setup.Protocol().Budget {
		limits = append(limits, fmt.Sprintf("budget (%d)", p.Budget))
	}
	where := "the design's config, and name that config in the command"
	if s.source.Config != "" {
		where = string(s.source.Config)
	}
	advice := fmt.Sprintf("A new run may spend as much again. If that is too little for the %d of %d jobs without a response, first raise %s in %s.",
		summary.Gaps, summary.Planned, strings.Join(limits, " or "), where)
	if segments, _ := folder.Segments(); len(segments) == 1 && summary.Attempts == 0 && summary.Cause != "" {
		advice = fmt.Sprintf("Not one request fits, so first raise max_cost or lower max_tokens in %s.", where)
	}
	if folder.Manifest.Frozen {
		advice += " The design is frozen, so raise its version too, and freeze it again."
	}
	return advice
}

func isReplay(folder *evidence.Folder) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(folder.Setup.Targets)), func(t harness.Target) bool { return t.API == evidence.APIReplay })
}

func (s sequel) resumeCommand(folder *evidence.Folder) string {
	return strings.Join(slices.Concat([]string{program(), "resume", pathWord(s.dir)}, reuseWords(s.moved), s.endpointWords(folder, false)), " ")
}

func (s sequel) reuseCommand(folder *evidence.Folder) string {
	words := append(roleVariables(folder.Setup.Targets), program(), "run", pathWord(s.source.Source))
	if s.source.Config != "" {
		words = append(words, "--config", pathWord(string(s.source.Config)))
	}
	words = slices.Concat(words, reuseWords(append([]string{s.dir}, s.moved...)), []string{"--out", pathWord(folderBeside(s.dir))})
	if shard := folder.Setup.Shard; shard.Of > 0 {
		words = append(words, "--shard", shard.String())
	}
	if weakness, simulated := weaknessOf(folder); simulated {
		if words = append(words, "--fake"); weakness != "none" {
			words = append(words, "--weakness", weakness)
		}
	}
	return strings.Join(slices.Concat(words, s.endpointWords(folder, true), s.deviationWords(folder.Setup)), " ")
}

func reuseWords(dirs []string) (words []string) {
	for _, dir := range dirs {
		words = append(words, "--reuse", pathWord(dir))
	}
	return words
}

var sequelSuffix = regexp.MustCompile(`-more\d*$`)

// folderBeside returns a name that is free: first-more, first-more2 and so on.
func folderBeside(dir string) string {
	if dir = filepath.Clean(dir); strings.Trim(filepath.Base(dir), ".") == "" {
		dir, _ = filepath.Abs(dir)
	}
	stem := sequelSuffix.ReplaceAllString(dir, "") + "-more"
	name := stem
	for n := 2; console.Exists(name); n++ {
		name = stem + strconv.Itoa(n)
	}
	return name
}

// endpointWords spell out the address or command, which is never taken from a folder. A new run needs every
// other setting too, and a resume only those that a variable of this shell would contradict.
func (s sequel) endpointWords(folder *evidence.Folder, newRun bool) (words []string) {
	for _, role := range []struct{ name, flag, variable string }{
		{evidence.RoleSubject, "--", "LABSPEC_"}, {evidence.RoleJudge, "--judge-", "LABSPEC_JUDGE_"},
	} {
		target := folder.Setup.Targets[role.name]
		switch {
		case target.BaseURL != "":
			words = append(words, role.flag+"api", text.ShellWord(string(target.API)), role.flag+"base-url", text.ShellWord(target.BaseURL))
		case len(target.Command) > 0:
			list, _ := json.Marshal(target.Command) // it was read from JSON
			words = append(words, role.flag+"api", "command", role.flag+"command", text.ShellWord(string(list)))
		default:
			continue
		}
		for _, detail := range []struct{ flag, variable, stored string }{
			{"model", "MODEL", target.Model}, {"token-field", "TOKEN_FIELD", target.TokenField}, {"key-header", "KEY_HEADER", target.KeyHeader},
		} {
			if set := s.getenv(role.variable + detail.variable); detail.stored != "" && (newRun || set != "" && set != detail.stored) {
				words = append(words, role.flag+detail.flag, text.ShellWord(detail.stored))
			}
		}
		if newRun && target.Stream {
			words = append(words, role.flag+"stream")
		}
	}
	return words
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

// roleVariables spell out what sets apart from the subject a role that has no flags.
func roleVariables(targets map[string]harness.Target) (words []string) {
	subject := targets[evidence.RoleSubject]
	for _, role := range slices.Sorted(maps.Keys(targets)) {
		target, prefix := targets[role], "LABSPEC_"+notInVariable.ReplaceAllString(strings.ToUpper(role), "_")
		for _, setting := range []struct{ suffix, own, inherited string }{
			{"_API", string(target.API), string(subject.API)}, {"_BASE_URL", target.BaseURL, subject.BaseURL}, {"_MODEL", target.Model, subject.Model},
		} {
			if role != evidence.RoleJudge && setting.own != "" && setting.own != setting.inherited {
				words = append(words, prefix+setting.suffix+"="+text.ShellWord(setting.own))
			}
		}
	}
	return words
}

// deviationWords spell out the run's deviations, and any setting that a variable of this shell might change.
func (s sequel) deviationWords(setup evidence.Setup) (words []string) {
	d, p := setup.Deviations, setup.Protocol()
	for _, setting := range []struct {
		flag, variable, value string
		deviates              bool
	}{
		{"--pause", "LABSPEC_PAUSE", p.Pause.String(), d.Pause != nil},
		{"--concurrency", "LABSPEC_CONCURRENCY", strconv.Itoa(p.Concurrency), d.Concurrency != 0},
		{"--temperature", "LABSPEC_TEMPERATURE", p.Temperature.String(), d.Temperature != nil},
		{"--max-tokens", "LABSPEC_MAX_TOKENS", strconv.Itoa(p.MaxTokens), d.MaxTokens != 0},
		{"--timeout", "LABSPEC_TIMEOUT", p.Timeout.String(), d.Timeout != 0},
	} {
		if setting.deviates || s.getenv(setting.variable) != "" {
			words = append(words, setting.flag, text.ShellWord(setting.value))
		}
	}
	return words
}
