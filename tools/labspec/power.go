package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/internal/console"
)

type powerCmd struct {
	sourceArgs
	Effect      *float64 `placeholder:"SIZE" help:"The true difference to detect, such as 0.2."`
	Baseline    *float64 `placeholder:"LEVEL" help:"The accuracy from which the effect is a drop (default 0.9)."`
	Spread      float64  `placeholder:"POINTS" help:"The standard deviation of a case's difference in a rating."`
	Discordance *float64 `placeholder:"SHARE" help:"The share of cases that only one of two conditions gets right."`
	Pilot       string   `placeholder:"RUN" help:"Measure the discordance or the spread in this earlier run."`
	Cases       *int     `placeholder:"N" help:"Simulate this many cases in place of the design's."`
	Seed        uint64   `default:"1" help:"The simulation's seed."`
	JSON        bool     `help:"Print JSON."`
}

func (*powerCmd) Help() string {
	return `Simulates runs of the design, decides each as the report would, and says how many cases would
give an 80% chance, and how many a run takes and what they cost. It needs no model and sends nothing.

The effect is in the primary score's units. For a rating or a number, --baseline is the lower mean,
and --spread defaults to 15% of the scale. --discordance is for right and wrong answers.

With choose, it forecasts the requests and the cost of a choice. The effect is then how far the worst
condition is from the best, by default a quarter of the scale. A pilot gives their scores in its place.

    labspec power position --effect 0.2
    labspec power prompts --config labspec.yaml --effect 0.05 --pilot runs/first`
}

func (c *powerCmd) Run(a *app) error {
	exp := c.experiment()
	plan, err := harness.Inspect(exp)
	if err != nil {
		return err
	}
	survey, err := surveyOf(exp, plan)
	if err != nil {
		return err
	}
	cases, blocks := survey.cases, plan.Blocks
	for _, level := range survey.levels { // a contrast of levels is as weak as the smallest
		if cmp.Or(level.blocks-blocks, level.cases-cases) < 0 {
			cases, blocks = level.cases, level.blocks
		}
	}
	opts := analysis.PowerOptions{
		Cases: cases, BlocksPerCase: (blocks + cases/2) / cases,
		Baseline: c.Baseline, Spread: c.Spread, Seed: c.Seed, RequestsPerCase: float64(plan.MostCalls) / float64(cases),
	}
	if !survey.sampled && c.Pilot == "" { // repeats are then near copies, and add nothing
		opts.BlocksPerCase = min(opts.BlocksPerCase, len(survey.groups))
	}
	switch primary := plan.Design.Measures()[0]; {
	case c.Effect != nil:
		opts.Effect = *c.Effect
	case plan.Design.Analysis.Choose == nil:
		return errors.New("give the true difference to detect, as in --effect 0.2")
	case c.Pilot == "":
		opts.Effect = (primary.Max - primary.Min) / 4
	}
	if plan.Episodes > 0 {
		opts.CallsPerCase = float64(plan.MostCalls) / float64(cases)
	}
	if c.Discordance != nil {
		if *c.Discordance == 0 {
			return errors.New("conditions that never disagree cannot differ; " +
				"give a --discordance of at least the effect")
		}
		opts.Discordance = *c.Discordance
	}
	if c.Pilot != "" {
		opts.Pilot, err = analysis.Folder(c.Pilot)
		if err != nil {
			return err
		}
	}
	if err := addCost(&opts, exp, plan, survey.cases); err != nil {
		return err
	}
	if c.Cases != nil {
		opts.Cases = *c.Cases
	}
	format := report.Text
	if c.JSON {
		format = report.JSON
	}
	return report.Power(a.stdout, plan.Design, opts, format)
}

// addPilotsCosts goes by each job's own mean, since a pilot that dropped conditions ran some far more than others.
func addPilotsCosts(opts *analysis.PowerOptions, conditions []string) (known bool) {
	_, dollars := opts.Pilot.PerBlock(conditions)
	if !(dollars > 0) {
		return false
	}
	blocks := float64(opts.BlocksPerCase)
	opts.CostPerCase, opts.CostFrom = blocks*dollars, "A job costs what it did in the pilot."
	opts.Costs = map[string]float64{}
	for _, effort := range opts.Pilot.PerJob {
		opts.Costs[effort.Condition] = blocks * *cmp.Or(effort.Cost, new(0.0))
	}
	return true
}

// addCost gives the options a cost for each case, if the pilot or the prices tell.
func addCost(opts *analysis.PowerOptions, exp harness.Experiment, plan harness.Plan, cases int) error {
	if opts.Pilot != nil && plan.Design.Analysis.Choose != nil && addPilotsCosts(opts, plan.Design.Conditions) {
		return nil
	}
	if pilot := opts.Pilot; pilot != nil && pilot.Audit.Cost != nil && pilot.Audit.Reused == 0 {
		perJob := *pilot.Audit.Cost / float64(max(1, pilot.Audit.Planned-pilot.Audit.NotRun))
		opts.CostPerCase = perJob * float64(plan.Jobs) / float64(cases)
		opts.CostFrom = "A job costs what one of the pilot's did."
		return nil
	}
	targets, _, _ := targetsOf(plan, console.EndpointFlags{}, false) // only a flag can be wrong
	if len(exp.Prices) == 0 && len(targets) == 0 {
		return nil
	}
	outlook, err := harness.Estimate(exp, targets, harness.Deviations{}, nil)
	if err != nil || outlook.Likely == nil {
		return err
	}
	opts.CostPerCase = outlook.Likely.Dollars() / float64(cases)
	opts.Costs = map[string]float64{}
	for _, condition := range plan.Design.Conditions {
		opts.Costs[condition] = outlook.LikelyUnder[condition].Dollars() / float64(cases)
	}
	opts.CostFrom = "The cost is the rough estimate of labspec plan, which a pilot run would measure. The prices are " +
		strings.Join(outlook.Setup.DescribePrices(), "; ") + "."
	return nil
}
