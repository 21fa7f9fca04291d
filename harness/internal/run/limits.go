package run

import (
	"cmp"
	"fmt"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness/internal/plan"
)

// max_cost, token_budget and tpm are kept in one way. Each request's worst case is set aside before it is sent, and
// counts until its result says what it used. So they hold at any concurrency.

// rateWindow is a little over a minute, since a request reaches the server some time after its record.
const rateWindow = time.Minute + 250*time.Millisecond

// spending is what the records say of money, tokens and rates.
type spending struct {
	// These have what is known to be used, and the worst case of all that is not known.
	committedCost   evidence.Micros
	committedTokens int64
	// These have only what is known. unpriced counts the requests whose cost is not.
	knownCost   evidence.Micros
	knownTokens int64
	unpriced    int
	// earlierCost is the part of knownCost from before this segment.
	earlierCost evidence.Micros
	// unmeasured counts the requests whose usage is not known.
	unmeasured int
	// inFlight are the attempts without a result, by number: this segment's, or in batches any.
	inFlight map[int]*charge
	// reserved is the sum of their worst cases.
	reserved amount

	// Under rpm or tpm, recent are the attempts of the last minute, oldest first.
	rpm int
	tpm int64
	// These spread the requests over the minute. Each is expected to use the usual tokens, until it is known to.
	nextByRPM, nextByTPM time.Time
	usualTokens          int64
	recent               []*charge
	recentTokens         int64
	// overInput and overOutput are the largest counts that passed their reserve.
	overInput, overOutput int64
	// overCost is what costs have passed their reserves by, where the counts did not.
	overCost evidence.Micros
}

// A charge is what one attempt counts as.
type charge struct {
	reserve evidence.Reserve
	at      time.Time
	tokens  int64
	// share is the part of a minute that it was expected to take under tpm.
	share time.Duration
	// wholeJob is false of an episode's step.
	wholeJob bool
	// recent is cleared when the attempt leaves the rate's window.
	recent bool
}

// forgetInFlight leaves the attempts that were in flight at their worst case for good.
func (s *spending) forgetInFlight() {
	s.unpriced += len(s.inFlight)
	s.unmeasured += len(s.inFlight)
	s.inFlight, s.reserved = map[int]*charge{}, amount{}
}

func (s *spending) setAside(at time.Time, attempt *evidence.Attempt) {
	reserve := *cmp.Or(attempt.Reserve, &evidence.Reserve{})
	c := &charge{reserve: reserve, at: at, tokens: reserve.Input + reserve.Output, wholeJob: attempt.Step == 0}
	s.inFlight[attempt.N] = c
	s.committedCost += reserve.Cost
	s.committedTokens += c.tokens
	s.reserved = s.reserved.plus(amount{reserve.Cost, c.tokens})
	if s.rpm > 0 {
		s.nextByRPM = latest(s.nextByRPM, at.Add(-catchUp)).Add(rateWindow / time.Duration(s.rpm))
	}
	c.share = s.timeOf(s.usualTokens)
	s.nextByTPM = latest(s.nextByTPM, at.Add(-catchUp)).Add(c.share)
	if s.rpm > 0 || s.tpm > 0 {
		s.slideWindow(at)
		c.recent, s.recent = true, append(s.recent, c)
		s.recentTokens += c.tokens
	}
}

// timeOf is the share of a minute that so many tokens take under tpm, up to the whole.
func (s *spending) timeOf(tokens int64) time.Duration {
	if s.tpm == 0 {
		return 0
	}
	return time.Duration(min(float64(tokens)/float64(s.tpm), 1) * float64(rateWindow))
}

func (s *spending) slideWindow(now time.Time) {
	for len(s.recent) > 0 && now.Sub(s.recent[0].at) >= rateWindow {
		s.recent[0].recent = false
		s.recentTokens -= s.recent[0].tokens
		s.recent = s.recent[1:]
	}
}

// settle replaces an attempt's worst case with what it used, where that is known.
func (s *spending) settle(r *evidence.Result) {
	c, used := s.inFlight[r.N], totalTokens(r.Usage)
	delete(s.inFlight, r.N)
	s.reserved = s.reserved.plus(amount{-c.reserve.Cost, -c.tokens})
	s.knownTokens += used
	if r.Cost == nil {
		s.unpriced++
	} else {
		s.knownCost += *r.Cost
		s.committedCost += *r.Cost - c.reserve.Cost
	}
	if billed(r.Reply) == nil {
		s.unmeasured++
		return
	}
	s.committedTokens += used - c.tokens
	s.nextByTPM = s.nextByTPM.Add(s.timeOf(used) - c.share)
	s.usualTokens = int64(recentMean(float64(s.usualTokens), float64(used)))
	if c.recent {
		s.recentTokens += used - c.tokens
	}
	c.tokens = used
	if c.reserve.Input > 0 {
		s.noteOverrun(c.reserve, r)
	}
}

func (s *spending) noteOverrun(reserve evidence.Reserve, r *evidence.Result) {
	input := orZero(r.Usage.Input)
	output := totalTokens(r.Usage) - input
	if input > reserve.Input {
		s.overInput = max(s.overInput, input)
	}
	if output > reserve.Output {
		s.overOutput = max(s.overOutput, output)
	}
	if r.Cost != nil && input <= reserve.Input && output <= reserve.Output {
		s.overCost += max(*r.Cost-reserve.Cost, 0)
	}
}

// reserveFor is nil unless a limit needs it. A server that has counted more than seemed possible, as one
// that adds a prompt of its own does, is expected to do so again.
func (e *executor) reserveFor(r evidence.Request) *evidence.Reserve {
	if p := e.protocol; p.MaxCost == 0 && p.TokenBudget == 0 && p.TPM == 0 {
		return nil
	}
	return e.worstOf(r)
}

func (e *executor) worstOf(r evidence.Request) *evidence.Reserve {
	price, _ := e.priceOf(r)
	worst := plan.WorstCaseOf(r)
	worst.Input += e.totals.overInput
	output := max(int64(r.MaxTokens), e.totals.overOutput)
	cost := mostCost(price, cmp.Or(r.Target, new(e.setup.Targets[r.Role])).API, worst, output) + e.totals.overCost
	return &evidence.Reserve{Input: worst.Input, Output: output, Cost: cost}
}

// holdOrHalt reports whether a cap keeps a request from going now. If no result in flight can make room, it halts the
// run.
func (e *executor) holdOrHalt(request evidence.Request, reserve *evidence.Reserve) bool {
	if reserve == nil {
		return false
	}
	overCap := e.overCap(request, *reserve)
	if len(e.totals.inFlight) > 0 {
		// A role's first request goes alone, to show how its server counts.
		first := !e.totals.answered[request.Role] && e.endpoints.of(request.Role).pacer.inFlight > 0
		return overCap != "" || first
	}
	if overCap != "" {
		e.stop.halt(evidence.StopBudget, overCap)
	}
	return overCap != ""
}

// ratesAllowAt is the first time at which rpm and tpm could allow a request. A result may bring it forward.
func (e *executor) ratesAllowAt(reserve *evidence.Reserve, now time.Time) time.Time {
	t, need := e.totals, cmp.Or(reserve, &evidence.Reserve{})
	t.slideWindow(now)
	overTPM := t.tpm > 0 && t.recentTokens > 0 && t.recentTokens+need.Input+need.Output > t.tpm
	if overTPM || t.rpm > 0 && len(t.recent) >= t.rpm {
		return t.recent[0].at.Add(rateWindow)
	}
	return latest(t.nextByRPM, t.nextByTPM)
}

// needsKnownCost is true under max_cost, but for a call that chose its own model and is held by token_budget too.
func (e *executor) needsKnownCost(request evidence.Request) bool {
	isHeld := request.Target != nil && (e.protocol.TokenBudget > 0 || e.setup.Targets[request.Role].API.Fake())
	return e.protocol.MaxCost > 0 && !isHeld
}

// overCap says why a worst case does not fit max_cost or token_budget, and what to change. It is empty if it fits.
func (e *executor) overCap(request evidence.Request, need evidence.Reserve) string {
	p, t := e.protocol, e.totals
	price, priced := e.priceOf(request)
	needsBound := e.needsKnownCost(request)
	if needsBound && !priced && request.Target != nil {
		return fmt.Sprintf("the price of %q is not known, so max_cost could not be kept; give it, as in "+
			"prices: {%[1]q: {input: 2, output: 8}}, in dollars for a million tokens", request.Model)
	}
	if needsBound {
		worst := plan.WorstCaseOf(request)
		worst.Input = need.Input
		if why := whyUncappable(request.Model, price, worst); why != "" {
			return why
		}
	}
	costLeft, tokensLeft := max(p.Cap()-t.committedCost, 0), max(p.TokenBudget-t.committedTokens, 0)
	var why, limit string
	var mostlyOutput bool
	switch {
	case p.MaxCost > 0 && t.committedCost+need.Cost > p.Cap():
		why = fmt.Sprintf("the next request could cost %s, and max_cost has %s left",
			text.Dollars(need.Cost.Dollars()), text.Dollars(costLeft.Dollars()))
		price, _ = price.At(need.Input)
		limit, mostlyOutput = "max_cost", 2*price.Output*float64(need.Output) > float64(need.Cost)
	case p.TokenBudget > 0 && need.Input+need.Output > tokensLeft:
		why = fmt.Sprintf("the next request could use %d tokens, and token_budget has %d left",
			need.Input+need.Output, tokensLeft)
		limit, mostlyOutput = "token_budget", need.Output > need.Input
	default:
		return ""
	}
	if t.unmeasured > 0 {
		why += fmt.Sprintf(" after the worst case of %s whose usage is unknown", text.Count(t.unmeasured, "request"))
	}
	if mostlyOutput {
		why = fmt.Sprintf("%s. Most of a worst case is max_tokens, %d", why, need.Output)
		if t.responses > 0 {
			return why + ", but a lower one would ask for every reply again; raise " + limit
		}
		return why + ", so a lower one would leave more to spend; or raise " + limit
	}
	return fmt.Sprintf("%s. Most of a worst case is the input, of up to %d tokens; raise %s", why, need.Input, limit)
}
