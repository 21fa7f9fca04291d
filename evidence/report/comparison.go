package report

import (
	"fmt"
	"slices"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/text"
)

func comparisonDocument(c *analysis.Comparison, mostRows int) *document {
	a, b := c.Runs[0], c.Runs[1]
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

	contrasts := &table{Header: []string{"condition", "A", "B", "cases", "B - A", intervalHeading(c.Alpha), "p", "Holm p", "conclusion"}, Labels: 1, Words: 1}
	for _, contrast := range c.Contrasts {
		contrasts.Rows = append(contrasts.Rows, slices.Concat(
			[]string{contrast.Condition, score(a.Means[contrast.Condition]), score(b.Means[contrast.Condition])},
			contrastFigures(contrast), []string{pValue(contrast.HolmP), conclusionInWords(contrast)}))
	}
	d.add(section{Heading: "Contrasts", Table: contrasts, Notes: []string{
		fmt.Sprintf("Scores run from %g to %g, paired by block and averaged within cases. The runs are never pooled.", c.Scale.Low, c.Scale.High),
	}})
	return d
}
