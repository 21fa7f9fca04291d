package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/internal/console"
	"github.com/labspec/labspec/tools/internal/source"
)

// nextSteps words the commands that take up the run in dir, for the shell that started this one.
type nextSteps struct {
	dir string
	// typed has, by their variables, the settings that this command was given as flags.
	typed console.Variables
	// source is where the design came from, or else the run's own folder.
	source sourceArgs
	// runs is set if the run is one of those beside its config, which the next reuses unasked.
	runs runsFolder
	// moved are the new places of the runs that it reuses.
	moved []string
	// ignoreMissing passes --ignore-missing on, since what is gone stays gone.
	ignoreMissing bool
	// details asks for the whole report.
	details bool
}

// stepsAfter is for a run that is known only by its folder.
func stepsAfter(dir string) nextSteps {
	return nextSteps{dir: dir, source: sourceArgs{Source: folderAsSource(dir)}}
}

// advice says how to fill a run's gaps. It is empty if it has none that a request could fill.
func (s nextSteps) advice(summary harness.Summary) string {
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
	config := cmp.Or(string(s.source.Config), "the design's config (which the new run must then name)")
	rerun := s.rerunCommand(folder, left.Rerun(summary.Stop))
	if s.isAtHand(folder) && !s.ignoreMissing { // that command resumes it too
		return left.Advice(summary, "", rerun, config)
	}
	return left.Advice(summary, s.resumeCommand(folder), rerun, config)
}

// isAtHand reports whether the next labspec run in this shell would take the run's replies unasked.
func (s nextSteps) isAtHand(folder *evidence.Folder) bool {
	return s.runs.dir != "" && !folder.Setup.MayHaveChanged() && os.Getenv("LABSPEC_REUSE") == ""
}

// settleDoubts returns commands for the doubts that stand in the way of a run's conclusion: one that starts a new run,
// and one that shows the ambiguous replies.
func (s nextSteps) settleDoubts(folder *evidence.Folder, result *analysis.Result) (commands []string) {
	has, higherLimit := map[evidence.Doubt]bool{}, 0
	for _, doubtful := range result.Doubts() {
		has[doubtful.Doubt], higherLimit = true, max(higherLimit, doubtful.MaxTokens)
	}
	// A change to the score or to a condition's limit is made in a config, which a run's own folder does not read.
	readsConfig := s.source.Config != "" && source.Shipped(s.source.Source)
	switch {
	case higherLimit > 0:
		change := harness.Rerun{Variable: "LABSPEC_MAX_TOKENS", Value: strconv.Itoa(higherLimit)}
		commands = append(commands, s.rerunCommand(folder, change))
	case readsConfig && (has[evidence.DoubtForm] || has[evidence.DoubtCutOff]):
		commands = append(commands, s.rerunCommand(folder, harness.Rerun{Reuse: !has[evidence.DoubtCutOff]}))
	}
	if has[evidence.DoubtAmbiguous] {
		commands = append(commands, reportCommand(s.dir)+" --format html > "+pathWord(filepath.Clean(s.dir)+".html"))
	}
	return commands
}

// warnOfWaste speaks only if a resume is about to pay for blocks that cannot count.
func (s nextSteps) warnOfWaste(stderr io.Writer, folder *evidence.Folder) {
	left, err := harness.RemainderOf(folder)
	if err != nil || left.Wasted == 0 {
		return
	}
	fmt.Fprintf(stderr, "labspec: warning: this resume pays for %s that cannot be compared, "+
		"since it does not ask again for %s to the same cases.\nTo complete them, press Ctrl-C and run: %s\n",
		text.Count(left.Wasted, "answer"), text.Count(left.Lost, "missing answer"),
		text.Lines(s.rerunCommand(folder, left.Rerun(""))))
}

func (s nextSteps) resumeCommand(folder *evidence.Folder) string {
	words := append([]string{"resume", pathWord(s.dir)}, reuseWords(s.moved)...)
	if s.ignoreMissing {
		words = append(words, "--ignore-missing")
	}
	// The address or command is never taken from a folder. Any other setting is, unless this shell contradicts it.
	settings := slices.DeleteFunc(s.endpoints(folder.Setup, harness.Rerun{}), func(setting setting) bool {
		inShell := os.Getenv(setting.variable())
		return !setting.isPlace() && (inShell == "" || inShell == setting.value)
	})
	return commandLine(words, settings)
}

// rerunCommand starts a new run that has the settings of the one in folder, but for the change.
func (s nextSteps) rerunCommand(folder *evidence.Folder, change harness.Rerun) string {
	words := append([]string{"run"}, s.source.words()...)
	if folder.Setup.Design.Split == evidence.SplitTest {
		words = append(words, "--split", string(evidence.SplitTest))
	}
	if change.Reuse && !s.isAtHand(folder) {
		words = append(words, reuseWords(append([]string{s.dir}, s.moved...))...)
	}
	if s.runs.dir == "" {
		words = append(words, "--out", pathWord(folderBeside(s.dir)))
	}
	if shard := folder.Setup.Shard; shard.Of > 0 {
		words = append(words, "--shard", shard.String())
	}
	if folder.Setup.Batch {
		words = append(words, "--batch")
	}
	if change.Reuse && s.ignoreMissing {
		words = append(words, "--ignore-missing")
	}
	if weakness, simulated := weaknessOf(folder); simulated {
		words = append(words, "--fake")
		if weakness != "none" {
			words = append(words, "--weakness", weakness)
		}
	}
	settings := s.endpoints(folder.Setup, change)
	if s.runs.dir != "" {
		settings = withoutDefaults(settings, folder.Setup, s.typed)
	}
	return commandLine(words, append(settings, deviationSettings(folder.Setup, change)...))
}

// endpoints leaves out a place that a config's models may have given. On a command line it would be the user's own
// choice, and so be sent their key.
func (s nextSteps) endpoints(setup evidence.Setup, change harness.Rerun) []setting {
	return slices.DeleteFunc(targetSettings(changedTargets(setup.Targets, change)), func(setting setting) bool {
		variable := setting.variable()
		chosen := s.typed.Getenv(variable) != "" || variable == change.Variable
		return len(setup.Models) > 0 && setting.isPlace() && !chosen
	})
}

func reuseWords(dirs []string) (words []string) {
	for _, dir := range dirs {
		words = append(words, "--reuse", pathWord(dir))
	}
	return words
}

var moreSuffix = regexp.MustCompile(`-more\d*$`)

// folderBeside returns a name that is free: first-more, first-more2 and so on.
func folderBeside(dir string) string {
	dir = filepath.Clean(dir)
	if strings.Trim(filepath.Base(dir), ".") == "" {
		dir, _ = filepath.Abs(dir)
	}
	stem := moreSuffix.ReplaceAllString(dir, "") + "-more"
	name := stem
	for n := 2; console.Exists(name); n++ {
		name = stem + strconv.Itoa(n)
	}
	return name
}
