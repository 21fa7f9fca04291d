package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/wording"
	"github.com/labspec/labspec/evidence/recording"
	"github.com/labspec/labspec/evidence/text"
)

func indexOf(dir string) string { return filepath.Join(dir, "index.html") }

// noSandbox heads a report, since it bears on whether a program could cheat.
const noSandbox = "Programs and command scores run without a sandbox (sandbox: none), " +
	"so they can read the experiment's files and reach the network."

// opening has what comes before a report's sections.
func opening(r *analysis.Result) *Document {
	d := &Document{Title: titleOf(r), Conclusion: r.Conclusion, Commands: r.Commands, Folder: folderName(r.Audit.Dir)}
	d.warn(r.Warnings)
	if r.Confinement.Sandbox.None {
		d.Notices = append(d.Notices, noSandbox)
	}
	return d
}

func titleOf(r *analysis.Result) string {
	title := fmt.Sprintf("%s v%d: ", r.Experiment, r.Version)
	switch {
	case r.Kind == evidence.KindAnalysis:
		return r.Experiment + ": an analysis that passes its audit"
	case r.Kind == evidence.KindPrepared:
		return title + "prepared, not run"
	case r.Kind != evidence.KindRecorded:
		title += fmt.Sprintf("%s run on %s", r.Kind, modelsOf(r.Provenance))
	case len(r.Models) > 0:
		title += "recorded replies, judged by " + modelsOf(r.Provenance)
	default:
		title += "recorded replies"
	}
	if r.Holdout != nil {
		title += ", split " + string(r.Holdout.Split)
	}
	return title
}

// runDocument has the answer, then what it rests on, then the cost, and the accounting last.
func runDocument(run *audit.Run, r *analysis.Result, mostRows int) *Document {
	d := opening(r)
	if r.Kind == evidence.KindAnalysis {
		d.Conclusion = "This folder holds a finished analysis, not a run. For its tables and figures, open " +
			indexOf(r.Audit.Dir)
		return d
	}
	d.Footer = []string{"Design hash " + r.Audit.DesignHash, "Plan hash " + r.Audit.PlanHash}
	for _, seal := range r.Audit.Seals {
		d.Footer = append(d.Footer, "Seal "+seal)
	}
	if r.Kind == evidence.KindPrepared {
		next := "To send it: labspec run " + text.ShellWord(r.Audit.Dir) + " --out NEW-FOLDER"
		d.Sections = []Section{{Heading: "Next", Lead: []string{next}}}
		return d
	}
	var results []Section
	if run.Setup.IsRecording() {
		d.Title = "A test's recording of " + modelsOf(r.Provenance)
		d.Conclusion = recordingInWords(r)
	} else {
		results = resultSections(r, run.Setup.Design, mostRows)
	}
	d.Sections = fitted(mostRows, append(results, gapList(r), runSpending(r))...)
	d.Accounting = []Section{accounting(r), usage(r)}
	return d
}

func recordingInWords(r *analysis.Result) string {
	return "This recording holds " + text.Count(r.Audit.Attempts+r.Audit.Reused, "call") + ", which go test replays " +
		"in place of the model. It scores nothing: the test does that. To read the calls, open its " +
		recording.TranscriptFile + "."
}

func resultSections(r *analysis.Result, design evidence.Design, mostRows int) []Section {
	return slices.Concat(
		[]Section{choiceSection(r)},
		judgedSections(r.Judged),
		outcomeSections(r, mostRows),
		rankingSections(r),
		[]Section{meansSection(r), plannedSection(r), otherContrasts(r), deliverySection(r)},
		itemSections(r),
		repeatSections(r, mostRows),
		confusionSections(r, mostRows),
		labelSections(r.Labels, r.Alpha),
		[]Section{episodeSection(r.Episodes), lookSection(r, design), typicalIntervals(r), exploratorySection(r)},
	)
}

// modelsOf gives, for example, "small", "small (subject and judge)" or "small (subject), large (judge)".
func modelsOf(p findings.Provenance) string {
	subjectFirst := func(role string) string { return strings.TrimPrefix(role, evidence.RoleSubject) }
	roles := slices.SortedFunc(maps.Keys(p.Models), func(a, b string) int {
		return cmp.Compare(subjectFirst(a), subjectFirst(b))
	})
	if len(roles) == 1 {
		return p.Models[roles[0]]
	}
	var models []string
	for _, own := range grouped(roles, func(role string) string { return p.Models[role] }) {
		models = append(models, fmt.Sprintf("%s (%s)", p.Models[own[0]], wording.Listed(own)))
	}
	return strings.Join(models, ", ")
}

// grouped gathers the items that share a key, in order of the keys' first use.
func grouped[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := places[k]; !seen {
			places[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}

// gapList has a line for each gap that costs every score. One that costs only some names them, and shares its line
// with the other blocks that it befell, since a judge tends to fail in one way.
func gapList(r *analysis.Result) Section {
	type loss struct{ block, message, scores string }
	var all, partial []loss
	for _, s := range r.Scores {
		for _, gap := range s.Gaps {
			// The excluded scenarios explain a pair's gaps, and the table of scores those that are no failure.
			if s.Table.Pair == nil && gap.Cause != marks.NoValue {
				all = append(all, loss{gap.Block, gap.Message, s.Name})
			}
		}
	}
	var list []string
	for _, losses := range grouped(all, func(l loss) loss { return loss{block: l.block, message: l.message} }) {
		cause := losses[0]
		if len(losses) >= len(r.Scores) {
			list = append(list, "Trial "+cause.block+": "+cause.message)
			continue
		}
		cause.scores = wording.Listed(marks.Map(losses, func(l loss) string { return l.scores }))
		partial = append(partial, cause)
	}
	for _, losses := range grouped(partial, func(l loss) loss { return loss{"", l.message, l.scores} }) {
		blocks := marks.Map(losses, func(l loss) string { return l.block })
		list = append(list, fmt.Sprintf("No %s in %s (%s): %s",
			losses[0].scores, text.Count(len(blocks), "trial"), wording.Listed(blocks), losses[0].message))
	}
	return Section{Heading: "What is missing", List: list}
}

// endings are those of an episode, with the scored ones first.
var endings = []string{
	"finished", "max_calls", "overflow", "malformed_call", "timeout", "crashed",
	"failed", "diverged", "interrupted", "unfinished", "not_run", "dropped",
}

func episodeSection(episodes []findings.Episodes) Section {
	t := NewTable(1, 1, "condition", "scored", "calls", "tokens in", "tokens out", "endings")
	for _, e := range episodes {
		var counts []string
		for _, ending := range endings {
			if n := e.Endings[ending]; n > 0 {
				counts = append(counts, fmt.Sprint(n, " ", ending))
			}
		}
		t.Add(e.Condition, strconv.Itoa(e.Scored), figure("%.1f", e.Calls),
			whole(e.InputTokens), whole(e.OutputTokens), strings.Join(counts, ", "))
	}
	return Section{Heading: "Episodes", Table: t, Notes: []string{
		"An episode is scored if it ends as finished, max_calls, overflow, malformed_call or timeout. " +
			"Calls and tokens are the means of those.",
	}}
}

func deliverySection(r *analysis.Result) Section {
	t := NewTable(2, 0, "condition", "installed", "trials", "name", "description", "body", "own text")
	for _, a := range r.Arrivals {
		t.Add(a.Condition, a.Path, strconv.Itoa(a.Jobs),
			percent(a.Name), percent(a.Description), percent(a.Body), percent(a.Own))
	}
	return Section{Heading: "What reached the model", Table: t, Notes: []string{
		"Each share is of the scored trials. A skill's body arrives when it is opened, and a trial that leaves it " +
			"shut still counts. Own text is what no other condition has.",
	}}
}
