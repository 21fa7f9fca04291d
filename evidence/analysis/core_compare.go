package analysis

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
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
	// Scores is set for a design that names its scores. The first is primary, and the other fields are about it.
	Scores   []ComparedScore `json:"scores,omitempty"`
	Warnings []Warning       `json:"warnings"`
}

// A ComparedScore is one score of a [Comparison].
type ComparedScore struct {
	Name    string `json:"name"`
	Primary bool   `json:"primary"`
	Range   Range  `json:"range"`
	// LowerIsBetter is as in [Score].
	LowerIsBetter bool `json:"lower_is_better,omitzero"`
	// Paired counts the blocks that have this score under every condition in both runs.
	Paired int `json:"paired_blocks"`
	Cases  int `json:"cases"`
	// Means are by run, and then as in [Run].
	Means     [2]map[string]*float64 `json:"means"`
	Contrasts []Contrast             `json:"contrasts"`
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
	// Spending is as in [Result], over the whole run.
	Spending []Spend `json:"spending,omitempty"`
}

// Compare audits two runs of one design and pairs them over the blocks that are complete in both.
// It refuses different designs, saying how they differ, and a simulated run beside a live one.
func Compare(dirA, dirB string) (*Comparison, error) {
	dirs := [2]string{dirA, dirB}
	var runs [2]*audit.Run
	for i, dir := range dirs {
		run, err := audit.Open(dir)
		if err != nil {
			return nil, err
		}
		if kind := run.Manifest.Kind; kind == evidence.KindPrepared || kind == evidence.KindAnalysis {
			return nil, fmt.Errorf("%s is of kind %s, so it has no responses to compare; name a folder that labspec run wrote", dir, kind)
		}
		runs[i] = run
	}
	if runs[0].Audit.DesignHash != runs[1].Audit.DesignHash {
		return nil, differentDesigns(runs[0].Folder, runs[1].Folder)
	}
	a, errA := Of(runs[0])
	b, errB := Of(runs[1])
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	if a.Kind != b.Kind || a.Simulated != b.Simulated {
		return nil, fmt.Errorf("%s is %s and %s is %s. Simulated and live results are never mixed; compare two runs of one kind",
			dirA, a.kindInWords(), dirB, b.kindInWords())
	}

	results, names := [2]*Result{a, b}, runNames(dirs)
	c := &Comparison{
		Experiment: a.Experiment, Version: a.Version, DesignHash: a.Audit.DesignHash, Simulated: a.Simulated,
		Alpha: a.Alpha, Blocks: len(a.tables[0].rows),
	}
	for i := range a.tables {
		c.Scores = append(c.Scores, compareScore(a.tables[i], b.tables[i], names))
	}
	primary := &c.Scores[0]
	primary.Primary = true
	c.Scale, c.Paired, c.Cases, c.Contrasts = primary.Range, primary.Paired, primary.Cases, primary.Contrasts
	for i, name := range names {
		r := results[i]
		c.Runs[i] = Run{Name: name, Provenance: r.Provenance, PlanHash: r.Audit.PlanHash, Stop: r.Audit.Stop, Means: primary.Means[i], Spending: r.Spending}
	}
	if len(runs[0].Setup.Design.Scores) == 0 {
		c.Scores = nil
	}
	c.Conclusion = concludeInWords(c.Contrasts, c.Cases, c.Alpha) + a.tables[0].direction()
	c.warn(results)
	return c, nil
}

func differentDesigns(a, b *evidence.Folder) error {
	diff, err := a.Diff(b)
	if err != nil {
		return err
	}
	return fmt.Errorf("the runs have different designs, so their blocks cannot be paired (- %s, + %s):\n  %s\nRun one design twice, for example from one folder that labspec prepare wrote",
		a.Dir, b.Dir, strings.Join(diff, "\n  "))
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

func compareScore(a, b *table, runs [2]string) ComparedScore {
	c := ComparedScore{Name: a.id, Range: a.scale, LowerIsBetter: a.lowerIsBetter, Means: [2]map[string]*float64{{}, {}}}
	for column := range a.conditions {
		c.pair(a, b, column, runs)
	}
	conclude(c.Contrasts, a.alpha)
	return c
}

// pair makes a table in which the two runs are the conditions, and adds its contrast.
func (c *ComparedScore) pair(a, b *table, column int, runs [2]string) {
	condition, t := a.conditions[column], *a
	t.conditions, t.rows = runs[:], slices.Clone(a.rows)
	t.planned, t.plannedLevels = []evidence.Contrast{{A: t.conditions[0], B: t.conditions[1]}}, nil
	for i := range t.rows {
		t.rows[i].values = []float64{a.rows[i].values[column], b.rows[i].values[column]}
		t.rows[i].usable = a.rows[i].usable && b.rows[i].usable
	}
	c.Paired = len(t.rows) - t.blocksLeftOut()
	contrast := t.testPlanned()[0]
	contrast.Condition = condition
	c.Contrasts, c.Cases = append(c.Contrasts, contrast), max(c.Cases, contrast.Cases)
	for i, run := range runs {
		c.Means[i][condition] = defined(mean(caseMeans(t.rows, t.under(run))))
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
	if i := slices.IndexFunc(a.tables, func(t *table) bool { return t.judge != "" && a.Models[t.judge] != b.Models[t.judge] }); i >= 0 {
		judge := a.tables[i].judge
		c.Warnings = append(c.Warnings, warn("different_judges", "The runs have different judges (%s and %s), so a difference may be the judges' and not the outputs'.",
			a.Models[judge], b.Models[judge]))
	}
	c.Warnings = append(c.Warnings, fewCases(c.Cases, "case", c.Alpha, len(c.Contrasts))...)

	var pairs []rivals
	for _, contrast := range c.Contrasts {
		pairs = append(pairs, rivals{contrast.Condition, []*float64{c.Runs[0].Means[contrast.Condition], c.Runs[1].Means[contrast.Condition]}})
	}
	c.Warnings = append(c.Warnings, a.tables[0].saturation(pairs,
		"Both runs are at the ceiling under NAMES, which does not show that they are equal.",
		"Both runs are at the floor under NAMES, which does not show that they are equal.")...)
	if c.Paired < c.Blocks {
		why := "which one run or both did not complete"
		if a.tables[0].declared {
			why = "in which one run or both lack a value of " + a.tables[0].id
		}
		c.Warnings = append(c.Warnings, warn("incomplete_blocks", "The comparison leaves out %d of %s, %s.%s",
			c.Blocks-c.Paired, text.Count(c.Blocks, "block"), why, eitherWay(c.Contrasts)))
	}
}
