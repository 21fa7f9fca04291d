package compare

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// A Pair is one thing's names in the old run and the new.
type Pair struct {
	Old string `json:"old"`
	New string `json:"new"`
}

func oldNames(pairs []Pair) []string { return marks.Map(pairs, func(p Pair) string { return p.Old }) }
func newNames(pairs []Pair) []string { return marks.Map(pairs, func(p Pair) string { return p.New }) }

// A Pairing says what a [Comparison] set against what.
type Pairing struct {
	Conditions []Pair `json:"conditions"`
	// Differences are those between the designs, as [evidence.Folder.Diff] lists them.
	Differences []string `json:"differences,omitempty"`
	// Moved cases have another id, and were paired by their question and expected answer.
	Moved []Pair `json:"moved_cases,omitempty"`
	// The rest are left out. A Changed case kept its id, but not its question or its expected answer.
	Changed []string `json:"changed_cases,omitempty"`
	Added   []string `json:"added_cases,omitempty"`
	Removed []string `json:"removed_cases,omitempty"`
	// Untaken counts the cases of both plans that a run did not take: it stopped at a look, or is a shard.
	Untaken int `json:"untaken_cases,omitzero"`

	// Cases has every pair of cases, in the order of the new run.
	Cases []Pair `json:"-"`
	// Blocks has every pair of blocks, as indexes in the old run and the new.
	Blocks [][2]int `json:"-"`
	// WithoutFields is true if cases could not be checked because a run lacks their fields.
	WithoutFields bool `json:"-"`

	// unpaired are the old run's cases that were changed or removed, and untaken those that Untaken counts.
	unpaired, untaken []caseRows
}

// caseRows are a case's rows in the two runs' tables.
type caseRows struct{ old, new []int }

// pair reads both runs, and finds the conditions, scores, cases and blocks in which they meet.
func (c *Comparison) pair(before, after *audit.Run, opts Options) error {
	c.Runs[0].Name, c.Runs[1].Name = runNames(before.Dir, after.Dir)
	if opts.Names[0] != opts.Names[1] {
		c.Runs[0].Name, c.Runs[1].Name = opts.Names[0], opts.Names[1]
	}
	err := c.pairConditions(before.Setup.Design.Conditions, after.Setup.Design.Conditions, opts.Conditions)
	if err != nil {
		return err
	}
	if err := c.Runs[0].read(before); err != nil {
		return err
	}
	if err := c.Runs[1].read(after); err != nil {
		return err
	}
	if err := c.pairScores(opts.Score); err != nil {
		return err
	}
	if err := c.pairCases(); err != nil {
		return err
	}
	if c.Runs[0].DesignHash == c.Runs[1].DesignHash {
		return nil
	}
	c.warnOfScoring()
	c.Pairing.Differences, err = differences(before.Folder, after.Folder)
	return err
}

func runNames(a, b string) (string, string) {
	for _, shorten := range []func(string) string{filepath.Base, filepath.Clean} {
		if shorten(a) != shorten(b) {
			return shorten(a), shorten(b)
		}
	}
	return a + " (1)", b + " (2)"
}

func (r *Run) read(run *audit.Run) error {
	result, err := findings.Of(run, func(block evidence.BlockRun) error {
		if block.Index == 0 {
			r.firstBlock = block.Block
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.Folder, r.Result = run.Folder, result
	r.Provenance, r.Spending = result.Provenance, result.Spending
	r.DesignHash, r.PlanHash, r.Stop = run.Audit.DesignHash, run.Audit.PlanHash, run.Audit.Stop
	return nil
}

// differences keeps the first block that differs only if that shows an edit which the templates do not. Otherwise
// it would repeat the edit, or show only how looks shuffled the cases.
func differences(before, after *evidence.Folder) ([]string, error) {
	lines, err := before.Diff(after)
	was, now := before.Setup.Design, after.Setup.Design
	explained := !slices.Equal(was.Templates, now.Templates) || !slices.Equal(was.Analysis.Looks, now.Analysis.Looks)
	first := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "! first in ") })
	if first > 0 && explained {
		lines = lines[:first]
	}
	return lines, err
}

func without(all, others []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(others, name) })
}

func (c *Comparison) pairConditions(before, after []string, asked []Pair) error {
	oldRun, newRun := c.Runs[0].Name, c.Runs[1].Name
	for i, pair := range asked {
		switch {
		case !slices.Contains(before, pair.Old):
			return fmt.Errorf("%s has no condition %q; it has %q", oldRun, pair.Old, before)
		case !slices.Contains(after, pair.New):
			return fmt.Errorf("%s has no condition %q; it has %q", newRun, pair.New, after)
		case slices.ContainsFunc(asked[:i], func(other Pair) bool { return other.New == pair.New }):
			return fmt.Errorf("the condition %q of %s is paired twice; name it once", pair.New, newRun)
		}
	}
	if len(asked) > 0 {
		c.Pairing.Conditions = asked
		return nil
	}
	gone, fresh := without(before, after), without(after, before)
	renamed := len(gone) == 1 && len(fresh) == 1
	for _, name := range after {
		if slices.Contains(before, name) {
			c.Pairing.Conditions = append(c.Pairing.Conditions, Pair{name, name})
		} else if renamed {
			c.Pairing.Conditions = append(c.Pairing.Conditions, Pair{gone[0], name})
		}
	}
	switch {
	case len(c.Pairing.Conditions) == 0:
		return fmt.Errorf("the runs share no condition: %s has %q, and %s has %q. "+
			"Say which to compare, as in --condition OLD=NEW", oldRun, before, newRun, after)
	case renamed:
		c.warn(RenamedCondition, gone[0], fresh[0])
	case len(gone)+len(fresh) > 0:
		c.warn(UnpairedConditions, slices.Concat(gone, fresh)...)
	}
	return nil
}

// table returns nil if the run has no score of this name.
func (r Run) table(name string) *marks.Table {
	if s, err := r.Result.Score(name); err == nil {
		return s.Table
	}
	return nil
}

func (s Score) sameScale() bool {
	return s.Old.Scale == s.New.Scale && s.Old.LowerIsBetter == s.New.LowerIsBetter
}

func (c *Comparison) pairScores(name string) error {
	first, err := c.pairFirstScore(name)
	if err != nil {
		return err
	}
	c.Scores = []Score{first}
	var unpaired []string
	for _, s := range c.Runs[1].Result.Scores {
		pair := Score{Old: c.Runs[0].table(s.Name), New: s.Table}
		switch {
		case pair.New == first.New:
		case pair.Old != nil && pair.sameScale():
			c.Scores = append(c.Scores, pair)
		default:
			unpaired = append(unpaired, s.Name)
		}
	}
	for _, s := range c.Runs[0].Result.Scores {
		if s.Table != first.Old && c.Runs[1].table(s.Name) == nil {
			unpaired = append(unpaired, s.Name)
		}
	}
	if len(unpaired) > 0 {
		c.warn(UnpairedScores, unpaired...)
	}
	return nil
}

// pairFirstScore finds the score that carries the conclusion. It follows a primary one that was renamed.
func (c *Comparison) pairFirstScore(name string) (Score, error) {
	before, after := c.Runs[0], c.Runs[1]
	asked, err := before.Result.Score(name)
	if err != nil {
		return Score{}, fmt.Errorf("%s: %w", before.Name, err)
	}
	s := Score{Old: asked.Table, New: after.table(asked.Name)}
	newPrimary := after.table("")
	couldBeRenamed := asked.Primary && before.table(newPrimary.Name) == nil && s.Old.Numeric == newPrimary.Numeric
	if s.New == nil && couldBeRenamed {
		s.New = newPrimary
		c.warn(RenamedScore, s.Old.Name, s.New.Name)
	}
	const remedy = "Name a score that both have with --score, or score both runs in one way: " +
		"a run with --reuse RUN does that without asking again"
	switch {
	case s.New == nil:
		return s, fmt.Errorf("%s has no score %s, by which %s is measured. %s",
			after.Name, asked.Name, before.Name, remedy)
	case !s.sameScale():
		return s, fmt.Errorf("the runs are measured on different scales: %s by %s, and %s by %s. %s",
			before.Name, scaleOf(s.Old), after.Name, scaleOf(s.New), remedy)
	case name == "" && s.New != newPrimary:
		c.warn(DifferentPrimary, s.Old.Name, newPrimary.Name)
	}
	return s, nil
}

func scaleOf(t *marks.Table) string {
	scale := fmt.Sprintf("%s, from %g to %g", t.Name, t.Scale.Low, t.Scale.High)
	if t.LowerIsBetter {
		scale += ", where lower is better"
	}
	return scale
}

// pairBlocks sets a case's blocks against each other within the groups that both runs have for it, or
// all together if there is none.
func (c *Comparison) pairBlocks(rows caseRows) {
	before, after := c.Scores[0].Old, c.Scores[0].New
	oldGroups, newGroups := byGroup(before, rows.old), byGroup(after, rows.new)
	joined := len(c.Pairing.Blocks)
	for _, row := range rows.new {
		group := groupOf(after, row)
		if newGroups[group][0] == row {
			c.joinBlocks(oldGroups[group], newGroups[group])
		}
	}
	if len(c.Pairing.Blocks) == joined {
		c.joinBlocks(rows.old, rows.new)
	}
}

// joinBlocks pairs equal numbers of blocks in order. Unequal ones pair each with each, which gives the difference of
// the two means.
func (c *Comparison) joinBlocks(before, after []int) {
	for n, newRow := range after {
		for m, oldRow := range before {
			if n == m || len(before) != len(after) {
				c.Pairing.Blocks = append(c.Pairing.Blocks, [2]int{oldRow, newRow})
			}
		}
	}
}

func groupOf(t *marks.Table, row int) string { return t.Groups.List[t.Rows[row].Group] }

func byGroup(t *marks.Table, rows []int) map[string][]int {
	groups := map[string][]int{}
	for _, row := range rows {
		groups[groupOf(t, row)] = append(groups[groupOf(t, row)], row)
	}
	return groups
}
