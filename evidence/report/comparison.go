package report

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/compare"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

// WriteComparison writes what [analysis.CompareRuns] returned, in any format but JSONL.
func WriteComparison(w io.Writer, c *analysis.Comparison, format Format) error {
	return buffered(w, func(w io.Writer) error {
		switch format {
		case JSON:
			return writeJSON(w, c, indented)
		case CSV:
			return writeContrastRows(w, c)
		case HTML:
			return comparisonPage(c).write(w)
		case Markdown:
			return comparisonDocument(c, markdownRows).Write(w, format)
		case Text:
			return comparisonDocument(c, textRows).Write(w, format)
		}
		return fmt.Errorf("%q is not a format for a comparison; use text, markdown, json, csv or html", format)
	})
}

func comparisonPage(c *compare.Comparison) page {
	d := comparisonDocument(c, htmlRows)
	return page{Document: d, Charts: comparisonCharts(c), Explorer: comparisonExplorer(c)}
}

// WriteChanges says in a few lines how a run differs from the one before. more is the command that shows the rest.
func WriteChanges(w io.Writer, c *analysis.Comparison, more string) error {
	const fewCases = 5
	lines := []string{"", "Against the run before, " + c.Runs[0].Name}
	for _, contrast := range c.Scores[0].Contrasts {
		name, means := contrast.Condition, c.Scores[0].Means
		lines = append(lines, fmt.Sprintf("  %s: %s, then %s (%s)",
			name, score(means[0][name]), score(means[1][name]), conclusionInWords(contrast)))
	}
	var broke []string
	for _, broken := range c.Broke[:min(len(c.Broke), fewCases)] {
		broke = append(broke, fmt.Sprintf("%s (%s)", broken.Case, broken.Condition))
	}
	if len(c.Broke) > fewCases {
		broke = append(broke, "and "+text.Thousands(len(c.Broke)-fewCases)+" more")
	}
	lines = append(lines, fmt.Sprintf("  Got better: %s. Broke: %s.",
		text.Thousands(c.Improved), cmp.Or(strings.Join(broke, ", "), "none")), "  In full: "+more)
	for i, line := range lines {
		lines[i] = text.Line(line)
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}

func comparisonDocument(c *compare.Comparison, mostRows int) *Document {
	a, b, first := c.Runs[0], c.Runs[1], c.Scores[0]
	d := &Document{
		Title:      fmt.Sprintf("%s v%d: %s against %s", c.Experiment, c.Version, b.Name, a.Name),
		Conclusion: c.Conclusion,
		Footer:     []string{"Design hash " + c.DesignHash},
	}
	if a.DesignHash != b.DesignHash {
		d.Footer = []string{"Design hash of A " + a.DesignHash, "Design hash of B " + b.DesignHash}
	}
	d.Footer = append(d.Footer, "Plan hash of A "+a.PlanHash, "Plan hash of B "+b.PlanHash)
	d.warn(c.Warnings)
	contrasts := Section{
		Heading: ofScore("Contrasts", first.Name, len(c.Scores)),
		Table:   comparedTable(first, c.Alpha),
		Notes: []string{"Scores run from " + rangeInWords(c.Scale) +
			", paired and averaged within cases. The runs are never pooled."},
	}
	others := Section{Heading: "Contrasts of the other scores"}
	for _, s := range c.Scores[1:] {
		others.addScore(s.Name, s.LowerIsBetter, comparedTable(s, c.Alpha))
	}
	others.Notes = append(others.Notes, onlyLeads(first.Name))
	d.Sections = fitted(mostRows, runsSection(c), contrasts, brokenSection(c, mostRows == htmlRows), others,
		differencesSection(c.Pairing), spendingSection(a.Spending, b.Spending))
	return d
}

func runsSection(c *compare.Comparison) Section {
	t := NewTable(5, 0, "run", "folder", "kind", "model", "stop")
	for i, run := range c.Runs {
		t.Add("AB"[i:i+1], run.Name, string(run.Kind), modelsOf(run.Provenance), string(run.Stop))
	}
	note := fmt.Sprintf("Both audits passed. Complete in both runs: %s of %s, from %s.",
		text.Thousands(c.Paired), text.Count(c.Blocks, "trial"), text.Count(c.Cases, "case"))
	return Section{Heading: "Runs", Table: t, Notes: []string{note}}
}

func differencesSection(p compare.Pairing) Section {
	t := NewTable(2, 0, "only in", "what")
	for _, line := range p.Differences {
		sign, rest, _ := strings.Cut(line, " ")
		if sign == "and" { // some more lines
			rest = line
		}
		t.Add(map[string]string{"-": "A", "+": "B"}[sign], rest)
	}
	notes := []string{fmt.Sprintf("Paired by case: %s. Left out: %s changed, %s added, %s removed.",
		text.Count(len(p.Cases), "case"),
		text.Thousands(len(p.Changed)), text.Thousands(len(p.Added)), text.Thousands(len(p.Removed)))}
	if p.Untaken > 0 {
		notes = append(notes, "In both plans, but not taken by both runs: "+text.Count(p.Untaken, "case")+".")
	}
	if len(p.Moved) > 0 {
		notes = append(notes, "Found under another id, and named as in B: "+text.Count(len(p.Moved), "case")+".")
	}
	for _, pair := range p.Conditions {
		if pair.Old != pair.New {
			notes = append(notes, fmt.Sprintf("The condition %s of B is set against %s of A.", pair.New, pair.Old))
		}
	}
	// The diff has cut itself to length, in three parts.
	return Section{Heading: "What differs between the designs", Table: t, Notes: notes, scores: 3}
}

// brokenSection is short on a page, whose list of cases has the rest.
func brokenSection(c *compare.Comparison, isPage bool) Section {
	const mostOnPage = 10
	t := NewTable(2, 0, "case", "condition", "A", "B")
	shown, note := c.Broke, fmt.Sprintf("%s got worse and %s better, counting a case once under each condition.",
		text.Thousands(len(c.Broke)), text.Thousands(c.Improved))
	if isPage && len(shown) > mostOnPage {
		shown = shown[:mostOnPage]
		note += fmt.Sprintf(" These %d lost the most; the list of cases is below.", mostOnPage)
	}
	for _, broken := range shown {
		t.Add(broken.Case, broken.Condition, score(&broken.Old), score(&broken.New))
		t.Links = append(t.Links, brokenAddress(c, broken.Condition)+"&case="+url.QueryEscape(broken.Case))
	}
	return Section{Heading: "Cases that broke", Table: t, Notes: []string{note}}
}

func comparedTable(s compare.Score, alpha float64) *Table {
	t := NewTable(1, 1, "condition", "A", "B", "cases", "B - A", intervalHeading(alpha), "p", "Holm p", "conclusion")
	for _, c := range s.Contrasts {
		t.Add(c.Condition, score(s.Means[0][c.Condition]), score(s.Means[1][c.Condition]), strconv.Itoa(c.Cases),
			signed(c.Difference), interval(c.Low, c.High, signed), pValue(c.P), pValue(c.HolmP), conclusionInWords(c))
	}
	return t
}

// A contrastRow is a row of a comparison's CSV.
type contrastRow struct {
	Condition  string           `json:"condition"`
	A          string           `json:"a"`
	B          string           `json:"b"`
	Cases      int              `json:"cases"`
	MeanA      *float64         `json:"mean_a"`
	MeanB      *float64         `json:"mean_b"`
	Difference *float64         `json:"difference"`
	Low        *float64         `json:"low"`
	High       *float64         `json:"high"`
	P          *float64         `json:"p"`
	HolmP      *float64         `json:"holm_p"`
	Conclusion marks.Conclusion `json:"conclusion"`
	Simulated  bool             `json:"simulated"`
	Score      string           `json:"score"`
	Primary    bool             `json:"primary"`
}

func writeContrastRows(w io.Writer, comparison *compare.Comparison) error {
	return writeRows(w, CSV, nil, func(visit func(*contrastRow) error) (err error) {
		for _, s := range comparison.Scores {
			for _, c := range s.Contrasts {
				err = cmp.Or(err, visit(&contrastRow{
					c.Condition, c.A, c.B, c.Cases, s.Means[0][c.Condition], s.Means[1][c.Condition],
					c.Difference, c.Low, c.High, c.P, c.HolmP, c.Conclusion, comparison.Simulated, s.Name, s.Primary,
				}))
			}
		}
		return err
	})
}
