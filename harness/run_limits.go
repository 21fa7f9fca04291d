package harness

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// rateWindow is a little over a minute, since a request reaches the server some time after its record.
const rateWindow = time.Minute + 250*time.Millisecond

// spending is what the records say of money and rates.
type spending struct {
	// charged has what is known to be spent, and the worst case of all that is not known.
	charged, cost evidence.Micros
	// unpriced counts the results whose cost is not known.
	unpriced int
	// recent are the attempts that may still count against a rate, oldest first, and recentTokens their sum.
	recent       []*use
	recentTokens int64
	// flying are this segment's attempts without a result, by number.
	flying map[int]*use
	// overInput and overOutput are the largest counts that passed their reserve.
	overInput, overOutput int64
}

type use struct {
	evidence.Reserve
	at      time.Time
	tokens  int64
	oneStep bool
	// recent is cleared when the attempt leaves the rate's window.
	recent bool
}

func (s *spending) start(at time.Time, attempt *evidence.Attempt, rated bool) {
	u := &use{Reserve: *cmp.Or(attempt.Reserve, &evidence.Reserve{}), at: at, oneStep: attempt.Step == 0, recent: rated}
	u.tokens, s.charged, s.flying[attempt.N] = u.Input+u.Output, s.charged+u.Cost, u
	if s.forget(at); rated {
		s.recent, s.recentTokens = append(s.recent, u), s.recentTokens+u.tokens
	}
}

func (s *spending) forget(now time.Time) {
	for ; len(s.recent) > 0 && now.Sub(s.recent[0].at) >= rateWindow; s.recent = s.recent[1:] {
		s.recent[0].recent, s.recentTokens = false, s.recentTokens-s.recent[0].tokens
	}
}

// settle replaces an attempt's worst case with what it used, where that is known.
func (s *spending) settle(r *evidence.Result, total int64) *use {
	u := s.flying[r.N]
	delete(s.flying, r.N)
	if r.Cost == nil {
		s.unpriced++
	} else {
		s.cost, s.charged = s.cost+*r.Cost, s.charged+*r.Cost-u.Cost
	}
	if billed(r.Reply) == nil {
		return u
	}
	if u.recent {
		s.recentTokens += total - u.tokens
	}
	if u.tokens = total; u.Input > 0 && reported(r.Usage.Input) > u.Input {
		s.overInput = max(s.overInput, reported(r.Usage.Input))
	}
	if output := total - reported(r.Usage.Input); u.Input > 0 && output > u.Output {
		s.overOutput = max(s.overOutput, output)
	}
	return u
}

// billed is the usage that a reply is paid for, or nil if that is not known. A request that the server
// turned away with an error status is not billed.
func billed(r Reply) *evidence.Usage {
	switch {
	case r.Usage.Input != nil && r.Usage.Output != nil:
		return &r.Usage
	case r.Class == evidence.ClassHTTPError:
		return &evidence.Usage{Input: new(int64), Output: new(int64)}
	}
	return nil
}

func (e *executor) costOf(role string, r Reply) *evidence.Micros {
	if price, priced := e.setup.Prices[e.setup.Targets[role].Model]; priced && billed(r) != nil {
		return price.Cost(*billed(r))
	}
	return nil
}

// mostInput bounds a request's tokens. None is shorter than a byte, and the rest is room for a provider's
// own framing.
func mostInput(r Request) int64 {
	size := 64 + len(r.ExtraBody) + len(r.Schema)
	if len(r.Tools) > 0 || r.Schema != nil {
		size += 600
	}
	for _, tool := range r.Tools {
		size += 32 + len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	for _, m := range r.Messages {
		own := 16 + len(m.Content) + len(m.ToolCallID)
		for _, call := range m.ToolCalls {
			own += 32 + len(call.ID) + len(call.Name) + len(call.Arguments)
		}
		if m.Carry != nil {
			own += len(m.Carry.Data)
		}
		if m.Native != nil {
			own = max(own, len(m.Native.Data))
		}
		size += own
	}
	if r.Native != nil {
		size += len(r.Native.Data)
	}
	return int64(size)
}

// reserveFor is nil unless a limit needs it. A server that has counted more than seemed possible, as one
// that adds a prompt of its own does, is expected to do so again.
func (e *executor) reserveFor(r Request) *evidence.Reserve {
	if e.protocol.MaxCost == 0 && e.protocol.TPM == 0 {
		return nil
	}
	reserve := &evidence.Reserve{Input: mostInput(r) + e.overInput, Output: max(int64(r.MaxTokens), e.overOutput)}
	reserve.Cost = mostCost(e.setup.Prices[r.Model], reserve.Input, reserve.Output)
	return reserve
}

// makeRoom reports whether a request fits the cap and the rates now. If not, its lane is held until a
// result or the time makes room, or else the run is halted. Held lanes keep their order.
func (e *executor) makeRoom(l *lane, role string, reserve *evidence.Reserve) bool {
	p, now, need := e.protocol, e.clock.now(), *cmp.Or(reserve, &evidence.Reserve{})
	e.forget(now)
	overCap := p.MaxCost > 0 && e.charged+need.Cost > capOf(p)
	overTokens := p.TPM > 0 && e.recentTokens > 0 && e.recentTokens+need.Input+need.Output > p.TPM
	switch {
	case len(e.held) > 0 || e.waiter != nil:
	case len(e.flying) > 0 && (overCap || overTokens || reserve != nil && !e.answered[role]): // a role's first request goes alone, to show how its server counts
	case overCap:
		e.overCap = cmp.Or(e.overCap, e.describeCap(need.Cost))
		e.halt(evidence.StopBudget)
		e.ready = append(e.ready, l)
		return false
	case overTokens || p.RPM > 0 && len(e.recent) >= p.RPM:
		e.waiter = l // one lane waits for all, which a virtual clock needs
		wait := e.recent[0].at.Add(rateWindow).Sub(now)
		e.reportWait(l, wait)
		e.wait(l, wait)
		return false
	default:
		return true
	}
	e.held = append(e.held, l)
	return false
}

func (e *executor) describeCap(need evidence.Micros) string {
	why := fmt.Sprintf("the next request could cost %s, and max_cost has %s left", text.Dollars(need.Dollars()), text.Dollars(max(capOf(e.protocol)-e.charged, 0).Dollars()))
	if e.unpriced > 0 {
		why += fmt.Sprintf(" after the worst case of %s whose usage is unknown", text.Count(e.unpriced, "request"))
	}
	return why
}

func capOf(p Protocol) evidence.Micros { return evidence.Micros(math.Round(p.MaxCost * 1e6)) }

// mostCost is the most that so many tokens can cost, however the input is cached.
func mostCost(price Price, input, output int64) (most evidence.Micros) {
	for _, usage := range []evidence.Usage{{}, {Cached: &input}, {CacheWrite: &input}, {CacheWrite: &input, CacheWriteLong: &input}} {
		usage.Input, usage.Output = &input, &output
		most = max(most, *price.Cost(usage))
	}
	return most
}
