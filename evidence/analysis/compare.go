package analysis

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// A Comparison pairs two runs of one design. Its JSON form is that of labspec compare --format json.
type Comparison struct {
	Experiment string  `json:"experiment"`
	Version    int     `json:"version"`
	DesignHash string  `json:"design_hash"`
	Simulated  bool    `json:"simulated"`
	Runs       [2]Run  `json:"runs"`
	Conclusion string  `json:"conclusion"`
	Alpha      float64 `json:"alpha"`
	// Scale is that of the scores: 0 to 1 for accuracy, or the rubric's.
	Scale Range `json:"scale"`
	// Paired counts those of the design's Blocks that are complete in both runs.
	Blocks int `json:"blocks"`
	Paired int `json:"paired_blocks"`
	Cases  int `json:"cases"`
	// Contrasts has, for each condition, the second run minus the first.
	Contrasts []Contrast `json:"contrasts"`
	Warnings  []Warning  `json:"warnings"`
}

// A Run is one side of a [Comparison].
type Run struct {
	// Name is the folder's, with as much of its path as tells the two apart.
	Name string `json:"name"`
	Provenance
	PlanHash string        `json:"plan_hash"`
	Stop     evidence.Stop `json:"stop"`
	// Means are by condition: the mean over cases, in the paired blocks only.
	Means map[string]*float64 `json:"means"`
}

// Compare audits two runs of one design and pairs them over the blocks that are complete in both.
// It refuses different designs, saying how they differ, and a simulated run beside a live one.
func Compare(dirA, dirB string) (*Comparison, error) {
	dirs := [2]string{dirA, dirB}
	var results [2]*Result
	for i, dir := range dirs {
		result, err := Folder(dir)
		if err != nil {
			return nil, err
		}
		if result.table == nil {
			return nil, fmt.Errorf("%s is of kind %s, so it has no responses to compare; name a folder that labspec run wrote", dir, result.Kind)
		}
		results[i] = result
	}
	a, b := results[0], results[1]
	if a.Audit.DesignHash != b.Audit.DesignHash {
		return nil, differentDesigns(dirA, dirB)
	}
	if a.Kind != b.Kind || a.Simulated != b.Simulated {
		return nil, fmt.Errorf("%s is %s and %s is %s. Simulated and live results are never mixed; compare two runs of one kind",
			dirA, a.kindInWords(), dirB, b.kindInWords())
	}

	c := &Comparison{
		Experiment: a.Experiment, Version: a.Version, DesignHash: a.Audit.DesignHash, Simulated: a.Simulated,
		Alpha: a.Alpha, Scale: a.table.scale, Blocks: len(a.table.rows),
	}
	for i, name := range runNames(dirs) {
		r := results[i]
		c.Runs[i] = Run{Name: name, Provenance: r.Provenance, PlanHash: r.Audit.PlanHash, Stop: r.Audit.Stop, Means: map[string]*float64{}}
	}
	for column := range a.table.conditions {
		c.pair(a.table, b.table, column)
	}
	conclude(c.Contrasts, c.Alpha)
	c.Conclusion = concludeInWords(c.Contrasts, c.Cases, c.Alpha)
	c.warn(results)
	return c, nil
}

func (p Provenance) kindInWords() string {
	if p.Simulated && p.Kind == evidence.KindLive {
		return "a live run answered by " + evidence.SimulatedModel
	}
	return string(p.Kind)
}

func runNames(dirs [2]string) [2]string {
	for _, shorten := range []func(string) string{filepath.Base, filepath.Clean} {
		if a, b := shorten(dirs[0]), shorten(dirs[1]); a != b {
			return [2]string{a, b}
		}
	}
	return [2]string{dirs[0] + " (1)", dirs[1] + " (2)"}
}

// pair makes a table in which the two runs are the conditions, and adds its contrast.
func (c *Comparison) pair(a, b *table, column int) {
	condition, t := a.conditions[column], *a
	t.conditions, t.rows = []string{c.Runs[0].Name, c.Runs[1].Name}, slices.Clone(a.rows)
	c.Paired = 0
	for i := range t.rows {
		t.rows[i].scores = []float64{a.rows[i].scores[column], b.rows[i].scores[column]}
		if t.rows[i].usable = a.rows[i].usable && b.rows[i].usable; t.rows[i].usable {
			c.Paired++
		}
	}
	contrast := t.planned([]evidence.Contrast{{A: t.conditions[0], B: t.conditions[1]}})[0]
	contrast.Condition = condition
	c.Contrasts, c.Cases = append(c.Contrasts, contrast), max(c.Cases, contrast.Cases)
	for _, run := range c.Runs {
		run.Means[condition] = defined(mean(caseMeans(t.rows, t.score(run.Name))))
	}
}

func (c *Comparison) warn(results [2]*Result) {
	// These are about the contrasts inside one run, and are worked out again for the pair.
	within := []string{"few_cases", "ceiling", "floor", "incomplete_blocks"}
	for i, result := range results {
		for _, warning := range result.Warnings {
			inBoth := slices.Contains(results[1-i].Warnings, warning)
			if slices.Contains(within, warning.Code) || (inBoth && i == 1) {
				continue
			}
			if !inBoth {
				warning.Message = "In " + c.Runs[i].Name + ": " + warning.Message
			}
			c.Warnings = append(c.Warnings, warning)
		}
	}
	a, b := results[0], results[1]
	if len(a.Audit.Seals) > 0 && slices.Equal(a.Audit.Seals, b.Audit.Seals) {
		c.Warnings = append(c.Warnings, warn("same_run", "The two folders hold the same run."))
	}
	if a.Judged != nil && a.Models[evidence.RoleJudge] != b.Models[evidence.RoleJudge] {
		c.Warnings = append(c.Warnings, warn("different_judges", "The runs have different judges (%s and %s), so a difference may be the judges' and not the outputs'.",
			a.Models[evidence.RoleJudge], b.Models[evidence.RoleJudge]))
	}
	c.Warnings = append(c.Warnings, fewCases(c.Cases, "case", c.Alpha, len(c.Contrasts))...)

	var top, bottom []string
	room := saturated * (c.Scale.High - c.Scale.Low)
	for _, contrast := range c.Contrasts {
		switch first, second := c.Runs[0].Means[contrast.Condition], c.Runs[1].Means[contrast.Condition]; {
		case first == nil || second == nil:
		case min(*first, *second) >= c.Scale.High-room:
			top = append(top, contrast.Condition)
		case max(*first, *second) <= c.Scale.Low+room:
			bottom = append(bottom, contrast.Condition)
		}
	}
	if len(top) > 0 {
		c.Warnings = append(c.Warnings, warn("ceiling", "Both runs are at the ceiling under %s, which does not show that they are equal.", listed(top)))
	}
	if len(bottom) > 0 {
		c.Warnings = append(c.Warnings, warn("floor", "Both runs are at the floor under %s, which does not show that they are equal.", listed(bottom)))
	}
	if c.Paired < c.Blocks {
		c.Warnings = append(c.Warnings, warn("incomplete_blocks", "The comparison leaves out %d of %s, which one run or both did not complete.%s",
			c.Blocks-c.Paired, text.Count(c.Blocks, "block"), eitherWay(c.Contrasts)))
	}
}
