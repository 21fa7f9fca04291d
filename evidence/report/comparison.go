package report

import (
	"fmt"
	"slices"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/text"
)

func comparisonDocument(c *analysis.Comparison, mostRows int) *document {
	a, b, scores := c.Runs[0], c.Runs[1], comparedScores(c)
	d := &document{
		Title:      fmt.Sprintf("%s v%d: %s against %s", c.Experiment, c.Version, b.Name, a.Name),
		Conclusion: c.Conclusion,
		Footer:     []string{"Design hash " + c.DesignHash, "Plan hash of A " + a.PlanHash, "Plan hash of B " + b.PlanHash},
		mostRows:   mostRows,
	}
	d.warn(c.Warnings)
	runs := &table{Header: []string{"run", "folder", "kind", "model", "stop"}, Labels: 5}
	for i, run := range c.Runs {
		runs.Rows = append(runs.Rows, []string{"AB"[i : i+1], run.Name, string(run.Kind), modelsOf(run.Provenance), string(run.Stop)})
	}
	d.add(section{Heading: "Runs", Table: runs, Notes: []string{
		fmt.Sprintf("Both audits passed. Complete in both runs: %s of %s, from %s.", text.Thousands(c.Paired), text.Count(c.Blocks, "block"), text.Count(c.Cases, "case")),
	}})

	d.add(section{Heading: ofScore("Contrasts", scores[0].Name, len(scores)), Table: comparedTable(scores[0], c.Alpha), Notes: []string{
		fmt.Sprintf("Scores run from %s, paired by block and averaged within cases. The runs are never pooled.", rangeInWords(c.Scale)),
	}})
	var others *table
	var notes []string
	for _, s := range scores[1:] {
		others, notes = withScore(others, s.Name, comparedTable(s, c.Alpha)), append(notes, direction(s.Name, s.LowerIsBetter)...)
	}
	d.addOthers(others, scores[0].Name, len(scores)-1, notes)
	d.add(comparedSpending(c))
	return d
}

func comparedTable(s analysis.ComparedScore, alpha float64) *table {
	t := &table{Header: []string{"condition", "A", "B", "cases", "B - A", intervalHeading(alpha), "p", "Holm p", "conclusion"}, Labels: 1, Words: 1}
	for _, c := range s.Contrasts {
		t.Rows = append(t.Rows, slices.Concat(
			[]string{c.Condition, score(s.Means[0][c.Condition]), score(s.Means[1][c.Condition])},
			contrastFigures(c), []string{pValue(c.HolmP), conclusionInWords(c)}))
	}
	return t
}

// comparedScores also covers a design with one score that has no name.
func comparedScores(c *analysis.Comparison) []analysis.ComparedScore {
	if len(c.Scores) > 0 {
		return c.Scores
	}
	return []analysis.ComparedScore{{Name: "score", Primary: true, Range: c.Scale, Means: [2]map[string]*float64{c.Runs[0].Means, c.Runs[1].Means}, Contrasts: c.Contrasts}}
}
