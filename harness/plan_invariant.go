package harness

import (
	"context"
	"iter"
	"strings"
)

// An Invariant is a named check of a plan. Its name is a sentence about the experiment. Make one
// with [EachBlock], [WholePlan] or [Claiming].
type Invariant struct {
	name   string
	block  func(Block) error
	plan   func(Design, iter.Seq[Block]) error
	claims func(Block) []Claim
	// guards marks a check that the others rely on: they never see a block that fails it.
	guards bool
}

// Name returns the invariant's sentence.
func (i Invariant) Name() string { return i.name }

// EachBlock checks every block on its own. A failure is prefixed with the block's title.
func EachBlock(name string, check func(Block) error) Invariant {
	return Invariant{name: name, block: check}
}

// WholePlan checks something across blocks, which can be ranged over once. Blocks are streamed:
// keep what you need of each, not its prompts. The design has its defaults filled in, except for
// a default budget, which is still 0.
func WholePlan(name string, check func(Design, iter.Seq[Block]) error) Invariant {
	return Invariant{name: name, plan: check}
}

// Claiming states claims about each block's material. They are checked, stored in the plan, and
// checked again by the auditor. It fails if it claims nothing of any block.
func Claiming(name string, claims func(Block) []Claim) Invariant {
	return Invariant{name: name, claims: claims}
}

// Check generates the experiment's plan and checks this invariant alone.
func (i Invariant) Check(exp Experiment) error {
	_, err := generate(context.Background(), exp, []Invariant{i}, func(Block, []byte, bool) error { return nil })
	return err
}

// A Warning is an error that does not fail an invariant. A check returns one for what is only a guess.
// It is shown before anything is sent, and is in [Plan.Warnings].
type Warning string

func (w Warning) Error() string { return string(w) }

// A CheckError says that an invariant or the frozen-design check failed, and so nothing was sent.
type CheckError struct {
	Problems []string
}

func (e *CheckError) Error() string { return strings.Join(e.Problems, "\n") }
