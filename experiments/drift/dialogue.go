package drift

import (
	"cmp"

	"github.com/labspec/labspec/experiments/drift/internal/results"
)

// A Dialogue is one trial of one task.
type Dialogue struct {
	TaskID string
	// Case and Factors are those of the block, in a labspec run. The tasks of one case are not independent.
	Case, Factors string
	Trial         *int
	Reward        *float64
	Termination   string
	// Chars counts the code points of every message's content.
	Chars                            int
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

func (s Step) gd() *float64 {
	if gd, defined := s.GD(); defined {
		return &gd
	}
	return nil
}

// A MisalignedWrite is a write that consumed no gold write.
type MisalignedWrite struct {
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

func (m *mean) addGD(s Step) { m.add(s.gd()) }

func (m mean) value() *float64 {
	if m.n == 0 {
		return nil
	}
	return new(m.sum / float64(m.n))
}

func newDialogue(source *results.Dialogue, a alignment) Dialogue {
	d := Dialogue{
		TaskID: source.TaskID, Case: source.Case, Factors: source.Factors,
		Trial: source.Trial, Reward: source.Reward, Termination: source.Termination,
		Chars: source.Chars, Steps: make([]Step, 0, len(source.PromptTokens)),
	}
	most, sum := results.Unknown, 0
	for _, tokens := range source.PromptTokens {
		most, sum = max(most, int(tokens)), sum+max(0, int(tokens))
	}
	if most != results.Unknown {
		d.PromptTokensMax, d.PromptTokensSum = &most, &sum
	}

	var overSteps, overWrites mean
	a.walk(overWrites.addGD, func(s Step) {
		overSteps.addGD(s)
		d.Steps = append(d.Steps, s)
	})
	for i, w := range a.writes {
		if a.aligned[i] {
			d.Aligned++
		} else {
			d.Misaligned = append(d.Misaligned, a.explain(w))
		}
	}
	for i, g := range a.gold {
		if !a.consumed[i] {
			d.Missed = append(d.Missed, cmp.Or(g.wrapped, g.exact.Name))
		}
	}
	if len(a.writes) > 0 {
		d.GDMean, d.GDMeanWrites, d.GDFinal = overSteps.value(), overWrites.value(), d.Steps[len(d.Steps)-1].gd()
		d.GDOverall = new(float64(len(d.Misaligned)) / float64(len(a.writes)))
	}
	return d
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}
