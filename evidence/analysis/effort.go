package analysis

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/labspec/labspec/evidence"
)

// An Effort is what it takes to do one job under a condition, over the jobs that have a response. It covers
// a job's replies and summaries, and not its judges, a simulated user or failed attempts.
type Effort struct {
	Condition string `json:"condition"`
	// Cost, in dollars, and Tokens are means, and nil if one job's is not known. A reused reply counts as
	// in [Spend.PerJob].
	Cost   *float64 `json:"mean_cost"`
	Tokens *float64 `json:"mean_tokens"`
	// MedianLatencyMS is of the time that a job's requests took in all. Jobs with a reused reply are left out.
	MedianLatencyMS *float64 `json:"median_latency_ms"`
}

// An effortTally has NaN for a sum that is not known.
type effortTally struct {
	jobs, dollars, tokens float64
	latencies             []float64
}

func (a *accounts) addEffort(job evidence.Job, ran evidence.JobRun) {
	if job.Condition == "" || ran.Response() == nil {
		return
	}
	tally, latency := a.efforts[job.Condition], 0.0
	if tally.jobs++; unmetered(job, ran) {
		tally.dollars, tally.tokens, latency = math.NaN(), math.NaN(), math.NaN()
	}
	for _, try := range ran.Attempts {
		role := cmp.Or(try.Role, job.Role)
		own := role == job.Role && try.Purpose == "" || try.Purpose == evidence.PurposeSummary
		if !own || !responded(try) {
			continue
		}
		usage := try.Result.Usage
		if usage.Input == nil || usage.Output == nil {
			tally.tokens = math.NaN()
		} else {
			tally.tokens += float64(*usage.Input) + float64(*usage.Output)
		}
		tally.dollars += a.worth(role, usage)
		if latency += float64(try.Ended.Sub(try.Started).Milliseconds()); try.From != nil {
			latency = math.NaN()
		}
	}
	if !math.IsNaN(latency) {
		tally.latencies = append(tally.latencies, latency)
	}
	a.efforts[job.Condition] = tally
}

func (a *accounts) effort() (list []Effort) {
	for _, condition := range a.setup.Design.Conditions {
		tally := a.efforts[condition]
		e := Effort{Condition: condition, Cost: defined(tally.dollars / tally.jobs), Tokens: defined(tally.tokens / tally.jobs)}
		if slices.Sort(tally.latencies); len(tally.latencies) > 0 {
			e.MedianLatencyMS = new(stat.Quantile(0.5, stat.Empirical, tally.latencies, nil))
		}
		list = append(list, e)
	}
	return list
}
