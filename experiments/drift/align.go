package drift

import (
	"slices"

	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/results"
)

// rules say what counts as a write and as a match.
type rules struct {
	window                                int
	ignoreFormat, skipWrapped, skipFailed bool
}

// An action is a write or a gold write, worked out once for all the rules that it is scored under.
type action struct {
	exact, normalized match.Gold
	wrapped           string
	wrapsRead, failed bool
	step              int
}

// A script is the writes of a dialogue, and those that it should have made.
type script struct {
	steps        int
	writes, gold []*action
}

func newScript(d *results.Dialogue, gold []match.Gold, tools match.Tools) script {
	s := script{steps: len(d.PromptTokens)}
	add := func(to *[]*action, a action) {
		if c := a.exact.Call; tools.IsWrite(c.Name) {
			a.normalized, a.wrapped, a.wrapsRead = a.exact, tools.Wrapped(c), tools.WrapsRead(c)
			a.normalized.Call = c.Normalized()
			*to = append(*to, &a)
		}
	}
	for _, w := range d.Writes {
		add(&s.writes, action{exact: match.Gold{Call: w.Call}, step: w.Step, failed: w.Failed})
	}
	for _, g := range gold {
		add(&s.gold, action{exact: g})
	}
	return s
}

func (r rules) form(a *action) *match.Gold {
	if r.ignoreFormat {
		return &a.normalized
	}
	return &a.exact
}

// An alignment pairs the writes that count with the gold that counts.
type alignment struct {
	rules
	script
	aligned, consumed []bool
}

// align lets each write, in order, consume the first unconsumed gold write that it matches.
func (r rules) align(s script) alignment {
	skipped := func(a *action) bool { return r.skipWrapped && a.wrapsRead || r.skipFailed && a.failed }
	s.writes, s.gold = slices.DeleteFunc(slices.Clone(s.writes), skipped), slices.DeleteFunc(slices.Clone(s.gold), skipped)
	aligned, consumed := score.Align(s.writes, s.gold, func(w, g *action) bool { return r.form(g).Matches(r.form(w).Call) })
	return alignment{r, s, aligned, consumed}
}

// walk calls atWrite after each write and atStep after each step.
func (a alignment) walk(atWrite, atStep func(Step)) {
	var s Step
	count := func(write, by int) {
		if a.aligned[write] {
			s.Aligned += by
		} else {
			s.Misaligned += by
		}
	}
	for step := 1; step <= a.steps; step++ {
		for s.Writes < len(a.writes) && a.writes[s.Writes].step == step {
			if count(s.Writes, 1); s.Writes >= a.window {
				count(s.Writes-a.window, -1)
			}
			s.Writes++
			atWrite(s)
		}
		atStep(s)
	}
}

// nearest finds the gold write of the same tool that differs least from w, formatting aside.
// It returns -1 if there is none.
func (a alignment) nearest(w *action) (index, differences int) {
	index = -1
	var best [4]int
	for i, g := range a.gold {
		if g.exact.Name != w.exact.Name {
			continue
		}
		n := 0
		g.normalized.Differences(w.normalized.Call, func(match.Difference) { n++ })
		distance := [4]int{one(n > 0 && g.wrapped != w.wrapped), n, one(a.consumed[i]), one(n > 0 || !g.exact.Matches(w.exact.Call))}
		if index < 0 || slices.Compare(distance[:], best[:]) < 0 {
			index, differences, best = i, n, distance
		}
	}
	return index, differences
}

// explain says why a write is misaligned.
func (a alignment) explain(w *action) MisalignedWrite {
	miss := MisalignedWrite{Step: w.step, Tool: w.exact.Name, Reason: "No gold write uses this tool."}
	if i, differences := a.nearest(w); i >= 0 {
		shown := a.rules
		shown.ignoreFormat = a.ignoreFormat || differences > 0 && w.wrapped != "" // to name the fields inside a wrapper
		shown.form(a.gold[i]).Differences(shown.form(w).Call, func(d match.Difference) {
			miss.Differences = append(miss.Differences, Difference{d.Name, string(d.Got), string(d.Want)})
		})
		switch {
		case len(miss.Differences) == 0:
			miss.Reason = "It repeats a gold write that was already matched."
		case differences == 0:
			miss.Reason = "It differs from the nearest gold write only in formatting."
		default:
			miss.Reason = "It differs from the nearest gold write."
		}
	}
	if w.wrapsRead {
		miss.Reason += " It only wraps a read or generic tool."
	}
	if w.failed {
		miss.Reason += " The call failed."
	}
	return miss
}
