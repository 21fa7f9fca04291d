package audit

import (
	"cmp"
	"math"
	"reflect"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// A meter follows money and rates through the journal.
type meter struct {
	// sent are the attempts without a result, of any segment, by number.
	sent map[int]*charge
	// cost and tokens are what is known to be used, and the reserves of all other attempts.
	cost   evidence.Micros
	tokens int64
	// lastMinute is oldest first.
	lastMinute   []*charge
	minuteTokens int64
}

type charge struct {
	at      time.Time
	price   *evidence.Price
	reserve evidence.Reserve
	// tokens counts against tpm until the attempt is gone from the last minute.
	tokens int64
	gone   bool
}

// checkSpending asks that an attempt set its worst case aside, and that the limits had room for that.
func (r *replay) checkSpending(attempt evidence.Attempt, request rebuilt) {
	p, setup, c := r.protocol, r.folder.Setup, &charge{at: r.now}
	target := setup.Targets[request.role]
	c.price = request.price
	if price, priced := setup.Prices[request.model]; priced {
		c.price = &price
	}
	needsNoPrice := target.API.Fake() || target.API == evidence.APIHTTP || request.ownTarget && p.TokenBudget > 0
	if c.price == nil && p.MaxCost > 0 && !needsNoPrice {
		r.wrong("attempt %d is under max_cost, and its model has no price", attempt.N)
	}
	if c.price != nil && setup.Batch {
		c.price = new(c.price.InBatch())
	}
	reservesTokens := p.TokenBudget > 0 && !setup.UnreservedTokens
	if (attempt.Reserve != nil) != (p.MaxCost > 0 || p.TPM > 0 || reservesTokens) {
		r.wrong("an attempt has a reserve under max_cost, token_budget or tpm, and not otherwise")
	} else if attempt.Reserve != nil {
		c.reserve = *attempt.Reserve
		r.checkReserve(attempt.N, c, request)
	}
	r.sent[attempt.N] = c
	c.tokens = c.reserve.Input + c.reserve.Output
	r.cost += c.reserve.Cost
	r.tokens += c.tokens

	if p.MaxCost > 0 && float64(r.cost) > math.Round(p.MaxCost*1e6) {
		r.wrong("attempt %d could take the cost to $%g, and max_cost is $%g", attempt.N, r.cost.Dollars(), p.MaxCost)
	}
	reported := r.Usage.Total + r.FailedTokens
	if reservesTokens && r.tokens > p.TokenBudget {
		r.wrong("attempt %d could take the tokens to %d, and token_budget is %d", attempt.N, r.tokens, p.TokenBudget)
	} else if setup.UnreservedTokens && p.TokenBudget > 0 && reported >= p.TokenBudget {
		r.wrong("attempt %d was sent with %d tokens used of a budget of %d", attempt.N, reported, p.TokenBudget)
	}
	if p.RPM > 0 || p.TPM > 0 {
		r.checkRates(attempt.N, c)
	}
}

func (r *replay) checkReserve(n int, c *charge, request rebuilt) {
	reserve := c.reserve
	usage := evidence.Usage{Input: &reserve.Input, Output: &reserve.Output}
	price := *cmp.Or(c.price, &evidence.Price{})
	// Whether it asked for a write to the prompt cache is not on record. A cost above the reserve is reported.
	least := costAt(price, usage)
	if least == nil && r.protocol.MaxCost > 0 && (!request.ownTarget || r.protocol.TokenBudget == 0) {
		r.wrong("attempt %d is under max_cost, and may be long enough for a price that is not known", n)
	}
	tooSmall := reserve.Input < int64(request.bytes) || reserve.Output < int64(request.maxTokens)
	if tooSmall || max(reserve.Input, reserve.Output) > 1<<41 || reserve.Cost < *cmp.Or(least, new(evidence.Micros)) {
		r.wrong("attempt %d sets aside %d + %d tokens and $%g, want at least %d + %d tokens and what they can cost",
			n, reserve.Input, reserve.Output, reserve.Cost.Dollars(), request.bytes, request.maxTokens)
	}
}

func (r *replay) checkRates(n int, c *charge) {
	for len(r.lastMinute) > 0 && !r.lastMinute[0].at.After(r.now.Add(-time.Minute)) {
		r.lastMinute[0].gone = true
		r.minuteTokens -= r.lastMinute[0].tokens
		r.lastMinute = r.lastMinute[1:]
	}
	p := r.protocol
	if p.RPM > 0 && len(r.lastMinute) >= p.RPM {
		r.wrong("attempt %d is one more in a minute than the rpm of %d", n, p.RPM)
	}
	if p.TPM > 0 && r.minuteTokens > 0 && r.minuteTokens+c.tokens > p.TPM {
		r.wrong("attempt %d could take the minute's tokens to %d, and tpm is %d", n, r.minuteTokens+c.tokens, p.TPM)
	}
	r.lastMinute = append(r.lastMinute, c)
	r.minuteTokens += c.tokens
}

// checkCost recomputes a result's cost, and puts what it used in place of its reserve.
func (r *replay) checkCost(result evidence.Result) {
	c, billed := r.sent[result.N], result.Usage
	delete(r.sent, result.N)
	known := billed.Input != nil && billed.Output != nil
	if !known && result.Class == evidence.ClassHTTPError {
		billed, known = evidence.Usage{Input: new(int64), Output: new(int64)}, true
	}
	want := result.Usage.Billed
	if want == nil && known && c.price != nil && result.Usage.Surcharge == "" {
		want = costAt(*c.price, billed)
	}
	if want == nil {
		r.Unpriced++
	} else {
		r.cost += *want - c.reserve.Cost
		r.known += *want
	}
	if want != nil && *want < 0 {
		r.wrong("its cost is negative")
	}
	if !reflect.DeepEqual(result.Cost, want) {
		r.wrong("the recorded cost is not the one that its usage and its model's price give")
	}
	if !known {
		return
	}
	used := totalOf(result.Usage)
	if c.reserve.Input > 0 && (used > c.tokens || want != nil && *want > c.reserve.Cost) {
		r.overruns++
	}
	if !c.gone {
		r.minuteTokens += used - c.tokens
	}
	r.tokens += used - c.tokens
	c.tokens = used
}

func totalOf(u evidence.Usage) int64 { return max(orZero(u.Total), orZero(u.Input)+orZero(u.Output)) }

func orZero(count *int64) int64 {
	if count == nil {
		return 0
	}
	return *count
}

// costAt is docs/format/README.md's cost of a usage. It is nil in a tier whose price is not known.
func costAt(price evidence.Price, u evidence.Usage) *evidence.Micros {
	const most = 1 << 28
	p, known := price.At(*u.Input)
	if !known {
		return nil
	}
	rates := []float64{p.Input, 2 * p.Input, 1.25 * p.Input, p.Input}
	for i, given := range []*float64{p.CachedInput, p.CacheWriteLong, p.CacheWrite} {
		if given != nil {
			rates[i] = *given
		}
	}
	input := min(*u.Input, most)
	total := min(max(*u.Output, orZero(u.Total)-*u.Input), most) * int64(math.Round(p.Output*1e6))
	long := orZero(u.CacheWriteLong)
	for i, tokens := range []int64{orZero(u.Cached), long, orZero(u.CacheWrite) - long, input} {
		tokens = max(0, min(tokens, input))
		input -= tokens
		total += tokens * int64(math.Round(rates[i]*1e6))
	}
	return new(evidence.Micros(total/1e6 + min(total%1e6, 1)))
}

func (a *auditor) sumUpCost() {
	a.KnownCost = a.known.Dollars()
	if len(a.folder.Setup.Prices) == 0 && a.known == 0 {
		a.Unpriced = 0
	} else if a.Unpriced == 0 && a.Stop != "" {
		a.Cost = new(a.KnownCost)
	}
	if a.overruns > 0 {
		a.warn("over_reserve", "the server counted more for %s than was set aside as the worst case, "+
			"so max_cost, token_budget or tpm may have been passed", text.Count(a.overruns, "request"))
	}
}
