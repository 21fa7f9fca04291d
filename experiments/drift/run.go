package drift

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/episodes"
	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/page"
	"github.com/labspec/labspec/experiments/drift/internal/results"
)

// An origin says which part of which labspec run a result covers.
type origin struct {
	Condition string   `json:"condition"`
	PlanHash  string   `json:"plan_hash"`
	Seals     []string `json:"seals"`
	// Reward names the primary score.
	Reward string `json:"reward_score"`
	// LeftOut counts the jobs that gave no dialogue, by the reason.
	LeftOut map[string]int `json:"left_out"`
	// ByFactors is empty unless the blocks differ in their factors.
	ByFactors []factorGroup `json:"by_factors"`

	tau2 bool
}

type factorGroup struct {
	Factors string `json:"factors"`
	Group
}

// analyzeRun gives a result for each condition that has a scored episode.
func analyzeRun(ctx context.Context, dir string, catalog match.Catalog, options Options) ([]outcome, error) {
	run, err := episodes.Read(ctx, dir, catalog.Writes())
	if err != nil {
		return nil, err
	}
	var outcomes []outcome
	files := run.Files
	for _, condition := range run.Conditions {
		from := &origin{Condition: condition.Name, PlanHash: run.Report.Audit.PlanHash, Seals: run.Report.Audit.Seals, Reward: run.Reward.Name, LeftOut: condition.LeftOut}
		if len(condition.Dialogues) == 0 {
			outcomes = append(outcomes, outcome{skipped: new(warn("no_episodes", "%s has no scored episode under condition %s (%s)", dir, condition.Name, from.reasons()))})
			continue
		}
		r := Result{Domain: condition.Domain, Condition: condition.Name, Source: dir, Model: condition.Model, Simulated: run.Report.Simulated, origin: from}
		tools := match.EveryTool()
		if from.tau2 = condition.Tau2; from.tau2 {
			if tools, err = catalog.Lookup(condition.Domain); err != nil {
				return nil, fmt.Errorf("%s: %w", dir, err)
			}
		}
		r.measure(&condition.Run, tools, options)
		from.ByFactors = byFactors(r.Dialogues)
		if n := from.leftOut(); n > 0 {
			r.warn("left_out", "left out %d of %s (%s), so the conditions may not cover the same tasks. labspec report compares them in pairs", n, text.Count(n+r.Overall.N, "job"), from.reasons())
		}
		for _, w := range run.Report.Warnings {
			if w.Code == "replay" || w.Code == "deviations" || w.Code == "shard" {
				r.warn(w.Code, "%s", strings.TrimSuffix(w.Message, "."))
			}
		}
		outcomes, files = append(outcomes, outcome{result: r, files: files}), nil // The first names them for all.
	}
	return outcomes, nil
}

// refuseOnRuns gives an error for an option that only τ²-bench's dialogues can use.
func (o Options) refuseOnRuns(runs []results.Source) error {
	switch {
	case o.Domain != "":
		return fmt.Errorf("--domain %s is for results files. A run needs none, as its plan lists its tools. Leave it out", o.Domain)
	case o.WriteTools != "" && !slices.ContainsFunc(runs, func(s results.Source) bool { return episodes.IsTau2(s.Path) }):
		return fmt.Errorf("--write-tools %s is for results files. A run's plan marks the tools that write, and its scores rest on that. Leave it out", o.WriteTools)
	}
	return nil
}

func (o *origin) leftOut() (n int) {
	for _, count := range o.LeftOut {
		n += count
	}
	return n
}

func (o *origin) reasons() string {
	words := map[string]string{episodes.Unfinished: "unfinished or not run", episodes.NoEpisode: "without a dialogue", episodes.NoGold: "without gold calls"}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(o.LeftOut)) {
		parts = append(parts, fmt.Sprint(o.LeftOut[reason], " ", cmp.Or(words[reason], reason)))
	}
	return strings.Join(parts, ", ")
}

func byFactors(dialogues []Dialogue) (groups []factorGroup) {
	if all := groupBy(dialogues, func(d Dialogue) string { return d.Factors }); len(all) > 1 {
		for _, alike := range all {
			groups = append(groups, factorGroup{alike[0].Factors, groupOf(alike, func(Dialogue) bool { return true })})
		}
	}
	return groups
}

func (o *origin) factorTable() page.Table {
	t := page.Table{Title: "Reward and GD by factor", Head: groupHead("blocks")}
	for _, g := range o.ByFactors {
		t.Rows = append(t.Rows, g.row(cmp.Or(g.Factors, "no factors")))
	}
	t.Notes = []string{"Blocks of one case with different factors are different tasks. Intervals and the test of length count the case once."}
	return t
}
