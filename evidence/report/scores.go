package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/wording"
	"github.com/labspec/labspec/evidence/text"
)

// ofScore adds a score's name to a heading, where the run has several.
func ofScore(heading, name string, scores int) string {
	if scores > 1 {
		return heading + ": " + name
	}
	return heading
}

func ofPrimary(heading string, r *analysis.Result) string {
	return ofScore(heading, r.Scores[0].Name, len(r.Scores))
}

// direction is the note that a score needs if "higher" could be taken for "better".
func direction(score string, lowerIsBetter bool) []string {
	if !lowerIsBetter {
		return nil
	}
	return []string{fmt.Sprintf("For %s, lower is better.", score)}
}

func rangeInWords(r marks.Range) string { return fmt.Sprintf("%g to %g", r.Low, r.High) }

func groupLabel(group string) string { return cmp.Or(group, "all") }

const onlyWholeTrials = "A trial counts for a score only if every condition has a value of it."

// leftOutNote goes under figures that some trials are missing from.
func leftOutNote(s analysis.Score) []string {
	if len(s.Gaps) == 0 {
		return nil
	}
	return []string{onlyWholeTrials}
}

func outcomeSections(r *analysis.Result, mostRows int) []Section {
	if r.Cases == 0 || r.Judged != nil || len(r.Conditions) == 0 {
		return nil
	}
	// With few groups, one table reads best. With many, the totals must not be what is cut.
	isDropped := func(c marks.Cell) bool { return c.Dropped }
	totals := slices.DeleteFunc(slices.Clone(r.Conditions), isDropped)
	groups := slices.DeleteFunc(slices.Clone(r.Groups), isDropped)
	cells, aside := slices.Concat(groups, totals), []marks.Cell(nil)
	if len(groups) == len(totals) {
		cells = groups
	} else if len(cells) > mostRows {
		cells, aside = totals, groups
	}
	notes := slices.Concat(leftOutNote(r.Scores[0]), droppedNote(r))
	if slices.ContainsFunc(cells, func(c marks.Cell) bool { return c.Responses > c.Cases }) {
		notes = append(notes, "An interval is over the cases, and narrowed by a case's further trials.")
	}
	if slices.ContainsFunc(cells, func(c marks.Cell) bool { return c.Doubtful > 0 }) {
		notes = append(notes, "A doubtful reply counts as wrong, but may be right: it was cut off, is ambiguous, "+
			"or fails only for its form.")
	}
	return []Section{
		{Heading: ofPrimary("Outcomes", r), Table: outcomeTable(cells, r.Alpha), Notes: notes},
		{Heading: ofPrimary("Outcomes by group", r), Table: outcomeTable(aside, r.Alpha), Aside: true},
	}
}

func outcomeTable(cells []marks.Cell, alpha float64) *Table {
	t := NewTable(2, 1, "group", "condition", "success", "rate", intervalHeading(alpha), "cases", "outcomes")
	for _, c := range cells {
		t.Add(groupLabel(c.Group), c.Condition, fmt.Sprintf("%d/%d", c.Successes, c.Responses), percent(c.Rate),
			interval(c.Low, c.High, percent), strconv.Itoa(c.Cases), outcomesInWords(c))
	}
	t.dropIfAll("group", groupLabel(""))
	return t
}

// firstOutcomes are named before any others.
var firstOutcomes = []evidence.Outcome{evidence.Correct, evidence.CorrectAbstention, evidence.Incorrect}

// outcomesInWords gives, for example, "5 correct, 3 incorrect (2 near_name, 1 other)".
func outcomesInWords(cell marks.Cell) string {
	var lures, list []string
	for _, label := range slices.Sorted(maps.Keys(cell.Wrong)) {
		if label != "other" {
			lures = append(lures, fmt.Sprintf("%d %s", cell.Wrong[label], label))
		}
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(cell.Outcomes)), func(o evidence.Outcome) bool {
		return slices.Contains(firstOutcomes, o)
	})
	for _, outcome := range slices.Concat(firstOutcomes, others) {
		words := fmt.Sprintf("%d %s", cell.Outcomes[outcome], outcome)
		if outcome == evidence.Incorrect && len(lures) > 0 {
			words += fmt.Sprintf(" (%s, %d other)", wording.Listed(lures), cell.Wrong["other"])
		}
		if cell.Outcomes[outcome] > 0 {
			list = append(list, words)
		}
	}
	if cell.Doubtful > 0 {
		return fmt.Sprintf("%s; %d doubtful", strings.Join(list, ", "), cell.Doubtful)
	}
	return strings.Join(list, ", ")
}

func meansSection(r *analysis.Result) Section {
	if len(r.Scores) == 1 && (r.Judged != nil || len(r.Conditions) > 0 || r.Scores[0].Ranking != nil) {
		return Section{} // the scenarios, the outcomes or the ranking show them
	}
	t := NewTable(3, 0, "score", "range", "condition", "mean", intervalHeading(r.Alpha), "cases", "missing", "doubtful")
	var notes []string
	for _, s := range r.Scores {
		notes = append(notes, direction(s.Name, s.LowerIsBetter)...)
		if n := marks.Count(s.Gaps, func(g marks.Gap) bool { return g.Cause == marks.NoValue }); n > 0 {
			notes = append(notes, fmt.Sprintf("In %s, %s had nothing to measure. That is no failure, but it takes "+
				"the trial out of that score under every condition.", text.Count(n, "response"), s.Name))
		}
		for _, condition := range s.Table.Kept() {
			between := undefined
			if i := s.Intervals[condition]; i != nil {
				between = interval(&i.Low, &i.High, score)
			}
			t.Add(s.Name, rangeInWords(s.Scale), condition, score(s.Means[condition]), between,
				strconv.Itoa(s.Cases), strconv.Itoa(s.Missing[condition]), strconv.Itoa(s.Doubtful[condition]))
		}
	}
	t.dropIfAll("missing", "0")
	t.dropIfAll("doubtful", "0")
	if slices.Contains(t.Header, "missing") {
		notes = append(notes, "A missing value is not a zero. "+onlyWholeTrials)
	}
	return Section{Heading: "Scores", Table: t, scores: len(r.Scores), Notes: append(notes, droppedNote(r)...)}
}

// repeatSections leave out k = 1, which is the rate itself, and all but the largest k where space is short.
func repeatSections(r *analysis.Result, mostRows int) (sections []Section) {
	for _, s := range r.Scores {
		list := slices.DeleteFunc(slices.Clone(s.PassK), func(p marks.PassK) bool { return p.K == 1 })
		notes := []string{
			"pass^k is the chance that k trials of a case all succeed, and pass@k that at least one does.",
		}
		var largest []marks.PassK
		for _, ks := range grouped(list, func(p marks.PassK) [2]string { return [2]string{p.Group, p.Condition} }) {
			largest = append(largest, ks[len(ks)-1])
		}
		if len(list) > max(mostRows, len(largest)) {
			list, notes = largest, append(notes, "--format json has the smaller values of k.")
		}
		between := intervalHeading(r.Alpha)
		t := NewTable(2, 0, "group", "condition", "k", "cases", "pass^k", between, "pass@k", between)
		for _, p := range list {
			t.Add(groupLabel(p.Group), p.Condition, strconv.Itoa(p.K), strconv.Itoa(p.Cases),
				percent(&p.All.Rate), interval(&p.All.Low, &p.All.High, percent),
				percent(&p.Any.Rate), interval(&p.Any.Low, &p.Any.High, percent))
		}
		t.dropIfAll("group", groupLabel(""))
		sections = append(sections, Section{Heading: ofScore("Repeats", s.Name, len(r.Scores)), Table: t, Notes: notes})
	}
	return sections
}

// confusionSections give the commonest mistakes in place of a table that is too large for its format.
func confusionSections(r *analysis.Result, mostRows int) (sections []Section) {
	for _, s := range r.Scores {
		if s.Confusion == nil {
			continue
		}
		heading := "Confusion"
		note := "Columns are what was answered. (other) is no label, and (unreadable) is no answer."
		t, mistakes := confusionTables(s.Confusion)
		if len(t.Rows) > mostRows || mostRows == textRows && t.width() > textColumns {
			heading, note = "Commonest confusions", "--format json has the whole table."
			t = mistakes
			t.Rows = t.Rows[:min(len(t.Rows), mostRows/2)]
		}
		heading = ofScore(heading, s.Name, len(r.Scores))
		sections = append(sections, Section{Heading: heading, Table: t, Notes: []string{note}})
	}
	return sections
}

// confusionTables returns the whole table, and its mistakes from the commonest down.
func confusionTables(c *findings.Confusion) (whole, mistakes *Table) {
	type mistake struct {
		condition, expected, answered string
		count                         int
	}
	var list []mistake
	answers := slices.Concat(c.Labels, []string{"(other)", "(unreadable)"})
	whole = NewTable(2, 0, append([]string{"condition", "expected"}, answers...)...)
	for _, row := range c.Rows {
		counts := slices.Concat(row.Answered, []int{row.Other, row.Unreadable})
		whole.Add(append([]string{row.Condition, row.Expected}, marks.Map(counts, strconv.Itoa)...)...)
		for i, count := range counts {
			if count > 0 && answers[i] != row.Expected {
				list = append(list, mistake{row.Condition, row.Expected, answers[i], count})
			}
		}
	}
	slices.SortStableFunc(list, func(a, b mistake) int { return b.count - a.count })
	mistakes = NewTable(3, 0, "condition", "expected", "answered", "replies")
	for _, m := range list {
		mistakes.Add(m.condition, m.expected, m.answered, strconv.Itoa(m.count))
	}
	return whole, mistakes
}
