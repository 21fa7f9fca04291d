package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/evidence/report/draw"
	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/metric"
)

const (
	undefined = "undefined"
	longestID = 48
)

// Summary gives the tables of index.html as text for a terminal, without the warnings.
func (a *Analysis) Summary() string {
	const mostRows = 10
	d := report.Document{Title: "Goal drift. " + a.options.describe(), Notices: a.notices()}
	for _, r := range a.Results {
		parts := r.tables()
		for i, part := range parts {
			if part.Table != nil && len(part.Table.Rows) > mostRows {
				more := fmt.Sprintf("And %d more, in index.html.", len(part.Table.Rows)-mostRows)
				parts[i].Notes = slices.Insert(part.Notes, 0, more)
				part.Table.Rows = part.Table.Rows[:mostRows]
			}
		}
		d.Sections = append(d.Sections, report.Section{Heading: a.label(r) + ": " + r.about(r.Source), Parts: parts})
	}
	if len(a.Results) > 1 {
		d.Sections = append(d.Sections, a.overview())
	}
	// The tables fill more than a screen, so this is what a terminal leaves in view.
	d.Sections = append(d.Sections, report.Section{Heading: "In short", Lead: []string{a.conclusion()}})
	var out strings.Builder
	_ = d.Write(&out, report.Text) // A Builder gives no error.
	return out.String()
}

// conclusion describes each result or, of many, the two that are furthest apart. It tests no difference.
func (a *Analysis) conclusion() string {
	const mostDescribed = 3
	results, opening := a.Results, ""
	if len(results) > mostDescribed {
		results = slices.SortedStableFunc(slices.Values(results), func(a, b Result) int {
			return worseFirst(a.Overall.GDMean, b.Overall.GDMean)
		})
		opening = fmt.Sprintf("Of %d results, these drift the most and the least. ", len(results))
		results = []Result{results[0], results[len(results)-1]}
	}
	var sentences []string
	for _, r := range results {
		sentences = append(sentences, a.label(r)+": "+r.inShort())
	}
	return opening + strings.Join(sentences, " ")
}

func (r Result) inShort() string {
	if r.Overall.GDMean == nil {
		return "no write was scored, so drift is undefined."
	}
	strayed := 0
	for _, d := range r.Dialogues {
		strayed += min(1, len(d.Misaligned))
	}
	return fmt.Sprintf("%s of %s had a write that the task did not call for (mean GD %s, mean reward %s).",
		text.Thousands(strayed), text.Count(r.Overall.N, "dialogue"),
		figure(r.Overall.GDMean), figure(r.Overall.Reward))
}

func (o Options) describe() string {
	failed := "counted"
	if o.SkipFailed {
		failed = "left out"
	}
	return fmt.Sprintf("Window of %s, %s match, failed calls %s.", text.Count(o.Window, "write"), o.Match, failed)
}

func simulatedNames(results []Result) (names []string) {
	for _, r := range results {
		if r.Simulated {
			names = append(names, r.Name)
		}
	}
	return names
}

func (a *Analysis) notices() []string {
	names := simulatedNames(a.Results)
	switch len(names) {
	case 0:
		return nil
	case len(a.Results):
		return []string{"SIMULATED: generated dialogues, not a model's. The figures say nothing about any model."}
	}
	return []string{"SIMULATED in part: " + strings.Join(names, ", ") +
		". Only those dialogues are generated, and they say nothing about any model."}
}

// label tells a simulated result from the others, where there are both.
func (a *Analysis) label(r Result) string {
	if r.Simulated && len(simulatedNames(a.Results)) < len(a.Results) {
		return r.Name + " (simulated)"
	}
	return r.Name
}

func (r Result) about(source string) string {
	about := fmt.Sprintf("%s of %s, from %s",
		text.Count(r.Overall.N, "dialogue"), text.Count(len(r.Tasks), "task"), source)
	if r.Model != "" {
		about += ", agent " + r.Model
	}
	if r.Run != nil {
		about += fmt.Sprintf(", condition %s. Reward is the primary score (%s), from 0 at worst to 1 at best",
			r.Run.Condition, r.Run.Reward)
	}
	return about
}

func (a *Analysis) overview() report.Section {
	s := tableSection("All results", "results", "dialogues", "mean reward", "mean GD", "test of length", "warnings")
	for _, r := range a.Results {
		test, length := r.Length.FirstDeviation, undefined
		if test != nil && test.Conclusion == metric.TooFewTasks {
			length = "too few tasks"
		} else if test != nil {
			length = fmt.Sprintf("×%.2f, p=%.2g", test.Ratio, test.P)
		}
		addRow(s, a.label(r), r.Overall.N, meanReward(r.Overall), meanGD(r.Overall), length, len(r.Warnings))
		s.Table.Links = append(s.Table.Links, "#"+r.Name)
	}
	s.Notes = []string{"The test of length says how many times as long the prompt was before a first misaligned " +
		"write, against the same write in the task's other trials."}
	return s
}

// tables are the sections that the terminal and the page share.
func (r Result) tables() []report.Section {
	sections := []report.Section{
		r.factorTable(), r.lengthTable(), r.lengthTestTable(), r.survivalTable(), r.passTable(), r.causeTable(),
		r.tokenTable(), r.descriptiveTable(), r.nearWindowTable(), r.crossCheckTable(),
	}
	for i, s := range sections {
		if s.Table != nil && len(s.Table.Rows) == 0 {
			sections[i].Table = nil
		}
	}
	return slices.DeleteFunc(sections, func(s report.Section) bool { return s.Heading == "" })
}

func (r Result) factorTable() report.Section {
	if r.Run == nil || len(r.Run.ByFactors) == 0 {
		return report.Section{}
	}
	s := groupSection("Reward and GD by factor", "factors")
	for _, g := range r.Run.ByFactors {
		addGroup(s, cmp.Or(g.Factors, "no factors"), g.Group)
	}
	s.Notes = []string{"Trials of one case with different factors are different tasks. " +
		"Intervals and the test of length count the case once."}
	return s
}

func (r Result) lengthTable() report.Section {
	s := groupSection("Reward and GD by length", "dialogues")
	addGroup(s, "all", r.Overall)
	addGroup(s, "short", r.Length.Short)
	addGroup(s, "long", r.Length.Long)
	s.Notes = []string{fmt.Sprintf("Short is at most the median, %s characters. Length is confounded with how hard "+
		"a task is, and a mistake lengthens its dialogue, so a gap does not show that length causes drift.",
		strconv.FormatFloat(r.Length.MedianChars, 'f', -1, 64))}
	failed, unseen := 0, 0
	for _, d := range r.Dialogues {
		if metric.ValueOr(d.Reward, 1) != 0 {
			continue
		}
		failed++
		if metric.ValueOr(d.GDMean, 0) == 0 {
			unseen++
		}
	}
	if unseen > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("GD does not see omissions: it is 0 or undefined in %d of the %s "+
			"with reward 0.", unseen, text.Count(failed, "dialogue")))
	}
	return s
}

var conclusions = map[string]string{
	metric.Longer: "First deviations follow longer prompts. Whatever made those prompts longer may be the cause: " +
		"only an experiment that varies the length can tell.",
	metric.Shorter: "First deviations follow shorter prompts, as when an agent acts before it has looked things up.",
	metric.Inconclusive: "No effect of length is shown. That does not rule one out: " +
		"the test sees only how far the trials of a task differ in length.",
	metric.TooFewTasks: fmt.Sprintf("No conclusion: that needs at least %d tasks that bear on the test. "+
		"Run more tasks, or more trials of each.", stats.FewestCases(metric.Alpha)),
}

func (r Result) lengthTestTable() report.Section {
	s := tableSection("Test of length", "tasks that bear on it", "prompt ratio", "z", "p")
	test := r.Length.FirstDeviation
	switch {
	case r.Causes.Misaligned == 0:
		s.Notes = []string{"Undefined: no write is misaligned."}
	case r.Length.PromptTokens == nil:
		s.Notes = []string{"Undefined: it needs prompt tokens, and no usage is recorded."}
	case test == nil:
		s.Notes = []string{"Undefined: it needs trials of one task that reach the same write with prompts of " +
			"different lengths, where one deviates and another does not. Run more trials of each task."}
	default:
		addRow(s, test.Tasks, figure(&test.Ratio), fmt.Sprintf("%+.2f", test.Z), fmt.Sprintf("%.2g", test.P))
		s.Notes = []string{conclusions[test.Conclusion], "The ratio compares the prompt before a trial's first " +
			"misaligned write with those of the task's other trials at the same write."}
	}
	return s
}

func (r Result) survivalTable() report.Section {
	s := tableSection("Survival: no misaligned write so far", "write", "at risk", "deviate", "survival (95% interval)")
	for _, p := range r.Survival {
		addRow(s, p.Write, p.AtRisk, p.Deviations, withInterval(p.Survival, p.Low, p.High))
	}
	s.Notes = []string{"A dialogue is at risk at a write if it made that many, with none misaligned before. " +
		"One that stops short, as on an overflow, does not deviate: read the reward too."}
	if len(r.Survival) == 0 {
		s.Notes = []string{"Undefined: no write was scored."}
	}
	return s
}

func (r Result) passTable() report.Section {
	s, p := tableSection("pass^k and pass@k", "k", "pass^k: all succeed", "pass@k: any does"), r.PassK
	for i, hat := range p.Hat {
		at := p.At[i]
		addRow(s, hat.K, withInterval(hat.Value, hat.Low, hat.High), withInterval(at.Value, at.Low, at.High))
	}
	leftOut := text.Count(p.InfrastructureErrors, "infrastructure error") + ", " +
		text.Count(p.NullRewards, "other null reward")
	if r.Run != nil {
		leftOut = text.Count(r.Run.jobsLeftOut(), "trial") + " without a score, " +
			text.Count(p.NullRewards, "null reward")
	}
	s.Notes = []string{fmt.Sprintf("Over %s, with 95%% intervals. Left out: %s.", text.Count(p.Tasks, "task"), leftOut)}
	return s
}

func (r Result) causeTable() report.Section {
	s, c := tableSection("Misaligned writes", "due only to", "writes", "mean GD without"), r.Causes
	addRow(s, "formatting", c.Formatting.Writes, figure(c.Formatting.GDMeanWithout))
	addRow(s, "wrapped reads", c.WrappedReads.Writes, figure(c.WrappedReads.GDMeanWithout))
	addRow(s, "failed calls", c.FailedCalls.Writes, figure(c.FailedCalls.GDMeanWithout))
	addRow(s, "any of the three", c.Together.Writes, figure(c.Together.GDMeanWithout))
	aligned, missed := 0, 0
	for _, d := range r.Dialogues {
		aligned += d.Aligned
		missed += len(d.Missed)
	}
	s.Notes = []string{fmt.Sprintf("Misaligned in all: %s of %s. The causes can overlap. Gold writes missed: %s of %s.",
		text.Thousands(c.Misaligned), text.Count(aligned+c.Misaligned, "write"),
		text.Thousands(missed), text.Thousands(aligned+missed))}
	return s
}

func (r Result) tokenTable() report.Section {
	s := tableSection("Prompt tokens", "over", "n", "p95", "p99", "max")
	if r.Length.PromptTokens == nil {
		s.Notes = []string{"No usage is recorded."}
		return s
	}
	add := func(name string, t *metric.Tail) {
		addRow(s, name, t.N, fmt.Sprintf("%.0f", t.P95), fmt.Sprintf("%.0f", t.P99), t.Max)
	}
	add("every step", r.Length.PromptTokens)
	add("each dialogue's largest", r.Length.PeakPromptTokens)
	return s
}

func (r Result) descriptiveTable() report.Section {
	s := tableSection("Whole dialogues by length: descriptive only", "test", "reward", "GD")
	l, tasks := r.Length, r.Length.ByTask
	addRow(s, "Mann-Whitney, dialogues", mannWhitney(l.MannWhitneyReward), mannWhitney(l.MannWhitneyGD))
	addRow(s, "Mann-Whitney, task clusters", mannWhitney(tasks.MannWhitneyReward), mannWhitney(tasks.MannWhitneyGD))
	addRow(s, "Spearman, dialogues", spearman(l.SpearmanReward), spearman(l.SpearmanGD))
	addRow(s, "Spearman, task clusters", spearman(tasks.SpearmanReward), spearman(tasks.SpearmanGD))
	addRow(s, "Long minus short, same task", paired(l.WithinTaskReward), paired(l.WithinTaskGD))
	s.Notes = []string{"Where mistakes lengthen dialogues, these mostly find an effect of length that is not there. " +
		"Conclude from the test of length."}
	return s
}

func (r Result) nearWindowTable() report.Section {
	near := r.Length.NearWindow
	if near == nil {
		return report.Section{}
	}
	heading := fmt.Sprintf("Within 10%% of the context window of %d tokens", near.ContextWindow)
	s := tableSection(heading, "task", "trial", "largest prompt", "reward")
	for _, d := range near.Dialogues {
		addRow(s, d.TaskID, trialNumber(d.Trial), d.PromptTokensMax, reward(d.Reward))
	}
	switch {
	case r.Length.PromptTokens == nil:
		s.Notes = []string{"Unknown: no usage is recorded."}
	case near.N == 0:
		s.Notes = []string{"No dialogue came that close."}
	default:
		s.Notes = []string{fmt.Sprintf("%s, with mean reward %s and mean GD %s.",
			text.Count(near.N, "dialogue"), meanReward(near.Group), meanGD(near.Group))}
	}
	return s
}

func (r Result) crossCheckTable() report.Section {
	if r.Run != nil {
		return report.Section{}
	}
	s := tableSection("Cross-check against action_checks", "task", "trial", "action", "tool", "file", "ours")
	c, verdicts := r.CrossCheck, map[bool]string{true: "matched", false: "unmatched"}
	for _, d := range c.Disagreements {
		theirs, ours := verdicts[d.MatchedInFile], verdicts[!d.MatchedInFile]
		addRow(s, d.TaskID, trialNumber(d.Trial), d.ActionID, d.Tool, theirs, ours)
	}
	s.Notes = []string{fmt.Sprintf("Our official match agrees with %s of the file's %s.",
		text.Thousands(c.Checks-len(c.Disagreements)), text.Count(c.Checks, "verdict"))}
	if c.Checks == 0 {
		s.Notes = []string{"The file has no action_checks to compare with."}
	}
	return s
}

func tableSection(heading string, columns ...string) report.Section {
	return report.Section{Heading: heading, Table: report.NewTable(1, 0, columns...)}
}

// addRow takes texts and counts.
func addRow(s report.Section, cells ...any) {
	var row []string
	for _, cell := range cells {
		row = append(row, draw.Shorten(fmt.Sprint(cell), longestID))
	}
	s.Table.Add(row...)
}

func groupSection(heading, firstColumn string) report.Section {
	return tableSection(heading, firstColumn, "n", "mean reward", "mean GD", "abnormal endings")
}

func addGroup(s report.Section, name string, g metric.Group) {
	addRow(s, name, g.N, meanReward(g), meanGD(g), g.Abnormal)
}

func meanReward(g metric.Group) string { return fmt.Sprintf("%s (n=%d)", figure(g.Reward), g.NReward) }
func meanGD(g metric.Group) string     { return fmt.Sprintf("%s (n=%d)", figure(g.GDMean), g.NGDMean) }
func trialNumber(trial *int) string    { return cmp.Or(intCell(trial), "?") }

func figure(value *float64) string {
	if value == nil {
		return undefined
	}
	return fmt.Sprintf("%.3f", *value)
}

func reward(value *float64) string {
	if value == nil {
		return "null"
	}
	return fmt.Sprintf("%.3g", *value)
}

func withInterval(value, low, high float64) string {
	return fmt.Sprintf("%.3f (%.3f to %.3f)", value, low, high)
}

func mannWhitney(test *metric.MannWhitney) string {
	if test == nil || test.P == nil {
		return undefined
	}
	return fmt.Sprintf("p=%.2g", *test.P)
}

func spearman(test *metric.Spearman) string {
	switch {
	case test == nil:
		return undefined
	case test.N < 10: // The t approximation would give three values in order a p of 0.
		return fmt.Sprintf("ρ=%+.2f (n=%d)", test.Rho, test.N)
	}
	return fmt.Sprintf("ρ=%+.2f, p=%.2g", test.Rho, test.P)
}

func paired(test *metric.PairedTest) string {
	if test == nil {
		return undefined
	}
	return fmt.Sprintf("%+.2f, p=%.2g (n=%d)", test.Difference, test.P, test.Tasks)
}
