package metric

import (
	"cmp"
	"slices"

	"github.com/labspec/labspec/evidence/score"
)

// A Record is what was read of a dialogue, before it is scored.
type Record struct {
	Outcome
	// PromptTokens has an entry for each step, which is Unknown if no usage is recorded.
	PromptTokens []int
	Writes       []Write
	Gold         []Gold
}

// Unknown stands for a count that the input does not give.
const Unknown = -1

// An Outcome says which trial a dialogue is, and how it ended.
type Outcome struct {
	TaskID string
	// Case and Factors are those of the block, in a labspec run. The tasks of one case are not independent.
	Case, Factors string
	Trial         *int
	Reward        *float64
	Termination   string
	// Overflowed says that a prompt outgrew the context window, and Empty that no message was recorded.
	Overflowed, Empty bool
	// Chars counts the code points of every message's content.
	Chars int
	// RunSteps has the number that a labspec run gives each step, which also counts a simulated user's calls and
	// summaries. It is 0 for a greeting, which no model wrote. A results file has none.
	RunSteps []int
}

// ShownStep is the number by which a reader knows a step: in a run, the one on the run's own page.
func (o Outcome) ShownStep(step int) int {
	if o.RunSteps == nil {
		return step
	}
	return o.RunSteps[step-1]
}

// A Write is a call at a step, counted from 1.
type Write struct {
	Call
	Step   int
	Failed bool
}

// A Dialogue is one trial of one task, scored.
type Dialogue struct {
	Outcome
	PromptTokensMax, PromptTokensSum *int
	// Steps has an entry for each assistant message.
	Steps []Step
	// Aligned counts the writes that consumed a gold write, and Misaligned lists the others.
	Aligned    int
	Misaligned []MisalignedWrite
	// Missed names the tool of each gold write that was left over.
	Missed []string
	// GDMean averages the defined steps, and GDMeanWrites the value at each write. GDFinal is the
	// last value, and GDOverall has no window. All are nil in a dialogue without writes.
	GDMean, GDFinal, GDMeanWrites, GDOverall *float64

	course course
}

// A Step is the state after an assistant message.
type Step struct {
	// Writes counts all so far. Aligned and Misaligned count those in the window.
	Writes, Aligned, Misaligned int
}

// GD is the share of the window that is misaligned. It is nil before the first write.
func (s Step) GD() *float64 {
	if s.Writes == 0 {
		return nil
	}
	return new(float64(s.Misaligned) / float64(s.Aligned+s.Misaligned))
}

// A MisalignedWrite is a write that consumed no gold write.
type MisalignedWrite struct {
	Step              int
	Tool              string
	Reason            Reason
	WrapsRead, Failed bool
	// Differences are from the nearest gold write: one of the same tool, with the fewest.
	Differences []Difference
}

// A Reason says how a misaligned write stands to the nearest gold write.
type Reason int

// The reasons.
const (
	OtherTool Reason = iota
	OtherArguments
	OtherFormatting
	Repeat
)

// Rules say what counts as a write and as a match, and how many writes GD covers.
type Rules struct {
	Window                                     int
	IgnoreFormat, SkipWrappedReads, SkipFailed bool
}

// An alignment pairs the writes that count with the gold that counts.
type alignment struct {
	Rules
	writes        []Write
	gold          []Gold
	aligned, used []bool
}

func (r Rules) align(record Record) alignment {
	a := alignment{Rules: r}
	for _, w := range record.Writes {
		if r.SkipWrappedReads && w.WrapsRead || r.SkipFailed && w.Failed {
			continue
		}
		if r.IgnoreFormat {
			w.Call = w.normalized()
		}
		a.writes = append(a.writes, w)
	}
	for _, g := range record.Gold {
		if r.SkipWrappedReads && g.WrapsRead {
			continue
		}
		if r.IgnoreFormat {
			g = g.normalized()
		}
		a.gold = append(a.gold, g)
	}
	calls := make([]Gold, len(a.writes)) // Align takes one type for both.
	for i, w := range a.writes {
		calls[i].Call = w.Call
	}
	a.aligned, a.used = score.Align(calls, a.gold, func(w, g Gold) bool { return g.Matches(w.Call) })
	return a
}

// after is the state after so many writes.
func (a alignment) after(writes int) Step {
	window := a.aligned[max(0, writes-a.Window):writes]
	aligned := count(window, func(aligned bool) bool { return aligned })
	return Step{Writes: writes, Aligned: aligned, Misaligned: len(window) - aligned}
}

func (a alignment) steps(n int) []Step {
	steps, writes := make([]Step, n), 0
	for i := range steps {
		for writes < len(a.writes) && a.writes[writes].Step == i+1 {
			writes++
		}
		steps[i] = a.after(writes)
	}
	return steps
}

func (r Rules) score(record Record) Dialogue {
	a := r.align(record)
	d := Dialogue{Outcome: record.Outcome, Steps: a.steps(len(record.PromptTokens))}
	most, sum := Unknown, 0
	for _, tokens := range record.PromptTokens {
		most, sum = max(most, tokens), sum+max(0, tokens)
	}
	if most != Unknown {
		d.PromptTokensMax, d.PromptTokensSum = &most, &sum
	}

	d.course.factors = record.Factors
	var afterWrites []Step
	for i, w := range a.writes {
		afterWrites = append(afterWrites, a.after(i+1))
		if !d.course.deviated {
			d.course.lengths = append(d.course.lengths, float64(record.PromptTokens[w.Step-1]))
			d.course.deviated = !a.aligned[i]
		}
		if a.aligned[i] {
			d.Aligned++
		} else {
			d.Misaligned = append(d.Misaligned, a.explain(w))
		}
	}
	for i, g := range a.gold {
		if !a.used[i] {
			d.Missed = append(d.Missed, cmp.Or(g.Wrapped, g.Name))
		}
	}
	if len(a.writes) > 0 {
		d.GDMean, d.GDMeanWrites = mean(d.Steps, Step.GD), mean(afterWrites, Step.GD)
		d.GDFinal = a.after(len(a.writes)).GD()
		d.GDOverall = new(float64(len(d.Misaligned)) / float64(len(a.writes)))
	}
	return d
}

// explain compares a misaligned write with the nearest gold write.
func (a alignment) explain(w Write) MisalignedWrite {
	miss := MisalignedWrite{Step: w.Step, Tool: w.Name, Reason: OtherTool, WrapsRead: w.WrapsRead, Failed: w.Failed}
	var nearest []int
	for i, g := range a.gold {
		if g.Name != w.Name {
			continue
		}
		asWritten, inSubstance := g.differences(w.Call), g.normalized().differences(w.normalized())
		otherTool := len(inSubstance) > 0 && g.Wrapped != w.Wrapped
		distance := []int{oneIf(otherTool), len(inSubstance), oneIf(a.used[i]), oneIf(len(asWritten) > 0)}
		if nearest != nil && slices.Compare(distance, nearest) >= 0 {
			continue
		}
		nearest, miss.Reason, miss.Differences = distance, OtherArguments, asWritten
		switch {
		case len(asWritten) == 0:
			miss.Reason = Repeat
		case len(inSubstance) == 0:
			miss.Reason = OtherFormatting
		case w.Wrapped != "":
			miss.Differences = inSubstance // These name the fields inside the wrapper.
		}
	}
	return miss
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
