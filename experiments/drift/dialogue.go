package drift

import (
	"cmp"
	"math"
	"slices"

	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/results"
)

// A Dialogue is one trial of one task.
type Dialogue struct {
	TaskID      string
	Trial       *int
	Reward      *float64
	Termination string
	// Chars counts the code points of every message's content.
	Chars                            int
	PromptTokensMax, PromptTokensSum *int
	// Steps has an entry for each assistant message.
	Steps []Step
	// Aligned counts the writes that consumed a gold write, and Misaligned lists the others.
	Aligned    int
	Misaligned []Miss
	// Missed names the tool of each gold write that was left over.
	Missed []string
	// GDMean averages the defined steps, and GDMeanWrites the value at each write. GDFinal is the
	// last value, and GDOverall has no window. All are nil in a dialogue without writes.
	GDMean, GDFinal, GDMeanWrites, GDOverall *float64
}

// A Step is the state after an assistant message.
type Step struct {
	// Writes counts all so far. Aligned and Misaligned count those in the window.
	Writes, Aligned, Misaligned int
}

// GD is the share of the window that is misaligned. It is undefined before the first write.
func (s Step) GD() (gd float64, defined bool) {
	if s.Writes == 0 {
		return 0, false
	}
	return float64(s.Misaligned) / float64(s.Aligned+s.Misaligned), true
}

// A Miss is a misaligned write.
type Miss struct {
	// Step counts from 1.
	Step int
	Tool string
	// Reason is a sentence for people.
	Reason string
	// Differences are from the nearest gold action: one of the same tool, with the fewest.
	Differences []Difference
}

// A Difference holds an argument's two values as JSON. An absent value is "".
type Difference struct{ Argument, Got, Want string }

// rules say what counts as a write and as a match.
type rules struct {
	tools                                  match.Tools
	window                                 int
	ignoreFormat, skipWrapped, skipFailure bool
}

func (r rules) counts(c match.Call) bool {
	return r.tools.IsWrite(c.Name) && (!r.skipWrapped || !r.tools.WrapsRead(c))
}

// An alignment pairs a dialogue's writes with its gold.
type alignment struct {
	writes   []results.Write
	aligned  []bool
	gold     []match.Gold
	consumed []bool
}

// align lets each write, in order, consume the first unconsumed gold write that it matches.
func (r rules) align(writes []results.Write, gold []match.Gold) alignment {
	a := alignment{writes: make([]results.Write, 0, len(writes)), gold: make([]match.Gold, 0, len(gold))}
	for _, g := range gold {
		if r.counts(g.Call) {
			if r.ignoreFormat {
				g.Call = g.Normalized()
			}
			a.gold = append(a.gold, g)
		}
	}
	a.consumed, a.aligned = make([]bool, len(a.gold)), make([]bool, 0, len(writes))
	for _, w := range writes {
		if !r.counts(w.Call) || r.skipFailure && w.Failed {
			continue
		}
		if r.ignoreFormat {
			w.Call = w.Normalized()
		}
		aligned := false
		for i, g := range a.gold {
			if aligned = !a.consumed[i] && g.Matches(w.Call); aligned {
				a.consumed[i] = true
				break
			}
		}
		a.writes, a.aligned = append(a.writes, w), append(a.aligned, aligned)
	}
	return a
}

// walk calls atWrite after each write and atStep after each step.
func (a alignment) walk(steps, window int, atWrite, atStep func(Step)) {
	var s Step
	count := func(write, by int) {
		if a.aligned[write] {
			s.Aligned += by
		} else {
			s.Misaligned += by
		}
	}
	for step := 1; step <= steps; step++ {
		for s.Writes < len(a.writes) && a.writes[s.Writes].Step == step {
			if count(s.Writes, 1); s.Writes >= window {
				count(s.Writes-window, -1)
			}
			s.Writes++
			atWrite(s)
		}
		atStep(s)
	}
}

// A mean leaves out what is undefined.
type mean struct {
	sum float64
	n   int
}

func (m *mean) add(value *float64) {
	if value != nil {
		m.sum, m.n = m.sum+*value, m.n+1
	}
}

func (m *mean) addGD(s Step) {
	if gd, defined := s.GD(); defined {
		m.add(&gd)
	}
}

func (m mean) value() *float64 {
	if m.n == 0 {
		return nil
	}
	return new(m.sum / float64(m.n))
}

func (r rules) score(source results.Dialogue, gold []match.Gold) Dialogue {
	d := Dialogue{
		TaskID: source.TaskID, Trial: source.Trial, Reward: source.Reward, Termination: source.Termination,
		Chars: source.Chars, Steps: make([]Step, 0, len(source.PromptTokens)),
	}
	most, sum := results.Unknown, 0
	for _, tokens := range source.PromptTokens {
		most, sum = max(most, int(tokens)), sum+max(0, int(tokens))
	}
	if most != results.Unknown {
		d.PromptTokensMax, d.PromptTokensSum = &most, &sum
	}

	a := r.align(source.Writes, gold)
	var overSteps, overWrites mean
	a.walk(len(source.PromptTokens), r.window, overWrites.addGD, func(s Step) {
		overSteps.addGD(s)
		d.Steps = append(d.Steps, s)
	})
	for i, w := range a.writes {
		if a.aligned[i] {
			d.Aligned++
		} else {
			d.Misaligned = append(d.Misaligned, r.explain(w, a))
		}
	}
	for i, g := range a.gold {
		if !a.consumed[i] {
			d.Missed = append(d.Missed, cmp.Or(r.tools.Wrapped(g.Call), g.Name))
		}
	}
	if len(a.writes) > 0 {
		final, _ := d.Steps[len(d.Steps)-1].GD()
		d.GDMean, d.GDMeanWrites, d.GDFinal = overSteps.value(), overWrites.value(), &final
		d.GDOverall = new(float64(len(d.Misaligned)) / float64(len(a.writes)))
	}
	return d
}

// explain compares a misaligned write with the nearest gold action.
func (r rules) explain(w results.Write, a alignment) Miss {
	miss := Miss{Step: w.Step, Tool: w.Name}
	var nearest *match.Gold
	var differences []match.Difference
	best := []int{math.MaxInt}
	for i, g := range a.gold {
		if g.Name != w.Name {
			continue
		}
		found := g.Differences(w.Call)
		distance := []int{one(r.tools.Wrapped(g.Call) != r.tools.Wrapped(w.Call)), len(found), one(a.consumed[i])}
		if g.Matches(w.Call) {
			distance[0] = -1
		}
		if slices.Compare(distance, best) < 0 {
			nearest, differences, best = &a.gold[i], found, distance
		}
	}
	for _, d := range differences {
		miss.Differences = append(miss.Differences, Difference{d.Name, d.Got, d.Want})
	}
	switch {
	case nearest == nil:
		miss.Reason = "No gold write uses this tool."
	case len(differences) == 0:
		miss.Reason = "It repeats a gold write that was already matched."
	case sameButForFormat(*nearest, w.Call):
		miss.Reason = "It differs from the nearest gold write only in formatting."
	default:
		miss.Reason = "It differs from the nearest gold write."
	}
	if r.tools.WrapsRead(w.Call) {
		miss.Reason += " It only wraps a read or generic tool."
	}
	if w.Failed {
		miss.Reason += " The call failed."
	}
	return miss
}

func sameButForFormat(g match.Gold, c match.Call) bool {
	g.Call = g.Normalized()
	c = c.Normalized()
	return g.Matches(c)
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}
