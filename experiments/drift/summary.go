package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/page"
)

// Summary gives the tables at the top of index.html as text for a terminal, without the warnings.
func (a *Analysis) Summary() string {
	var out strings.Builder
	if a.simulated() {
		out.WriteString(a.notice() + "\n\n")
	}
	fmt.Fprintf(&out, "Goal drift. %s\n", a.options.describe())
	for _, r := range a.Results {
		fmt.Fprintf(&out, "\n%s: %s\n", a.label(r), text.Line(r.about(r.Source)))
		for _, table := range r.tables() {
			table.Text(&out, 10)
		}
	}
	if len(a.Results) > 1 { // last, so that it stays on the screen
		fmt.Fprint(&out, "\nAll results\n")
		a.overview().Text(&out, len(a.Results))
	}
	return out.String()
}

func (a *Analysis) simulated() bool {
	return slices.ContainsFunc(a.Results, func(r Result) bool { return r.Simulated })
}

func partlySimulated(all []Result) bool {
	return slices.ContainsFunc(all, func(r Result) bool { return r.Simulated != all[0].Simulated })
}

// notice tops everything that shows generated dialogues.
func (a *Analysis) notice() string {
	var names []string
	for _, r := range a.Results {
		if r.Simulated {
			names = append(names, r.Name)
		}
	}
	switch len(names) {
	case 0:
		return ""
	case len(a.Results):
		return "SIMULATED: generated dialogues, not a model's. The figures say nothing about any model."
	}
	return fmt.Sprintf("SIMULATED in part: %s. Only those dialogues are generated, and they say nothing about any model.", strings.Join(names, ", "))
}

// label tells a simulated result from the others, where there are both.
func (a *Analysis) label(r Result) string {
	if r.Simulated && partlySimulated(a.Results) {
		return r.Name + " (simulated)"
	}
	return r.Name
}

func (o Options) describe() string {
	failed := "counted"
	if o.SkipFailed {
		failed = "left out"
	}
	return fmt.Sprintf("Window of %s, %s match, failed calls %s.", text.Count(o.Window, "write"), o.Match, failed)
}

func (a *Analysis) page(draw drawer) page.Page {
	p := page.Page{Simulated: a.simulated() && !partlySimulated(a.Results), Notice: a.notice(), Options: a.options.describe(), Warnings: messages(a.Warnings), Overview: a.overview()}
	if len(a.Results) > 1 {
		p.Survival = drawSurvival(draw, "survival", "Survival, side by side", a.Results...)
	}
	for i := range a.Results {
		p.Sections = append(p.Sections, a.Results[i].section(draw))
	}
	return p
}

func (a *Analysis) overview() page.Table {
	t := page.Table{Title: "Side by side", Head: []string{"results", "dialogues", "mean reward", "mean GD", "test of length", "warnings"}}
	for _, r := range a.Results {
		t.Rows = append(t.Rows, []string{
			a.label(r), strconv.Itoa(r.Overall.N), withN(r.Overall.Reward, r.Overall.NReward), r.Overall.gd(), r.length.FirstDeviation.cell(), strconv.Itoa(len(r.Warnings)),
		})
	}
	t.Notes = []string{"The test of length says how many times as long the prompt was before a first misaligned write, against the same write in the task's other trials."}
	return t
}

func messages(warnings []Warning) (all []string) {
	for _, w := range warnings {
		all = append(all, "Warning: "+w.Message+".")
	}
	return all
}

func (r *Result) about(source string) string {
	about := fmt.Sprintf("%s of %s, from %s", text.Count(r.Overall.N, "dialogue"), text.Count(r.length.ByTask.N, "task"), source)
	if r.Model != "" {
		about += ", agent " + r.Model
	}
	if r.origin != nil {
		about += fmt.Sprintf(", condition %s. Reward is the primary score (%s), from 0 at worst to 1 at best", r.Condition, r.origin.Reward)
	}
	return about
}

func figure(value *float64) string {
	if value == nil {
		return "undefined"
	}
	return strconv.FormatFloat(*value, 'f', 3, 64)
}

func withN(value *float64, n int) string { return fmt.Sprintf("%s (n=%d)", figure(value), n) }

func (g Group) gd() string { return withN(g.GDMean, g.NGDMean) }

func withInterval(value, low, high float64) string {
	return fmt.Sprintf("%.3f (%.3f to %.3f)", value, low, high)
}

func groupHead(first string) []string {
	return []string{first, "n", "mean reward", "mean GD", "abnormal endings"}
}

func (g Group) row(name string) []string {
	return []string{name, strconv.Itoa(g.N), withN(g.Reward, g.NReward), g.gd(), strconv.Itoa(g.Abnormal)}
}

func (r *Result) tables() (tables []page.Table) {
	if r.origin != nil && len(r.origin.ByFactors) > 0 {
		tables = append(tables, r.origin.factorTable())
	}
	tables = append(tables, r.lengthTable(), r.deviationTable(), r.survivalTable(), r.passTable(), r.causeTable(), r.tokenTable(), r.descriptiveTable())
	if near := r.length.NearWindow; near != nil {
		tables = append(tables, near.table(r.length.PromptTokens != nil))
	}
	if r.origin == nil {
		tables = append(tables, r.CrossCheck.table())
	}
	return tables
}

func (r *Result) lengthTable() page.Table {
	t := page.Table{
		Title: "Reward and GD by length", Head: groupHead("dialogues"),
		Rows: [][]string{r.Overall.row("all"), r.length.Short.row("short"), r.length.Long.row("long")},
	}
	t.Notes = []string{fmt.Sprintf("Short is at most the median, %s characters. Length is confounded with how hard a task is, "+
		"and a mistake lengthens its dialogue, so a gap does not show that length causes drift.",
		strconv.FormatFloat(r.length.MedianChars, 'f', -1, 64))}
	failed, unseen := 0, 0
	for _, d := range r.Dialogues {
		if or(d.Reward, 1) == 0 {
			failed, unseen = failed+1, unseen+one(or(d.GDMean, 0) == 0)
		}
	}
	if unseen > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("GD does not see omissions: it is 0 or undefined in %d of the %s with reward 0.", unseen, text.Count(failed, "dialogue")))
	}
	return t
}

func pValue(p float64) string { return "p=" + strconv.FormatFloat(p, 'g', 2, 64) }

const noTest = "undefined"

func (m *mannWhitney) cell() string {
	if m == nil || m.P == nil {
		return noTest
	}
	return pValue(*m.P)
}

func (s *spearman) cell() string {
	if s == nil {
		return noTest
	}
	if s.N < 10 { // The t approximation would give three values in order a p of 0.
		return fmt.Sprintf("ρ=%+.2f (n=%d)", s.Rho, s.N)
	}
	return fmt.Sprintf("ρ=%+.2f, %s", s.Rho, pValue(s.P))
}

func (p *pairedTest) cell() string {
	if p == nil {
		return noTest
	}
	return fmt.Sprintf("%+.2f, %s (n=%d)", p.Difference, pValue(p.P), p.Tasks)
}

func (r *Result) descriptiveTable() page.Table {
	l := r.length
	return page.Table{
		Title: "Whole dialogues by length: descriptive only",
		Head:  []string{"test", "reward", "GD"},
		Rows: [][]string{
			{"Mann-Whitney, dialogues", l.MannWhitneyReward.cell(), l.MannWhitneyGD.cell()},
			{"Mann-Whitney, task clusters", l.ByTask.MannWhitneyReward.cell(), l.ByTask.MannWhitneyGD.cell()},
			{"Spearman, dialogues", l.SpearmanReward.cell(), l.SpearmanGD.cell()},
			{"Spearman, task clusters", l.ByTask.SpearmanReward.cell(), l.ByTask.SpearmanGD.cell()},
			{"Long minus short, same task", l.WithinTaskReward.cell(), l.WithinTaskGD.cell()},
		},
		Notes: []string{"Where mistakes lengthen dialogues, these mostly find an effect of length that is not there. Conclude from the test of length."},
	}
}

func (r *Result) causeTable() page.Table {
	c, aligned, missed := r.causes, 0, 0
	for _, d := range r.Dialogues {
		aligned, missed = aligned+d.Aligned, missed+len(d.Missed)
	}
	t := page.Table{Title: "Misaligned writes", Head: []string{"due only to", "writes", "mean GD without"}}
	for i, cause := range []causeCount{c.Formatting, c.WrappedReads, c.FailedCalls, c.Together} {
		name := []string{"formatting", "wrapped reads", "failed calls", "any of the three"}[i]
		t.Rows = append(t.Rows, []string{name, strconv.Itoa(cause.Writes), figure(cause.GDMeanWithout)})
	}
	t.Notes = []string{fmt.Sprintf("Misaligned in all: %s of %s. The causes can overlap. Gold writes missed: %s of %s.",
		text.Thousands(c.Misaligned), text.Count(aligned+c.Misaligned, "write"), text.Thousands(missed), text.Thousands(aligned+missed))}
	return t
}

func (r *Result) tokenTable() page.Table {
	t := page.Table{Title: "Prompt tokens"}
	if r.length.PromptTokens == nil {
		t.Notes = []string{"No usage is recorded."}
		return t
	}
	t.Head = []string{"over", "n", "p95", "p99", "max"}
	for i, tokens := range []*tokenTail{r.length.PromptTokens, r.length.PeakPromptTokens} {
		t.Rows = append(t.Rows, []string{
			[]string{"every step", "each dialogue's largest"}[i], strconv.Itoa(tokens.N),
			fmt.Sprintf("%.0f", tokens.P95), fmt.Sprintf("%.0f", tokens.P99), strconv.Itoa(tokens.Max),
		})
	}
	return t
}

func (n *nearWindow) table(hasUsage bool) page.Table {
	t := page.Table{Title: fmt.Sprintf("Within 10%% of the context window of %d tokens", n.ContextWindow)}
	switch {
	case !hasUsage:
		t.Notes = []string{"Unknown: no usage is recorded."}
	case n.N == 0:
		t.Notes = []string{"No dialogue came that close."}
	default:
		t.Head = []string{"task", "trial", "largest prompt", "reward"}
		t.Notes = []string{fmt.Sprintf("%s, with mean reward %s and mean GD %s.", text.Count(n.N, "dialogue"), withN(n.Reward, n.NReward), n.gd())}
	}
	for _, d := range n.Dialogues {
		t.Rows = append(t.Rows, []string{d.TaskID, cmp.Or(intCell(d.Trial), "?"), strconv.Itoa(d.PromptTokensMax), reward(d.Reward)})
	}
	return t
}

func (c CrossCheck) table() page.Table {
	t := page.Table{Title: "Cross-check against action_checks", Notes: []string{"The file has no action_checks to compare with."}}
	if c.Checks > 0 {
		t.Notes = []string{fmt.Sprintf("Our official match agrees with %s of the file's %s.", text.Thousands(c.Checks-len(c.Disagreements)), text.Count(c.Checks, "verdict"))}
	}
	verdict := map[bool]string{true: "matched", false: "unmatched"}
	for _, d := range c.Disagreements {
		t.Head = []string{"task", "trial", "action", "tool", "file", "ours"}
		t.Rows = append(t.Rows, []string{d.TaskID, cmp.Or(intCell(d.Trial), "?"), d.ActionID, d.Tool, verdict[d.MatchedInFile], verdict[!d.MatchedInFile]})
	}
	return t
}
