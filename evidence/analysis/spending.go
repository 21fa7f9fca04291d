package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/money"
)

// A Spend is what one role's requests under one condition cost, in dollars, and how long they took. It
// covers complete and incomplete blocks alike.
type Spend struct {
	// Condition is empty for a job that serves several, such as a judge that reads a pair.
	Condition string `json:"condition,omitempty"`
	Role      string `json:"role"`
	// Attempts were sent by this run, and Reused replies were taken from others.
	Attempts int `json:"attempts"`
	Reused   int `json:"reused"`
	// Cost is what this run paid. It is nil without prices, or if Unpriced of the requests have no known
	// cost. KnownCost is that of the others.
	Cost      *float64 `json:"cost"`
	KnownCost float64  `json:"known_cost,omitzero"`
	Unpriced  int      `json:"unpriced,omitzero"`
	// PerJob is the mean cost of the replies of a job that has a response. A reused reply counts as its
	// tokens would be billed now, so that reuse makes no condition look cheaper.
	PerJob *float64 `json:"cost_per_job"`
	// The latencies are those of the responses to this run's own requests.
	MedianLatencyMS *float64 `json:"median_latency_ms"`
	P95LatencyMS    *float64 `json:"p95_latency_ms"`
}

// A ReusedRun is an earlier run that replies were taken from.
type ReusedRun struct {
	// Path starts at the folder of the run that reuses it.
	Path    string `json:"path"`
	Replies int    `json:"replies"`
}

type payer struct{ condition, role string }

type bill struct {
	Spend
	paid money.Tally
	// worth has the cost of each answered job's replies, reused or not. It is NaN where that is not known.
	worth, latencies []float64
}

// accounts add up the efforts of every run, and the bills of one that has prices or reuses replies.
type accounts struct {
	setup   evidence.Setup
	bills   map[payer]*bill
	sources []ReusedRun
	efforts map[string]effortTally
}

func newAccounts(setup evidence.Setup) *accounts {
	a := &accounts{setup: setup, bills: map[payer]*bill{}, efforts: map[string]effortTally{}}
	for _, source := range setup.Reuses {
		a.sources = append(a.sources, ReusedRun{Path: source.Path})
	}
	return a
}

func (a *accounts) add(run evidence.BlockRun) {
	for i, job := range run.Block.Jobs {
		a.addEffort(job, run.Jobs[i])
	}
	if len(a.setup.Prices) == 0 && len(a.sources) == 0 {
		return
	}
	for i, job := range run.Block.Jobs {
		condition := job.Condition
		if judged := slices.IndexFunc(run.Block.Jobs, func(j evidence.Job) bool { return j.Name == job.Judges }); judged >= 0 {
			condition = run.Block.Jobs[judged].Condition
		}
		worth := map[*bill]float64{}
		if unmetered(job, run.Jobs[i]) {
			a.billOf(payer{condition, job.Role}).paid.Unpriced++
		}
		for _, try := range run.Jobs[i].Attempts {
			by := payer{condition, cmp.Or(try.Role, job.Role)}
			if a.billOf(by).add(try); try.From != nil {
				a.sources[try.From.Source-1].Replies++
			}
			if responded(try) && run.Jobs[i].Response() != nil {
				worth[a.bills[by]] += a.worth(by.role, try.Result.Usage)
			}
		}
		for b, dollars := range worth {
			b.worth = append(b.worth, dollars)
		}
	}
}

func (a *accounts) billOf(by payer) *bill {
	if a.bills[by] == nil {
		a.bills[by] = &bill{Spend: Spend{Condition: by.condition, Role: by.role}}
	}
	return a.bills[by]
}

func (a *accounts) worth(role string, usage evidence.Usage) float64 {
	if price, priced := a.setup.Prices[a.setup.Targets[role].Model]; priced && price.Cost(usage) != nil {
		return price.Cost(usage).Dollars()
	}
	return math.NaN()
}

func (b *bill) add(try *evidence.AttemptRun) {
	if try.From != nil {
		b.Reused++
		return
	}
	b.Attempts++
	b.paid.Add(try)
	if responded(try) {
		b.latencies = append(b.latencies, float64(try.Ended.Sub(try.Started).Milliseconds()))
	}
}

// summary is in the order of the roles, the subject first, and then of the conditions.
func (a *accounts) summary() (list []Spend) {
	rank := func(p payer) string { return strings.TrimPrefix(p.role, evidence.RoleSubject) }
	inOrder := func(x, y payer) int {
		conditions := a.setup.Design.Conditions
		return cmp.Or(strings.Compare(rank(x), rank(y)), slices.Index(conditions, x.condition)-slices.Index(conditions, y.condition))
	}
	for _, by := range slices.SortedFunc(maps.Keys(a.bills), inOrder) {
		b := a.bills[by]
		b.KnownCost, b.Unpriced, b.PerJob = b.paid.Known.Dollars(), b.paid.Unpriced, defined(mean(b.worth))
		if len(a.setup.Prices) == 0 {
			b.Unpriced = 0
		} else if b.Unpriced == 0 {
			b.Cost = new(b.KnownCost)
		}
		if slices.Sort(b.latencies); len(b.latencies) > 0 {
			b.MedianLatencyMS, b.P95LatencyMS = new(stat.Quantile(0.5, stat.Empirical, b.latencies, nil)), new(stat.Quantile(0.95, stat.Empirical, b.latencies, nil))
		}
		list = append(list, b.Spend)
	}
	return list
}
