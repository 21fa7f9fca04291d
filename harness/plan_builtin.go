package harness

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// AllInvariants returns the invariants that every plan must keep, and then the experiment's own.
func (e Experiment) AllInvariants() []Invariant {
	all := append(e.soundness(), WholePlan("the design can score something", checkScorable), WholePlan("its scores are tried on an echo of the prompt", checkEcho))
	if len(e.Design.Analysis.LevelContrasts) > 0 {
		all = append(all, WholePlan("the contrasted levels are in the plan", checkLevels))
	}
	return append(all, e.Invariants...)
}

// soundness is what the executor relies on, and so all that is asked of a run that has started.
func (e Experiment) soundness() []Invariant {
	e.Design.Scores, _ = completeMeasures(e.Design.Scores) // the plan reports a bad one before it checks anything
	return []Invariant{
		{name: "every block is well formed and runs each condition once", block: e.checkShape, guards: true},
		WholePlan("block ids are unique, and each case has one expected answer", checkIdentities),
		WholePlan("the plan fits the budget", checkBudget),
	}
}

// completeBlock fills in the defaults, on copies: the experiment may yield the same slices again.
func completeBlock(b Block) (Block, error) {
	b.Case.ID = cmp.Or(b.Case.ID, b.ID)
	b.ID = cmp.Or(b.ID, b.Case.ID)
	b.Claims = slices.Clip(b.Claims)
	b.Jobs = slices.Clone(b.Jobs)
	for i := range b.Jobs {
		job := &b.Jobs[i]
		job.Name = cmp.Or(job.Name, job.Condition)
		job.Role = cmp.Or(job.Role, evidence.RoleSubject)
		var err error
		if job.Params, err = completeParams(job.Params); err != nil {
			return b, fmt.Errorf("job %s: %w", job.Name, err)
		}
		if job.Schema, err = completeSchema(job.Schema); err != nil {
			return b, fmt.Errorf("job %s: its schema: %w", job.Name, err)
		}
		if job.Episode != nil {
			if job.Episode, err = completeEpisode(*job.Episode); err != nil {
				return b, fmt.Errorf("job %s: %w", job.Name, err)
			}
		}
		job.Scores = canonicalSchemas(job.Scores)
	}
	return b, nil
}

func (e Experiment) checkShape(b Block) error {
	if b.ID == "" {
		return errors.New("it has no id; set Block.ID or Block.Case.ID")
	}
	for _, condition := range e.Design.Conditions {
		n := 0
		for _, job := range b.Jobs {
			if job.Condition == condition {
				n++
			}
		}
		if n != 1 {
			return &conditionError{condition, fmt.Errorf("it has %d jobs, want 1", n)}
		}
	}
	for i, job := range b.Jobs {
		if err := e.checkJob(job, b.Jobs[:i]); err != nil {
			return fmt.Errorf("job %d (%s): %w", i+1, job.Name, err)
		}
	}
	if err := checkEveryScoreIsGiven(e.Design.Scores, b); err != nil {
		return err
	}
	for _, claim := range b.Claims {
		if err := checkClaim(b, claim); err != nil {
			return err
		}
	}
	return nil
}

func (e Experiment) checkJob(job Job, earlier []Job) error {
	named := func(name string) int { return slices.IndexFunc(earlier, func(j Job) bool { return j.Name == name }) }
	switch {
	case job.Name == "" || named(job.Name) >= 0:
		return errors.New("it needs a name that is unique in the block")
	case job.Condition != "" && !slices.Contains(e.Design.Conditions, job.Condition):
		return fmt.Errorf("its condition %q is not in Design.Conditions", job.Condition)
	case len(job.Messages) == 0:
		return errors.New("it has no messages")
	}
	for i, m := range job.Messages {
		if m.Role != "system" && m.Role != "user" && m.Role != "assistant" {
			return fmt.Errorf("message %d has the role %q, want system, user or assistant", i+1, m.Role)
		}
		if (m.Content == "") == (len(m.Parts) == 0) {
			return fmt.Errorf("message %d needs content or parts, and not both", i+1)
		}
		if !m.Same(Message{Role: m.Role, Content: m.Content}) {
			return fmt.Errorf("message %d has a tool call or a part of one, and those arise only while an episode runs", i+1)
		}
		for _, part := range m.Parts {
			if part.Output == "" {
				continue
			}
			source := named(part.Output)
			if source < 0 || part.Output != job.Judges && (earlier[source].Checks == nil || earlier[source].Score.Kind != evidence.ScoreOutput) {
				return fmt.Errorf("it reads the output of %q, which must be an earlier job in the block, with Checks and scored as output", part.Output)
			}
			if (part.Transcript || part.State) && earlier[source].Episode == nil || part.Transcript && part.State {
				return fmt.Errorf("a part shows the transcript or else the state of an episode, and that of %q does not", part.Output)
			}
			if part.Label == "" || part.Text != "" {
				return fmt.Errorf("the part that shows %q needs a label and no text", part.Output)
			}
		}
	}
	if job.Episode != nil {
		if err := e.checkEpisode(job); err != nil {
			return err
		}
	}
	return e.checkScoring(job)
}

// A fingerprint stands in for a string in a set that has an entry per block.
type fingerprint [12]byte

func fingerprintOf(s string) fingerprint {
	sum := sha256.Sum256([]byte(s))
	return fingerprint(sum[:])
}

func checkIdentities(_ Design, blocks iter.Seq[Block]) error {
	ids, answers, number := map[fingerprint]int32{}, map[fingerprint]fingerprint{}, 0
	for block := range blocks {
		number++
		id := fingerprintOf(block.ID)
		if first, seen := ids[id]; seen {
			return fmt.Errorf("%s: its id %q is also that of block %d", block.Title(number), block.ID, first)
		}
		ids[id] = int32(number)
		caseID, answer := fingerprintOf(block.Case.ID), fingerprintOf(block.Case.Expected)
		if earlier, seen := answers[caseID]; seen && earlier != answer {
			return fmt.Errorf("%s: it expects %q, and an earlier block of this case expects something else", block.Title(number), block.Case.Expected)
		}
		answers[caseID] = answer
	}
	return nil
}

func checkBudget(design Design, blocks iter.Seq[Block]) error {
	jobs := 0
	for block := range blocks {
		jobs += len(block.Jobs)
	}
	if budget := design.Protocol.Budget; budget > 0 && jobs > budget {
		return fmt.Errorf("the plan has %d requests and the budget is %d; raise protocol.budget or plan fewer", jobs, budget)
	}
	return nil
}

func checkLevels(design Design, blocks iter.Seq[Block]) error {
	var unseen []Factor
	for _, c := range design.Analysis.LevelContrasts {
		unseen = append(unseen, Factor{Name: c.Factor, Level: c.A.Level}, Factor{Name: c.Factor, Level: c.B.Level})
	}
	for block := range blocks {
		if unseen = slices.DeleteFunc(unseen, func(f Factor) bool { return slices.Contains(block.Factors, f) }); len(unseen) == 0 {
			return nil
		}
	}
	return fmt.Errorf("the design plans a contrast at the level %q of the factor %q, which no block has; correct Analysis.LevelContrasts", unseen[0].Level, unseen[0].Name)
}
