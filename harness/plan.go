package harness

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/store"
)

// A Plan summarizes an experiment whose invariants hold. The blocks themselves are streamed.
type Plan struct {
	// Design has every default filled in.
	Design     Design
	DesignHash string
	// Frozen says that the design matches its frozen file. It is false if there is no such file.
	Frozen bool
	// Invariants names those that were checked.
	Invariants []string
	// Warnings are what the invariants found doubtful, and not certainly wrong.
	Warnings []string
	// Roles are in order of first use.
	Roles               []string
	Cases, Blocks, Jobs int
	// Episodes counts the jobs that are dialogues, and MostCalls the most requests that all jobs could
	// make, without retries.
	Episodes, MostCalls int
	// InputTokens is a rough estimate: four ASCII characters or one other character to a token.
	// It leaves out the outputs that a judge will be shown, and all but the first call of an episode.
	InputTokens int64
	// MaxOutputTokens is the sum of the output limits of MostCalls.
	MaxOutputTokens int64

	// fileHash is the SHA-256 of plan.jsonl.
	fileHash string
	// format is the lowest that the design and the blocks need.
	format int
	prices map[string]Price
	// toolRoles are those that the plan offers tools to.
	toolRoles []string
	twins     []twins
	// caseLoads are in order of first use.
	caseLoads []load
	// longestPrompt is in bytes, and longestReply is the highest max_tokens that a job sets for itself.
	longestPrompt, longestReply int64
}

// Inspect generates the plan, and checks every invariant and the frozen design. It writes nothing.
// A failed check is a [*CheckError].
func Inspect(exp Experiment) (Plan, error) {
	return inspect(context.Background(), exp, func(Block, []byte, bool) error { return nil })
}

// Prepare writes every request to the new folder dir. It needs no model and sends nothing. If dir
// exists, the error wraps [io/fs.ErrExist].
func Prepare(ctx context.Context, exp Experiment, dir string) (Plan, error) {
	return writeFolder(ctx, exp, dir, func(plan Plan) (evidence.Setup, evidence.Kind, error) {
		return evidence.Setup{Design: plan.Design, Prices: plan.prices}, evidence.KindPrepared, nil
	})
}

// writeFolder streams the plan to disk, and names the folder only when every check has passed.
func writeFolder(ctx context.Context, exp Experiment, dir string, setUp func(Plan) (evidence.Setup, evidence.Kind, error)) (Plan, error) {
	if exp.Err != nil {
		return Plan{}, exp.Err
	}
	manifest, source := evidence.Manifest{Created: time.Now()}, store.Source(exp.Origin.diskDir())
	draft, err := store.NewDraft(dir)
	if err != nil {
		return Plan{}, err
	}
	defer draft.Discard()

	plan, err := inspect(ctx, exp, func(block Block, line []byte, newCase bool) error {
		err := draft.AddBlock(line)
		if err == nil && newCase {
			err = draft.AddCase(block.Case)
		}
		return cannotWrite(dir, err)
	})
	if err != nil {
		return Plan{}, err
	}
	setup, kind, err := setUp(plan)
	if err != nil {
		return Plan{}, err
	}
	manifest.Kind, manifest.Experiment, manifest.DesignHash = kind, plan.Design.Experiment, plan.DesignHash
	manifest.Format, manifest.Frozen, manifest.Invariants = max(plan.format, setup.Format()), plan.Frozen, plan.Invariants
	if manifest.Source = source(); exp.prepared != nil {
		manifest.Source = exp.prepared.Source
	}
	if manifest.PlanHash, err = setup.PlanHash(plan.DesignHash); err != nil {
		return Plan{}, err
	}
	return plan, cannotWrite(dir, draft.Commit(setup, manifest, plan.fileHash))
}

func cannotWrite(dir string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s, so nothing was sent: %w", dir, err)
}

// A sink receives each block with its line of plan.jsonl.
type sink func(block Block, line []byte, newCase bool) error

func inspect(ctx context.Context, exp Experiment, out sink) (Plan, error) {
	if exp.Err != nil {
		return Plan{}, exp.Err
	}
	if exp.prepared != nil {
		plan, err := generate(ctx, exp, exp.AllInvariants(), out)
		if err == nil && plan.DesignHash != exp.prepared.DesignHash {
			err = &CheckError{[]string{"the experiment no longer has the design that was prepared; prepare it again"}}
		}
		plan.Frozen, plan.Invariants = exp.prepared.Frozen, exp.prepared.Invariants
		return plan, err
	}
	frozen, err := readFrozen(exp.Origin, cmp.Or(exp.Design.Version, 1))
	if err != nil {
		return Plan{}, err
	}
	if frozen == nil {
		return generate(ctx, exp, exp.AllInvariants(), out)
	}
	plan, now, err := generateFrozen(ctx, exp, out)
	if err == nil {
		err = frozen.match(now, exp.Origin)
	}
	if err != nil {
		return Plan{}, err
	}
	plan.Frozen = true
	return plan, nil
}

// generate makes the one pass over the blocks that checks, encodes, hashes and counts them. Without
// a sink no key is refused, so that a run which is stored already can resume.
func generate(ctx context.Context, exp Experiment, invariants []Invariant, out sink) (Plan, error) {
	if exp.Err != nil {
		return Plan{}, exp.Err
	}
	var guard keyGuard
	if out != nil {
		guard.keys = secret.Held()
	}
	design, err := completeDesign(exp.Design)
	err = cmp.Or(guard.design(design), err)
	if err != nil {
		return Plan{}, exp.Origin.blame(err)
	}
	if exp.Blocks == nil {
		return Plan{}, errors.New("the experiment has no blocks; set Experiment.Blocks")
	}
	if err := checkPrices(exp.Prices); err != nil {
		return Plan{}, exp.Origin.blame(err)
	}
	plan := Plan{Design: design, prices: exp.Prices}
	checkers := make([]*checker, len(invariants))
	for i, invariant := range invariants {
		checkers[i] = startChecker(invariant, design)
		defer checkers[i].close()
		plan.Invariants = append(plan.Invariants, invariant.name)
	}

	if design.Protocol.Looks > 0 {
		exp.Blocks = shuffled(design.Experiment, exp.Blocks)
	}
	var line bytes.Buffer
	var caseEnds []int
	digest, cases, malformed := sha256.New(), map[fingerprint]int{}, false
	for block, err := range exp.Blocks {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return Plan{}, err
		}
		plan.Blocks++
		if block, err = completeBlock(block); err != nil {
			return Plan{}, exp.Origin.blame(fmt.Errorf("%s, %w", block.Title(plan.Blocks), err))
		}
		for _, c := range checkers {
			if !c.check(plan.Blocks, &block) && c.guards {
				malformed = true
				break
			}
		}
		line.Reset()
		if err := json.MarshalWrite(&line, &block, json.Deterministic(true)); err != nil {
			return Plan{}, fmt.Errorf("%s cannot be stored; text must be UTF-8: %w", block.Title(plan.Blocks), err)
		}
		if line.WriteByte('\n'); line.Len() > maxBlockBytes {
			return Plan{}, fmt.Errorf("%s takes %d MiB, and the limit is %d; shorten its prompts", block.Title(plan.Blocks), line.Len()>>20, maxBlockBytes>>20)
		}
		if err := guard.block(plan.Blocks, block, line.Bytes()); err != nil {
			return Plan{}, exp.Origin.blame(err)
		}
		digest.Write(line.Bytes())
		id := fingerprintOf(block.Case.ID)
		_, seen := cases[id]
		if !seen {
			cases[id], plan.caseLoads = len(cases), append(plan.caseLoads, load{})
		}
		plan.count(block, &plan.caseLoads[cases[id]])
		if out != nil {
			if err := out(block, line.Bytes(), !seen); err != nil {
				return Plan{}, err
			}
		}
		if plan.Cases = len(cases); design.Protocol.Looks > 0 {
			caseEnds = append(caseEnds[:plan.Cases-1], plan.Blocks)
		}
	}
	if plan.Blocks == 0 {
		return Plan{}, &CheckError{[]string{design.Experiment + " has no blocks, so nothing was checked; give it at least one case"}}
	}
	if problems := verdicts(design.Experiment, checkers, malformed); len(problems) > 0 {
		return Plan{}, &CheckError{problems}
	}

	for _, c := range checkers {
		plan.Warnings = append(plan.Warnings, c.warnings...)
	}

	if design.Protocol.Looks > 0 {
		if plan.Design.Analysis.Looks, err = scheduleLooks(design, caseEnds); err != nil {
			return Plan{}, exp.Origin.blame(err)
		}
	}
	plan.completeAllowances()
	plan.fileHash = hex.EncodeToString(digest.Sum(nil))
	plan.DesignHash, err = evidence.Setup{Design: plan.Design}.DesignHash(plan.fileHash)
	return plan, err
}

// maxBlockBytes keeps every block within what the evidence reader accepts.
const maxBlockBytes = 128 << 20

func verdicts(experiment string, checkers []*checker, malformed bool) []string {
	var problems []string
	for _, c := range checkers {
		// An invariant that was kept from a malformed block has not had a fair look at the plan.
		if problem := c.verdict(experiment); problem != "" && (c.guards || !malformed || c.block != nil) {
			problems = append(problems, problem)
		}
	}
	return problems
}

func (p *Plan) count(block Block, ofCase *load) {
	p.twins, p.format = keepTwins(p.twins, block, p.Blocks == 1), max(p.format, block.Format())
	for _, job := range block.Jobs {
		p.Jobs++
		for _, role := range rolesOf(job) {
			if !slices.Contains(p.Roles, role) {
				p.Roles = append(p.Roles, role)
			}
		}
		calls := 1
		if job.Episode != nil {
			p.Episodes, calls = p.Episodes+1, job.Episode.MaxCalls
			if len(job.Episode.Tools) > 0 && !slices.Contains(p.toolRoles, job.Role) {
				p.toolRoles = append(p.toolRoles, job.Role)
			}
			for _, tool := range job.Episode.Tools {
				p.InputTokens += estimateTokens(tool.Name + tool.Description + string(tool.Parameters))
			}
		}
		p.MostCalls, ofCase.jobs, ofCase.calls = p.MostCalls+calls, ofCase.jobs+1, ofCase.calls+calls
		p.MaxOutputTokens += int64(calls) * int64(cmp.Or(job.Params.MaxTokens, p.Design.Protocol.MaxTokens))
		size := mostInput(Request{Messages: job.Messages})
		for _, m := range job.Messages {
			p.InputTokens += estimateTokens(m.Content)
			for _, part := range m.Parts {
				p.InputTokens, size = p.InputTokens+estimateTokens(part.Text), size+int64(len(part.Text))
			}
		}
		p.longestPrompt, p.longestReply = max(p.longestPrompt, size), max(p.longestReply, int64(job.Params.MaxTokens))
	}
}

// completeAllowances fills in the defaults that depend on the blocks.
func (p *Plan) completeAllowances() {
	protocol, tries, resends := &p.Design.Protocol, 1, 0
	if protocol.Retries != nil {
		tries += protocol.Retries.PerJob
	}
	if protocol.Resend != nil {
		resends = *protocol.Resend
	} else if p.Episodes > 0 {
		resends = 2 // or long episodes would be lost more often than short ones
	}
	if protocol.Resend = &resends; resends == 0 && p.Episodes == 0 {
		protocol.Resend = nil
	}
	protocol.Budget = cmp.Or(protocol.Budget, (p.MostCalls+p.Jobs*resends)*tries)
	p.format = max(p.format, evidence.Setup{Design: p.Design}.Format())
}

func estimateTokens(text string) int64 {
	runes := utf8.RuneCountInString(text)
	wide := (len(text) - runes + 1) / 2 // most characters beyond ASCII take three bytes
	return int64(wide + (max(runes-wide, 0)+3)/4)
}
