package run

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness/internal/catalog"
	"github.com/labspec/labspec/harness/internal/plan"
)

// inheritPrices keeps the known price that a reused run had for a target, if the catalog has none now.
func inheritPrices(setup evidence.Setup, runs []*audit.Run) {
	for role, target := range setup.Targets {
		for _, run := range runs {
			_, priced := setup.Prices[target.Model]
			source := run.Setup.PriceSources[target.Model]
			if !priced && source != "" && mayReuse(target, run.Setup.Targets[role]) {
				setup.Prices[target.Model], setup.PriceSources[target.Model] = run.Setup.Prices[target.Model], source
			}
		}
	}
}

func checkPriced(setup evidence.Setup) error {
	for _, role := range slices.Sorted(maps.Keys(setup.Targets)) {
		target := setup.Targets[role]
		_, priced := setup.Prices[target.Model]
		switch {
		case setup.Design.Protocol.MaxCost == 0 || priced || target.API.Fake() || target.API == evidence.APIClient:
		case target.API == evidence.APIHTTP: // what it costs is its owner's affair, and the cap is for the models
		default:
			return fmt.Errorf("max_cost needs the price of %q, the %s's model; add it, "+
				"as in prices: {%[1]q: {input: 2, output: 8}}, in dollars for a million tokens", target.Model, role)
		}
	}
	return nil
}

// checkSpending refuses a run that would pay for more than its user is likely to expect.
func checkSpending(exp plan.Experiment, p plan.Plan, bound binding, opts Options) error {
	setup := bound.setup
	var lost error
	if !opts.IgnoreMissing && !setup.IsReplay() {
		lost = checkCollected(bound.sources)
		if !opts.AutoReuse { // whoever deleted a run at hand meant to
			lost = cmp.Or(lost, checkNoneIsLost(bound.sources))
		}
	}
	isBilled := bound.kind != evidence.KindSimulated && len(setup.Prices) > 0
	hasRule := p.NeedsCapAbove() > 0 || p.Design.Protocol.MaxCost > 0
	unusable := checkSameDefaults(bound.sources, setup)
	mayBeRefused := lost != nil || unusable != nil || isBilled && hasRule
	if !mayBeRefused {
		return nil
	}
	f := newForecaster(p, setup)
	if err := f.addPlan(exp, bound.sources); err != nil {
		return err
	}
	if lost != nil && f.Jobs > 0 {
		return lost
	}
	if unusable != nil && f.Jobs == p.JobsIn(opts.Shard) {
		return unusable
	}
	if why := f.refusal(); why != "" && isBilled {
		return fmt.Errorf("nothing was sent: %s", why)
	}
	return nil
}

// refusal says why a live run would not start, and what to change. It is empty if it would.
func (f *forecaster) refusal() string {
	likely, above := f.likely.Dollars(), f.plan.NeedsCapAbove()
	switch {
	case f.Setup.Design.Protocol.MaxCost > 0:
		return f.uncappable
	case above == 0 || likely <= above:
		return ""
	}
	why := fmt.Sprintf("the run is forecast to cost about %s, and above %s it needs a cap; "+
		"set one in the protocol, such as max_cost: %.0f",
		text.Dollars(likely), text.Dollars(above), math.Ceil(2*likely))
	if f.plan.Frozen {
		why += ". The design is frozen, so raise its version too, and freeze it again"
	}
	return why
}

// uncappedLimit is what a run without max_cost may spend before it stops to ask, or 0. It is far enough above the
// forecast that needs a cap for only a wrong forecast to reach it. Shards share it.
func uncappedLimit(p plan.Plan, kind evidence.Kind, shard evidence.Shard) evidence.Micros {
	if p.Design.Protocol.MaxCost > 0 || kind == evidence.KindSimulated {
		return 0
	}
	return evidence.Micros(2 * p.NeedsCapAbove() * 1e6 / float64(max(shard.Of, 1)))
}

// checkCharge stops a run whose cap no longer holds, or that has none and costs far more than its forecast.
func (e *executor) checkCharge(request evidence.Request, result *evidence.Result) {
	if charge := result.Usage.Surcharge; charge != "" && result.Cost == nil && e.needsKnownCost(request) {
		e.stop.halt(evidence.StopBudget, fmt.Sprintf("the server charged for %s, which the prices do not cover, "+
			"so max_cost cannot be kept; leave out one of the two", text.Line(charge)))
	}
	t := e.totals
	spent := t.knownCost - t.earlierCost
	coming := spent * evidence.Micros(len(t.inFlight)) / evidence.Micros(max(t.segment.Responses, 1))
	if !e.setup.Batch && e.uncappedLimit > 0 && spent+coming > e.uncappedLimit && t.jobs < e.planned {
		e.stop.halt(evidence.StopOverForecast, fmt.Sprintf("the run has no max_cost, and has reached about %s, far "+
			"more than its forecast. Each resume may spend as much again; or set max_cost, and reuse this run",
			text.Dollars(e.uncappedLimit.Dollars())))
	}
}

// billed is the usage that a reply is paid for, or nil if that is not known. A request that the server
// turned away with an error status is not billed.
func billed(r evidence.Reply) *evidence.Usage {
	switch {
	case r.Usage.Input != nil && r.Usage.Output != nil:
		return &r.Usage
	case r.Class == evidence.ClassHTTPError:
		return &evidence.Usage{Input: new(int64), Output: new(int64)}
	}
	return nil
}

// listPrice is that of a request's model, or nil if it is not known.
func (e *executor) listPrice(r evidence.Request) *evidence.Price {
	if price, priced := e.setup.Prices[r.Model]; priced {
		return &price
	}
	role := e.setup.Targets[r.Role]
	if r.Target == nil || role.API.Fake() {
		return nil
	}
	own := evidence.Target{API: r.Target.API, Model: r.Model, BaseURL: cmp.Or(r.Target.BaseURL, role.BaseURL)}
	if model, known := catalog.Find(own); known {
		return &model.Price
	}
	return nil
}

// priceOf is what the run pays for a request's model.
func (e *executor) priceOf(r evidence.Request) (_ evidence.Price, known bool) {
	price := e.listPrice(r)
	switch {
	case price == nil:
		return evidence.Price{}, false
	case e.setup.Batch:
		return price.InBatch(), true
	}
	return *price, true
}

func (e *executor) costOf(request evidence.Request, r evidence.Reply) *evidence.Micros {
	if r.Usage.Billed != nil {
		return r.Usage.Billed
	}
	if price, priced := e.priceOf(request); priced && billed(r) != nil {
		return price.Cost(*billed(r))
	}
	return nil
}

// mostCost is the most that a request can cost, in any way that its input can be cached. It is 0 in a tier whose price
// is not known.
func mostCost(price evidence.Price, api evidence.API, worst plan.WorstCase, output int64) (most evidence.Micros) {
	input := &worst.Input
	usages := []evidence.Usage{{}, {Cached: input}}
	if worst.Cached || api != evidence.APIAnthropic { // the others may write unasked
		usages = append(usages, evidence.Usage{CacheWrite: input})
	}
	if worst.CachedLong {
		usages = append(usages, evidence.Usage{CacheWrite: input, CacheWriteLong: input})
	}
	for _, usage := range usages {
		usage.Input, usage.Output = input, &output
		most = max(most, *cmp.Or(price.Cost(usage), new(evidence.Micros)))
	}
	return most
}

// whyUncappable says why no reserve can cover a request, and what to change. It is empty if one can.
func whyUncappable(model string, price evidence.Price, worst plan.WorstCase) string {
	if worst.Unbounded != "" {
		return fmt.Sprintf("a request has %s, whose cost has no bound in tokens, so max_cost could not be kept; "+
			"leave out one of the two", text.Line(worst.Unbounded))
	}
	if _, known := price.At(worst.Input); !known {
		return fmt.Sprintf("a request may pass %d input tokens, above which the price of %s is not known, so max_cost "+
			"could not be kept; give the dearest price that applies, as in prices: {%[2]q: {input: %g, output: %g, "+
			"above: {tokens: %[1]d, input: PRICE, output: PRICE}}}",
			price.Above.Tokens, model, price.Input, price.Output)
	}
	return ""
}
