package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/wording"
	"github.com/labspec/labspec/evidence/stats"
)

// scopeOf says which blocks or which condition a contrast is limited to.
func scopeOf(c marks.Contrast) string {
	if c.Factor != "" {
		return "under " + c.Condition
	}
	return groupLabel(c.Group)
}

func contrastLabel(c marks.Contrast) string {
	return strings.TrimSuffix(c.B+" - "+c.A+", "+scopeOf(c), ", all")
}

func conclusionInWords(c marks.Contrast) string {
	words := strings.ReplaceAll(string(c.Conclusion), "_", " ")
	if c.Withdrawn() || c.Doubts != nil {
		return words + ": " + wording.Obstacle(c)
	}
	return words
}

func contrastTable(contrasts []marks.Contrast, alpha float64) *Table {
	t := NewTable(1, 1, "contrast", "cases", "difference", intervalHeading(alpha), "p", "Holm p", "conclusion")
	for _, c := range contrasts {
		t.Add(contrastLabel(c), strconv.Itoa(c.Cases), signed(c.Difference), interval(c.Low, c.High, signed),
			pValue(c.P), pValue(c.HolmP), conclusionInWords(c))
	}
	return t
}

func plannedSection(r *analysis.Result) Section {
	note := "A difference is taken within each trial, and averaged within each case. "
	if slices.ContainsFunc(r.Contrasts, func(c marks.Contrast) bool { return c.Factor != "" }) {
		note = "Conditions are paired within trials, and levels within cases. "
	}
	if r.Scores[0].Table.Looks != nil {
		note += "Every interval is widened for the looks, and there is no p."
	} else {
		note += "p is the sign-flip test's."
	}
	t := contrastTable(r.Contrasts, r.Alpha)
	t.dropIfAll("p", undefined)
	t.dropIfAll("Holm p", undefined)
	return Section{Heading: ofPrimary("Planned contrasts", r), Table: t, Notes: []string{note}}
}

func exploratorySection(r *analysis.Result) Section {
	if r.Choice != nil { // the standings have the pairs that matter
		return Section{}
	}
	s := Section{Heading: ofPrimary("Exploratory contrasts", r), Aside: true}
	if n := len(r.Exploratory); n > 0 && r.Cases < stats.FewestCases(r.Alpha) {
		s.Lead = []string{fmt.Sprintf("Too few cases to explore; --format json has all %d exploratory contrasts.", n)}
		return s
	}
	s.Table = NewTable(2, 0, "contrast", "group", "cases", "difference", intervalHeading(r.Alpha), "p")
	for _, c := range r.Exploratory {
		s.Table.Add(c.B+" - "+c.A, scopeOf(c), strconv.Itoa(c.Cases), signed(c.Difference),
			interval(c.Low, c.High, signed), pValue(c.P))
	}
	s.Notes = []string{
		"An exploratory contrast was not planned and is not adjusted: it raises a question and answers none.",
	}
	return s
}

func otherContrasts(r *analysis.Result) Section {
	others := Section{Heading: "Contrasts of the other scores"}
	for _, s := range r.Scores[1:] {
		others.addScore(s.Name, s.LowerIsBetter, contrastTable(s.Contrasts, r.Alpha))
	}
	others.Notes = append(others.Notes, onlyLeads(r.Scores[0].Name))
	return others
}

// addScore appends the contrasts of a score that is not primary to the section's table.
func (s *Section) addScore(name string, lowerIsBetter bool, contrasts *Table) {
	if s.Table == nil {
		s.Table = NewTable(2, 1, slices.Insert(contrasts.Header, 0, "score")...)
		s.Table.Header[len(s.Table.Header)-1] = "suggests"
	}
	for _, row := range contrasts.Rows {
		s.Table.Add(slices.Insert(row, 0, name)...)
	}
	s.Notes = append(s.Notes, direction(name, lowerIsBetter)...)
	s.scores++
}

func onlyLeads(primary string) string {
	return "Only " + primary + ", the primary score, carries the conclusion. These contrasts are not " +
		"adjusted for the number of scores, so take a difference here as a lead to confirm."
}

// typicalIntervals lists the planned contrasts that have a narrower interval.
func typicalIntervals(r *analysis.Result) Section {
	t := NewTable(2, 0, "score", "contrast", intervalHeading(r.Alpha), "typical "+intervalHeading(r.Alpha))
	for _, s := range r.Scores {
		for _, c := range s.Contrasts {
			narrower := c.Cases > 0 && (*c.TypicalLow != *c.Low || *c.TypicalHigh != *c.High)
			if narrower && c.Conclusion != marks.TooFewCases {
				typical := interval(c.TypicalLow, c.TypicalHigh, signed)
				t.Add(s.Name, contrastLabel(c), interval(c.Low, c.High, signed), typical)
			}
		}
	}
	if len(r.Scores) == 1 {
		t.dropIfAll("score", r.Scores[0].Name)
	}
	return Section{Heading: "Typical intervals", Table: t, Aside: true, scores: len(r.Scores), Notes: []string{
		"The typical interval assumes that neither side collapses on rare cases. The other allows for that.",
	}}
}

// lookSection shows what a design that may stop early saw at each look.
func lookSection(r *analysis.Result, design evidence.Design) Section {
	t := NewTable(2, 1, "look", "contrast", "cases", "difference", intervalHeading(r.Alpha), "conclusion")
	for i, look := range r.Looks {
		for _, c := range look.Contrasts {
			t.Add(strconv.Itoa(i+1), contrastLabel(c), strconv.Itoa(c.Cases), signed(c.Difference),
				interval(c.Low, c.High, signed), conclusionInWords(c))
		}
	}
	note := fmt.Sprintf("%d of %d planned looks were taken. The intervals hold all together. "+
		"An estimate at an early stop tends to be a little too large.", len(r.Looks), design.Protocol.Looks)
	return Section{Heading: ofPrimary("Looks", r), Table: t, Notes: []string{note}}
}
