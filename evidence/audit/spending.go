package audit

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// A meter follows money and rates through the journal.
type meter struct {
	// sent are the attempts without a result, of any segment, by number.
	sent map[int]*charge
	// committed is the known costs, and the reserves of all other attempts.
	committed evidence.Micros
	// lastMinute is oldest first.
	lastMinute   []*charge
	minuteTokens int64
}

type charge struct {
	at      time.Time
	price   *evidence.Price
	reserve evidence.Reserve
	// tokens counts against tpm for as long as the attempt is in the last minute.
	tokens int64
	gone   bool
}

// checkSpending asks that an attempt set its worst case aside, and that the limits had room for that.
func (r *replay) checkSpending(attempt evidence.Attempt, request rebuilt) {
	p, c, target := r.protocol, &charge{at: r.now}, r.folder.Setup.Targets[request.role]
	if price, priced := r.folder.Setup.Prices[target.Model]; priced {
		c.price = &price
	} else if p.MaxCost > 0 && target.API != evidence.APISimulated && target.API != evidence.APIReplay {
		r.wrong("attempt %d is under max_cost, and its model has no price", attempt.N)
	}
	if (attempt.Reserve != nil) != (p.MaxCost > 0 || p.TPM > 0) {
		r.wrong("an attempt has a reserve under max_cost or tpm, and not otherwise")
	} else if attempt.Reserve != nil {
		c.reserve = *attempt.Reserve
		worst := costAt(cmp.Or(c.price, &evidence.Price{}), evidence.Usage{Input: &c.reserve.Input, Output: &c.reserve.Output}, true)
		if c.reserve.Input < int64(request.bytes) || c.reserve.Output < int64(request.maxTokens) || max(c.reserve.Input, c.reserve.Output) > 1<<41 || c.reserve.Cost != worst {
			r.wrong("attempt %d sets aside %d + %d tokens and $%g, want at least %d + %d tokens and what they can cost",
				attempt.N, c.reserve.Input, c.reserve.Output, c.reserve.Cost.Dollars(), request.bytes, request.maxTokens)
		}
	}
	r.sent[attempt.N], c.tokens = c, c.reserve.Input+c.reserve.Output
	if r.committed += c.reserve.Cost; p.MaxCost > 0 && float64(r.committed) > math.Round(p.MaxCost*1e6) {
		r.wrong("attempt %d could take the cost to $%g, and max_cost is $%g", attempt.N, r.committed.Dollars(), p.MaxCost)
	}
	if p.RPM == 0 && p.TPM == 0 {
		return
	}
	for len(r.lastMinute) > 0 && !r.lastMinute[0].at.After(r.now.Add(-time.Minute)) {
		r.lastMinute[0].gone = true
		r.lastMinute, r.minuteTokens = r.lastMinute[1:], r.minuteTokens-r.lastMinute[0].tokens
	}
	if p.RPM > 0 && len(r.lastMinute) >= p.RPM {
		r.wrong("attempt %d is one more in a minute than the rpm of %d", attempt.N, p.RPM)
	}
	if p.TPM > 0 && r.minuteTokens > 0 && r.minuteTokens+c.tokens > p.TPM {
		r.wrong("attempt %d could take the minute's tokens to %d, and tpm is %d", attempt.N, r.minuteTokens+c.tokens, p.TPM)
	}
	r.lastMinute, r.minuteTokens = append(r.lastMinute, c), r.minuteTokens+c.tokens
}

// checkCost recomputes a result's cost, and puts what it used in place of its reserve.
func (r *replay) checkCost(result evidence.Result) {
	c, usage := r.sent[result.N], result.Usage
	if (usage.Input == nil || usage.Output == nil) && result.Class == evidence.ClassHTTPError {
		usage = evidence.Usage{Input: new(int64), Output: new(int64)}
	}
	var want *evidence.Micros
	if usage.Input != nil && usage.Output != nil {
		used := max(orZero(result.Usage.Total), orZero(result.Usage.Input)+orZero(result.Usage.Output))
		if !c.gone {
			r.minuteTokens += used - c.tokens
		}
		if c.tokens = used; c.price != nil {
			want = new(costAt(c.price, usage, false))
			r.committed, r.known = r.committed+*want-c.reserve.Cost, r.known+*want
		}
		if c.reserve.Input > 0 && (used > c.reserve.Input+c.reserve.Output || want != nil && *want > c.reserve.Cost) {
			r.overruns++
		}
	}
	if delete(r.sent, result.N); want == nil {
		r.Unpriced++
	}
	if !reflect.DeepEqual(result.Cost, want) {
		r.wrong("the recorded cost is not the one that its usage and its model's price give")
	}
}

func orZero(count *int64) int64 {
	if count == nil {
		return 0
	}
	return *count
}

// costAt is docs/evidence.md's cost of a usage, or with worst, that of its input at the dearest rate.
func costAt(p *evidence.Price, u evidence.Usage, worst bool) evidence.Micros {
	const most = 1 << 28
	rates := []float64{p.Input, 2 * p.Input, 1.25 * p.Input, p.Input}
	for i, given := range []*float64{p.CachedInput, p.CacheWriteLong, p.CacheWrite} {
		if given != nil {
			rates[i] = *given
		}
	}
	if worst {
		rates[3] = slices.Max(rates)
	}
	input := min(*u.Input, most)
	total := min(max(*u.Output, orZero(u.Total)-*u.Input), most) * int64(math.Round(p.Output*1e6))
	for i, tokens := range []int64{orZero(u.Cached), orZero(u.CacheWriteLong), orZero(u.CacheWrite) - orZero(u.CacheWriteLong), input} {
		tokens = max(0, min(tokens, input))
		input, total = input-tokens, total+tokens*int64(math.Round(rates[i]*1e6))
	}
	return evidence.Micros(total/1e6 + min(total%1e6, 1))
}

func (a *auditor) sumUpCost() {
	a.KnownCost = a.known.Dollars()
	if len(a.folder.Setup.Prices) == 0 {
		a.Unpriced = 0
	} else if a.Unpriced == 0 && a.Stop != "" {
		a.Cost = new(a.KnownCost)
	}
	if a.overruns > 0 {
		a.warn("over_reserve", "the server counted more for %s than was set aside as the worst case, so max_cost or tpm may have been passed", text.Count(a.overruns, "request"))
	}
}
