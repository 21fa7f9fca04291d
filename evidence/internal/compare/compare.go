// Package compare sets a new run against an old one, condition by condition, and checks for a regression.
//
// It holds no sentences: the Conclusion, the check's Reason and each Message are left for package wording.
// docs/statistics.md says what is paired with what.
package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// Options say how to compare. The zero value asks for two runs of one design.
type Options struct {
	// ByCase allows different designs.
	ByCase bool
	// Conditions are the pairs to compare. By default, conditions pair by name.
	Conditions []Pair
	// Score is the old run's name of the score that carries the conclusion. The default is that run's
	// primary one, so that a change cannot choose what it is measured by.
	Score string
	// Margin asks for a [Check]. It is the drop that is tolerated, in the score's units.
	Margin *float64
	// Names are what to call the two runs, if not by their folders. They must differ.
	Names [2]string
}

// A Comparison pairs two runs, the old and the new. Its JSON form is that of labspec compare --format json.
// It calls conditions, cases and scores by their names in the new run, whose design it describes.
type Comparison struct {
	Experiment string      `json:"experiment"`
	Version    int         `json:"version"`
	DesignHash string      `json:"design_hash"`
	Simulated  bool        `json:"simulated"`
	Runs       [2]Run      `json:"runs"`
	Conclusion string      `json:"conclusion"`
	Alpha      float64     `json:"alpha"`
	Scale      marks.Range `json:"scale"`
	// Paired counts those of the design's Blocks that are complete in both runs. A contrast needs only its
	// own condition, and may rest on more.
	Blocks int `json:"blocks"`
	Paired int `json:"paired_blocks"`
	Cases  int `json:"cases"`
	// Contrasts has, for each condition, the second run minus the first.
	Contrasts []marks.Contrast `json:"contrasts"`
	// Scores start with the one that carries the conclusion, and the other fields are about that one. JSON has
	// them only for a design that names them.
	Scores      []Score            `json:"-"`
	NamedScores []Score            `json:"scores,omitempty"`
	Warnings    []findings.Warning `json:"warnings"`
	Pairing     Pairing            `json:"pairing"`
	// Broke lists the cases whose score got worse, the largest loss first. Improved counts those that went the
	// other way. A doubtful reply counts as it is scored, as in the means.
	Broke    []BrokenCase `json:"broke"`
	Improved int          `json:"improved"`
	// Check is set if a margin was given.
	Check *Check `json:"check,omitzero"`
}

// A Run is one side of a [Comparison].
type Run struct {
	// Name is the folder's, with as much of its path as tells the two apart.
	Name string `json:"name"`
	findings.Provenance
	DesignHash string        `json:"design_hash"`
	PlanHash   string        `json:"plan_hash"`
	Stop       evidence.Stop `json:"stop"`
	// Means are by condition: the mean over cases, in the paired blocks only.
	Means map[string]*float64 `json:"means"`
	// Spending covers the whole run.
	Spending []findings.Spend `json:"spending,omitempty"`

	Folder *evidence.Folder `json:"-"`
	// Result is the run's own analysis.
	Result *findings.Result `json:"-"`

	firstBlock evidence.Block
}

// A Score is one score of a [Comparison].
type Score struct {
	Name          string      `json:"name"`
	Primary       bool        `json:"primary"`
	Scale         marks.Range `json:"scale"`
	LowerIsBetter bool        `json:"lower_is_better,omitzero"`
	// Paired counts the blocks that have this score under every condition in both runs.
	Paired int `json:"paired_blocks"`
	Cases  int `json:"cases"`
	// Means are by run, and then as in [Run].
	Means     [2]map[string]*float64 `json:"means"`
	Contrasts []marks.Contrast       `json:"contrasts"`

	// Old and New are the score's tables in the two runs.
	Old *marks.Table `json:"-"`
	New *marks.Table `json:"-"`
}

// A BrokenCase is a case whose score got worse under a condition. Old and New are means over its blocks.
type BrokenCase struct {
	Case      string  `json:"case"`
	Condition string  `json:"condition"`
	Old       float64 `json:"old"`
	New       float64 `json:"new"`
}

// Runs compares two audited runs. It refuses a simulated run beside a live one, and different designs unless
// they may be paired by case.
func Runs(before, after *audit.Run, opts Options) (*Comparison, error) {
	if err := refuse(before, after, opts); err != nil {
		return nil, err
	}
	c := &Comparison{}
	if err := c.pair(before, after, opts); err != nil {
		return nil, err
	}
	if s := c.Scores[0]; s.Old.Preference || s.New.Preference {
		return nil, fmt.Errorf("%s is a share of wins among a run's own conditions, so it cannot show that either run "+
			"is better. Make both versions conditions of one run; the earlier one's replies can be recorded", s.Name)
	}
	var primary []*marks.Table
	for i := range c.Scores {
		tables := c.tables(c.Scores[i])
		c.measure(&c.Scores[i], tables)
		if i == 0 {
			primary = tables
		}
	}
	c.summarize()
	if c.Worthless() == nil {
		c.findBroken(primary)
	}
	c.warnOfResults()
	if opts.Margin == nil {
		return c, nil
	}
	var err error
	c.Check, err = c.check(primary, *opts.Margin)
	return c, err
}

func refuse(before, after *audit.Run, opts Options) error {
	for _, run := range []*audit.Run{before, after} {
		if kind := run.Manifest.Kind; kind == evidence.KindPrepared || kind == evidence.KindAnalysis {
			return fmt.Errorf("%s is of kind %s, so it has no responses to compare; "+
				"name a folder that labspec run wrote", run.Dir, kind)
		}
	}
	if before.Audit.DesignHash != after.Audit.DesignHash && !opts.ByCase {
		diff, err := before.Diff(after.Folder)
		if err != nil {
			return err
		}
		return fmt.Errorf("the runs have different designs, so their blocks cannot be paired (- %s, + %s):\n  %s\n"+
			"Run one design twice, for example from one folder that labspec prepare wrote, "+
			"or pair them by case with --by-case", before.Dir, after.Dir, strings.Join(diff, "\n  "))
	}
	bothReal := !findings.ProvenanceOf(before).Simulated && !findings.ProvenanceOf(after).Simulated
	if a, b := kindOf(before), kindOf(after); a != b && !bothReal {
		return fmt.Errorf("%s is %s and %s is %s. Simulated and live results are never mixed; "+
			"compare two runs of one kind", before.Dir, a, after.Dir, b)
	}
	return nil
}

func kindOf(run *audit.Run) string {
	p := findings.ProvenanceOf(run)
	if p.Simulated && p.Kind != evidence.KindSimulated {
		return "a " + string(p.Kind) + " run answered by " + evidence.SimulatedModel
	}
	return string(p.Kind)
}

// tables returns one for each pair of conditions. Its two columns are the runs, and its rows the pairs of blocks.
// A row asks nothing of the runs' other conditions.
func (c *Comparison) tables(s Score) (tables []*marks.Table) {
	names := []string{c.Runs[0].Name, c.Runs[1].Name}
	alpha := s.Old.Alpha
	for i, t := range []*marks.Table{s.Old, s.New} {
		if c.Runs[i].Result.Audit.Blocks.Spared > 0 { // its scores chose where it stopped
			alpha = min(alpha, t.IntervalAlpha())
		}
	}
	for _, condition := range c.Pairing.Conditions {
		t := &marks.Table{
			Score: s.New.Score, Cases: s.New.Cases, Alpha: alpha, Seed: s.Old.Seed,
			Conditions: names, Planned: []evidence.Contrast{{A: names[0], B: names[1]}},
		}
		before, after := sideOf(s.Old, condition.Old), sideOf(s.New, condition.New)
		for _, pair := range c.Pairing.Blocks {
			t.Rows = append(t.Rows, pairedRow(s.New.Rows[pair[1]].Case, before.at(pair[0]), after.at(pair[1])))
		}
		tables = append(tables, t)
	}
	return tables
}

// A side is one run's values under one condition.
type side struct {
	table  *marks.Table
	column int
	// idle are the rows in which the score had nothing to measure.
	idle map[int]bool
}

func sideOf(t *marks.Table, condition string) side {
	s := side{t, t.Column(condition), map[int]bool{}}
	for _, gap := range t.Gaps {
		if gap.Cause == marks.NoValue && gap.Condition == condition {
			s.idle[gap.Row] = true
		}
	}
	return s
}

// An entry is what a side has in one block.
type entry struct {
	value float64
	doubt evidence.Doubt
	idle  bool
	// exempt is true if the score does not apply to the case.
	exempt bool
}

// at has no value for a case that the run's own rule excludes.
func (s side) at(row int) entry {
	r := s.table.Rows[row]
	if s.table.Pair != nil && !r.Usable {
		return entry{value: math.NaN()}
	}
	return entry{r.Values[s.column], r.Doubt(s.column), s.idle[row], r.Exempt}
}

func pairedRow(caseNumber int, before, after entry) marks.Row {
	r := marks.Row{
		Case:   caseNumber,
		Usable: !math.IsNaN(before.value) && !math.IsNaN(after.value),
		Void:   before.idle && after.idle || before.exempt || after.exempt,
		Exempt: before.exempt || after.exempt,
		Values: []float64{before.value, after.value},
	}
	if before.doubt != "" || after.doubt != "" {
		r.Doubts = []evidence.Doubt{before.doubt, after.doubt}
	}
	return r
}

func (c *Comparison) measure(s *Score, tables []*marks.Table) {
	s.Name, s.Scale, s.LowerIsBetter = s.New.Name, s.New.Scale, s.New.LowerIsBetter
	s.Means = [2]map[string]*float64{{}, {}}
	for i, t := range tables {
		contrast := t.TestPlanned()[0]
		contrast.Condition = c.Pairing.Conditions[i].New
		inTheWay := contrast.Doubts
		contrast.Doubts = nil
		for run, name := range t.Conditions {
			mean, _ := t.Level(t.Rows, name)
			s.Means[run][contrast.Condition] = marks.Defined(mean)
			if slices.ContainsFunc(inTheWay, func(d marks.Doubtful) bool { return d.Condition == name }) {
				contrast.Doubts = append(contrast.Doubts, c.doubtsOf(*s, c.Pairing.Conditions[i], run)...)
			}
		}
		s.Contrasts = append(s.Contrasts, contrast)
		s.Cases = max(s.Cases, contrast.Cases)
	}
	tables[0].Conclude(s.Contrasts) // again, as one family
	if c.Worthless() != nil {
		marks.Withhold(s.Contrasts)
	}
	s.Paired = c.countBlocks(func(pair int) bool {
		return !slices.ContainsFunc(tables, func(t *marks.Table) bool { return !t.Rows[pair].Usable })
	})
}

// doubtsOf counts the doubtful replies of one run, the old being 0. Its own table knows which limit would settle them.
func (c *Comparison) doubtsOf(s Score, condition Pair, run int) []marks.Doubtful {
	list := s.Old.Doubts(condition.Old)
	if run == 1 {
		list = s.New.Doubts(condition.New)
	}
	for i := range list {
		list[i].Condition += " in " + c.Runs[run].Name
	}
	return list
}

// Worthless returns the first of the runs whose replies are worthless, or nil.
func (c *Comparison) Worthless() *Run {
	for i, run := range c.Runs {
		if run.Result.Worthless() {
			return &c.Runs[i]
		}
	}
	return nil
}

// countBlocks counts the new run's blocks that are in a pair of which something holds.
func (c *Comparison) countBlocks(holds func(pair int) bool) int {
	found := map[int]bool{}
	for i, pair := range c.Pairing.Blocks {
		if holds(i) {
			found[pair[1]] = true
		}
	}
	return len(found)
}

// summarize fills in the fields that describe the new run and the first score.
func (c *Comparison) summarize() {
	after, first := c.Runs[1], &c.Scores[0]
	first.Primary = true
	c.Experiment, c.Version = after.Result.Experiment, after.Result.Version
	c.DesignHash, c.Simulated = after.DesignHash, after.Simulated
	c.Alpha, c.Scale, c.Blocks = first.Old.Alpha, first.Scale, len(first.New.Rows)
	c.Paired, c.Cases, c.Contrasts = first.Paired, first.Cases, first.Contrasts
	c.Runs[0].Means, c.Runs[1].Means = first.Means[0], first.Means[1]
	if len(after.Folder.Setup.Design.Scores) > 0 {
		c.NamedScores = c.Scores
	}
}

func (c *Comparison) findBroken(tables []*marks.Table) {
	for i, t := range tables {
		_, before := t.Level(t.Rows, c.Runs[0].Name)
		_, after := t.Level(t.Rows, c.Runs[1].Name)
		cases := marks.CaseMeans(t.Rows, func(r marks.Row) float64 { return float64(r.Case) })
		for n, number := range cases {
			change := t.Gain(t.Snap(after[n] - before[n]))
			if change > 0 {
				c.Improved++
			} else if change < 0 {
				id := t.Cases.List[int(number)]
				c.Broke = append(c.Broke, BrokenCase{id, c.Pairing.Conditions[i].New, before[n], after[n]})
			}
		}
	}
	loss := func(b BrokenCase) float64 { return math.Abs(b.New - b.Old) }
	slices.SortStableFunc(c.Broke, func(a, b BrokenCase) int { return cmp.Compare(loss(b), loss(a)) })
}
