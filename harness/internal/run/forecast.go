package run

import (
	"cmp"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/harness/internal/plan"
)

// A Forecast says what a run would send, and what that would cost.
type Forecast struct {
	// Setup has the prices and the output limits that the run would have.
	Setup evidence.Setup
	// Reused counts the jobs that earlier runs have replies for. An episode counts when it is unchanged
	// and was finished.
	Reused int
	// Assumed of those have an agent or an environment, whose code is taken to act as it did. If it does
	// not, they make new requests, so they leave Most without a bound too.
	Assumed int
	// Jobs are the others, and MostCalls the most requests that they could make, without retries.
	Jobs, MostCalls int
	// Likely takes a rough count of the prompts, and replies and episodes of a usual length. Most is the sum of the
	// first tries' worst cases, but no more than max_cost. Without max_cost it is nil for episodes, whose prompts grow
	// by what tools return. Both are nil if a role has no price.
	Likely, Most *evidence.Micros
	// LikelyUnder has the part of Likely that each condition's own jobs take.
	LikelyUnder map[string]evidence.Micros
	// Unpriced lists the roles that no price was found for.
	Unpriced []string
	// Refusal says why a live run would be refused for its cost, and what to change.
	Refusal string
	// Rounds estimates how many batches go one after another. Chained of them are called for by judges and looks, and
	// the rest by a cap.
	Rounds, Chained int
}

// Estimate works out the forecast of a run with these options. A role that targets lacks is taken to be as it was in
// the runs that were named, or else to have the dearest of the experiment's prices.
func (o Options) Estimate(exp plan.Experiment, targets map[string]evidence.Target) (Forecast, error) {
	p, err := plan.Inspect(exp)
	if err != nil {
		return Forecast{}, err
	}
	setup := evidence.Setup{Design: p.Design, Deviations: o.Deviations, Batch: o.Batch, Targets: targets}
	sources, err := o.With(exp).openSources(evidence.KindLive, &setup)
	if err != nil {
		return Forecast{}, err
	}
	setup.Targets = map[string]evidence.Target{}
	for _, role := range p.Roles {
		setup.Targets[role] = likelyTarget(role, targets, sources, exp.Prices)
	}
	setup = p.ForModels(setup)
	setup.Programs, _ = p.ProgramVersions() // an agent that is not installed has nothing to reuse
	inheritOutputLimits(setup, sources)
	inheritPrices(setup, sources)
	if len(sources) > 0 {
		if err := checkSources(sources, sources[0].Audit.Kind, setup); err != nil {
			return Forecast{}, err
		}
	}
	f := newForecaster(p, setup)
	if err := f.addPlan(exp, sources); err != nil {
		return Forecast{}, err
	}
	return f.finish(), nil
}

func likelyTarget(
	role string, targets map[string]evidence.Target, sources []*audit.Run, prices map[string]evidence.Price,
) evidence.Target {
	if target, ok := targets[role]; ok {
		return target
	}
	for _, source := range sources {
		if target, ok := source.Setup.Targets[role]; ok {
			return target
		}
	}
	var dearest evidence.Target
	most := -1.0
	for model, price := range prices {
		if sum := price.Input + price.Output; sum > most || sum == most && model < dearest.Model {
			dearest.Model, most = model, sum
		}
	}
	return dearest
}

type forecaster struct {
	Forecast
	plan         plan.Plan
	cache        *replyCache
	likely, most evidence.Micros
	unbounded    bool
	// likelyTokens and mostTokens are to token_budget what likely and most are to max_cost.
	likelyTokens, mostTokens int64
	// uncappable says why the first request that no cap could hold is one.
	uncappable string
}

func newForecaster(p plan.Plan, setup evidence.Setup) *forecaster {
	return &forecaster{Forecast: Forecast{Setup: setup, LikelyUnder: map[string]evidence.Micros{}}, plan: p}
}

func (f *forecaster) addPlan(exp plan.Experiment, sources []*audit.Run) (err error) {
	reasoning := &reasoningStore{}
	for _, source := range sources {
		reasoning.runs = append(reasoning.runs, source.ID)
	}
	blocks := func(yield func(evidence.Block, error) bool) {
		for block, err := range exp.Blocks {
			if err == nil {
				block, err = plan.CompleteBlock(block)
			}
			if !yield(block, err) {
				return
			}
		}
	}
	if f.cache, err = newReplyCache(sources, f.Setup, blocks, reasoning); err != nil {
		return err
	}
	repeats := repeatCounter{}
	for block, err := range blocks {
		if err != nil {
			return err
		}
		f.addBlock(block, repeats.next(block))
	}
	return nil
}

func (f *forecaster) addBlock(block evidence.Block, repeat int) {
	f.Chained = max(f.Chained, longestChain(block.Jobs))
	reused := evidence.BlockRun{Block: block, Jobs: make([]evidence.JobRun, len(block.Jobs))}
	for i, job := range block.Jobs {
		if job.Recorded != nil {
			reused.Jobs[i].Done = &evidence.Done{Ending: evidence.EndingFinished, Text: *job.Recorded}
			continue
		}
		outputs, missing := reused.Outputs(i)
		request := f.Setup.Request(job, outputs)
		if missing != "" {
			f.addJob(job, request, block.Jobs)
			continue
		}
		ran := f.reuse(job, request, keyOf(block, job, repeat))
		if ran == nil {
			f.addJob(job, request, nil)
			continue
		}
		reused.Jobs[i] = *ran
		f.Reused++
		if e := job.Episode; e != nil && (e.Agent != "" || e.Environment != nil) && !isReusedWhole(job) {
			f.Assumed++
			f.unbounded = true
		}
	}
}

// addJob counts one that will be sent. The outputs that it shows of the unsent jobs are not in its request yet.
func (f *forecaster) addJob(job evidence.Job, request evidence.Request, unsent []evidence.Job) {
	defer func(before evidence.Micros) { f.LikelyUnder[job.Condition] += f.likely - before }(f.likely)
	worst, input := plan.WorstCaseOf(request), plan.LikelyInput(request.Messages, request.Tools)
	worst.Cached = true // whether it will be is not known yet
	for _, shown := range unsent {
		if slices.ContainsFunc(job.Shown(), func(part evidence.Part) bool { return part.Output == shown.Name }) {
			// Another tokenizer may spend several tokens on each of the first one's.
			worst.Input += 4 * int64(f.Setup.Request(shown, nil).MaxTokens)
			input += f.likelyOutput(shown) + int64(likelyCalls(shown.Episode)-1)*stepGrowth
		}
	}
	price := f.price(job.Role)
	uncappable := whyUncappable(request.Model, price, worst)
	if len(unsent) == 0 { // otherwise the real outputs decide
		f.uncappable = cmp.Or(f.uncappable, uncappable)
	}
	f.unbounded = f.unbounded || uncappable != "" || job.Episode != nil
	f.Jobs++
	if job.Episode != nil {
		f.MostCalls += job.Episode.MaxCalls
		f.addEpisode(job, input)
		return
	}
	f.MostCalls++
	f.likelyTokens += input + f.likelyOutput(job)
	f.mostTokens += worst.Input + int64(request.MaxTokens)
	f.most += mostCost(price, f.Setup.Targets[job.Role].API, worst, int64(request.MaxTokens))
	f.addCall(job.Role, input, 0, f.likelyOutput(job))
}

// These are guesses, in tokens, for an episode.
const (
	// stepGrowth is what a call adds to the dialogue: a reply without its reasoning, and the answer to that.
	stepGrowth = 500
	// agentPrompt is an agent's own instructions and tools, which are in no plan.
	agentPrompt = 10_000
)

// likelyCalls takes an episode whose length is up to the model to use a third of its calls.
func likelyCalls(e *evidence.Episode) int {
	if e == nil {
		return 1
	}
	calls := 1 + len(e.Followups)
	if len(e.Tools) > 0 || e.Agent != "" || e.User != nil {
		calls = max(calls+1, e.MaxCalls/3)
	}
	return min(calls, e.MaxCalls)
}

// addEpisode has each call read what the last one sent from the prompt cache, and a simulated user make every third.
func (f *forecaster) addEpisode(job evidence.Job, input int64) {
	if job.Episode.Agent != "" {
		input += agentPrompt
	}
	cached := int64(0)
	for call := range likelyCalls(job.Episode) {
		caller := job
		if user := job.Episode.User; user != nil && call%3 == 1 {
			caller = evidence.Job{Role: user.Role}
		}
		f.addCall(caller.Role, input, cached, f.likelyOutput(caller))
		cached, input = input, input+stepGrowth
	}
}

// likelyOutput is a quarter of a limit that the user chose. A default one is far above the usual reply, which is taken
// as 1,000 tokens of a model that may think, and 256 of one that does not.
func (f *forecaster) likelyOutput(job evidence.Job) int64 {
	limit := int64(f.Setup.Request(job, nil).MaxTokens)
	if cmp.Or(job.Params.MaxTokens, f.Setup.Protocol().MaxTokens) > 0 {
		return (limit + 3) / 4
	}
	return limit / 16
}

func (f *forecaster) price(role string) evidence.Price {
	price := f.Setup.Prices[f.Setup.Targets[role].Model]
	if f.Setup.Batch {
		return price.InBatch()
	}
	return price
}

func (f *forecaster) addCall(role string, input, cached, output int64) {
	price := f.price(role)
	if _, known := price.At(input); !known {
		price.Above = nil
	}
	f.likely += *price.Cost(evidence.Usage{Input: &input, Cached: &cached, Output: &output})
}

// reuse returns the records that a job would get from an earlier run, or nil.
func (f *forecaster) reuse(job evidence.Job, request evidence.Request, key jobKey) *evidence.JobRun {
	if f.cache == nil {
		return nil
	}
	hash, _ := request.Hash() // one that has none matches nothing
	if job.Episode != nil {
		if earlier := f.cache.findFinished(key, job, hash); earlier != nil {
			return &earlier.ran
		}
		return nil
	}
	found := f.cache.take(hash, key, wantFor(job, request, ""))
	if found == nil {
		return nil
	}
	ran := evidence.JobRun{Attempts: []*evidence.AttemptRun{{Result: &evidence.Result{Reply: found.reply}}}}
	unscored := func(evidence.NamedScoring) evidence.Mark { return evidence.Mark{} }
	_, finding := score.Job(f.Setup.Design, job, ran, nil, unscored)
	ran.Done = &evidence.Done{Finding: finding}
	return &ran
}

func (f *forecaster) finish() Forecast {
	f.Refusal = f.refusal()
	if f.Setup.Batch {
		f.Refusal = cmp.Or(whyUnbatchable(f.plan, f.Setup), f.Refusal)
		f.countRounds()
	}
	for _, role := range f.plan.Roles {
		target := f.Setup.Targets[role]
		if _, priced := f.Setup.Prices[target.Model]; !priced && target.API != evidence.APIHTTP {
			f.Unpriced = append(f.Unpriced, role)
		}
	}
	if len(f.Unpriced) > 0 || len(f.Setup.Prices) == 0 { // as where only services are asked
		return f.Forecast
	}
	f.Likely = &f.likely
	if !f.unbounded {
		f.Most = &f.most
	}
	if limit := f.Setup.Design.Protocol.Cap(); limit > 0 && (f.unbounded || limit < f.most) {
		f.Most = &limit
	}
	return f.Forecast
}
