package marks

import (
	"cmp"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// A Cost is what a job's replies take at list prices. Caching, reuse and failed attempts make no difference to it, so
// neither does timing. A part that is not known is NaN.
type Cost struct{ Dollars, Tokens float64 }

// A CostUnit is what a choice weighs its conditions by.
type CostUnit string

// The units. Without one, no cost is known.
const (
	Dollars CostUnit = "dollars"
	// Tokens stand in where there are no prices, and every condition asks one model.
	Tokens CostUnit = "tokens"
)

// costsIn is nil for a table without a Setup.
func (t *Table) costsIn(run evidence.BlockRun) []Cost {
	if t.Setup == nil {
		return nil
	}
	return Map(t.Conditions, func(condition string) Cost {
		i := JobUnder(run.Block, condition)
		return listCost(t.Setup, run.Block.Jobs[i], run.Jobs[i])
	})
}

// listCost leaves out a simulated user, who is part of the test and not of what is chosen, and embeddings, which are
// not of a role's model.
func listCost(setup *evidence.Setup, job evidence.Job, ran evidence.JobRun) Cost {
	unknown := Cost{math.NaN(), math.NaN()}
	counted := filter(ran.Attempts, func(try *evidence.AttemptRun) bool {
		aside := try.Purpose == evidence.PurposeUser || try.Purpose == evidence.PurposeEmbedding
		return try.Class() == evidence.ClassResponse && !aside
	})
	if ran.Response() == nil || len(counted) == 0 {
		return unknown
	}
	var cost Cost
	for _, try := range counted {
		usage := try.Result.Usage
		if usage.Input == nil || usage.Output == nil {
			return unknown
		}
		// Some providers show reasoning only in the total.
		input, output := *usage.Input, max(*usage.Output, *cmp.Or(usage.Total, usage.Input)-*usage.Input)
		cost.Tokens += float64(input + output)
		listed, priced := setup.Prices[setup.Targets[cmp.Or(try.Role, job.Role)].Model]
		price, known := listed.At(input)
		cost.Dollars += (float64(input)*price.Input + float64(output)*price.Output) / 1e6
		if !priced || !known {
			cost.Dollars = math.NaN()
		}
	}
	return cost
}

// meanCosts returns that of one job under each condition, over the jobs whose cost is known. Conditions that ask one
// model, which counts no tokens, cost the same in no unit.
func (t *Table) meanCosts() ([]float64, CostUnit) {
	dollars := t.meansOf(func(c Cost) float64 { return c.Dollars })
	tokens := t.meansOf(func(c Cost) float64 { return c.Tokens })
	known := func(cost float64) bool { return !math.IsNaN(cost) }
	switch {
	case slices.ContainsFunc(dollars, known):
		return dollars, Dollars
	case !t.asksOneModel():
		return dollars, ""
	case slices.ContainsFunc(tokens, known):
		return tokens, Tokens
	}
	return make([]float64, len(t.Conditions)), ""
}

func (t *Table) meansOf(part func(Cost) float64) []float64 {
	sums, counts := make([]float64, len(t.Conditions)), make([]float64, len(t.Conditions))
	for _, r := range t.Rows {
		for column, cost := range r.Costs {
			if !math.IsNaN(part(cost)) {
				sums[column] += part(cost)
				counts[column]++
			}
		}
	}
	for column := range sums {
		sums[column] /= counts[column]
	}
	return sums
}

// asksOneModel takes each service or command for a model of its own.
func (t *Table) asksOneModel() bool {
	var models Names
	for _, role := range t.Subjects {
		models.Number(cmp.Or(t.Setup.Targets[role].Model, role))
	}
	return len(models.List) <= 1
}
