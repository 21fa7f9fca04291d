package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

// WriteLabelled is [WriteRun] with what [analysis.WithLabels] says of the judge. It takes Text, Markdown,
// JSON or HTML.
func WriteLabelled(w io.Writer, run *audit.Run, labels analysis.FilledSheet, format Format) error {
	if !slices.Contains([]Format{Text, Markdown, JSON, HTML}, format) {
		return fmt.Errorf("the format %s has no place for labels; use text, markdown, json or html", format)
	}
	result, err := analysis.WithLabels(run, labels)
	if err != nil {
		return err
	}
	return WriteResult(w, run, result, format)
}

func labelSections(c *findings.JudgeCheck, alpha float64) []Section {
	if c == nil {
		return nil
	}
	return []Section{agreementSection(c), correctedSection(c, alpha)}
}

func agreementSection(c *findings.JudgeCheck) Section {
	t := NewTable(1, 0, "on", "agreement", "kappa", "correlation", "judge - label")
	add := func(on string, a findings.Agreement) {
		t.Add(on, percent(a.Share), score(a.Kappa), score(a.Correlation), signed(a.Bias))
	}
	add("each rating", c.Agreement)
	for _, dimension := range c.Dimensions {
		add("rating of "+dimension.ID, dimension.Agreement)
	}
	for _, contrast := range c.Contrasts {
		add("the order of "+contrast.B+" and "+contrast.A, contrast.Agreement)
	}
	return Section{
		Heading: "The judge against the labels (" + c.Score + ")",
		Lead: []string{"Labelled replies in " + c.Sheet + ": " + text.Thousands(c.Replies) +
			". The labels are not evidence, and the audit does not cover them."},
		Table: t,
		Notes: []string{"Kappa is 0 for the agreement that chance would give, and 1 for full agreement."},
	}
}

func correctedSection(c *findings.JudgeCheck, alpha float64) Section {
	t := NewTable(1, 1,
		"figure", "labelled cases", "judge", "labels alone", "corrected", intervalHeading(alpha), "conclusion")
	add := func(name string, f findings.Corrected, format func(*float64) string, conclusion marks.Conclusion) {
		t.Add(name, text.Thousands(f.Labelled)+" of "+text.Thousands(f.Cases),
			format(f.Judge), format(f.Labels), format(f.Estimate), interval(f.Low, f.High, format),
			strings.ReplaceAll(string(conclusion), "_", " "))
	}
	for _, contrast := range c.Contrasts {
		add(contrast.B+" - "+contrast.A, contrast.Corrected, signed, contrast.Conclusion)
	}
	for _, mean := range c.Means {
		add("mean of "+mean.Condition, mean.Corrected, score, "")
	}
	return Section{
		Heading: "Corrected for the judge's bias (" + c.Score + ")",
		Table:   t,
		Notes: []string{"A corrected figure estimates what labels for every case would give (PPI++). " +
			"No other figure or verdict in this report uses the labels."},
	}
}
