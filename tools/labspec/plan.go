package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
)

type planCmd struct {
	sourceArgs
	All bool `help:"List every block, not only the first 24."`
}

const listedBlocks = 24

func (c *planCmd) Run(a *app) error {
	exp := c.experiment()
	plan, err := harness.Inspect(exp)
	if err != nil {
		return err
	}
	defer a.warn(plan.Warnings...) // last, where a long plan does not scroll them away
	p := plan.Design.Protocol
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s\n\n", headline(plan))
	fmt.Fprintf(out, "Requests\t%d in %d blocks over %d cases; the budget is %d\n", plan.Jobs, plan.Blocks, plan.Cases, p.Budget)
	fmt.Fprintf(out, "Estimated tokens\tabout %d in, at most %d out", plan.InputTokens, plan.MaxOutputTokens)
	if slices.Contains(plan.Roles, evidence.RoleJudge) {
		fmt.Fprint(out, "; the judge also reads the outputs")
	}
	fmt.Fprintf(out, "\nLeast duration\t%s, from a pause of %s\n", time.Duration(plan.Jobs-1)*time.Duration(*p.Pause), p.Pause)
	fmt.Fprintf(out, "Parameters\ttemperature %s, max_tokens %d, concurrency %d\n", p.Temperature, p.MaxTokens, p.Concurrency)
	for i, m := range plan.Design.Scores {
		if i == 0 {
			fmt.Fprintf(out, "Scores\t%s, from %g to %g (primary)\n", m.Name, m.Min, m.Max)
		} else {
			fmt.Fprintf(out, "\t%s, from %g to %g\n", m.Name, m.Min, m.Max)
		}
	}
	fmt.Fprintf(out, "Stops\t%s\n", text.Lines(stopRules(p)))
	fmt.Fprintf(out, "Roles\t%s\n\nInvariants that hold\n", text.Lines(strings.Join(plan.Roles, ", ")))
	for _, name := range plan.Invariants {
		fmt.Fprintf(out, "  %s\n", text.Lines(name))
	}

	fmt.Fprintln(out, "\nBlock\tId\tJobs, in order")
	number := 0
	for block, err := range exp.Blocks {
		if err != nil {
			return err
		}
		if number++; number > listedBlocks && !c.All {
			fmt.Fprintf(out, "and %d more blocks; --all lists them\n", plan.Blocks-listedBlocks)
			break
		}
		names := make([]string, len(block.Jobs))
		for i, job := range block.Jobs {
			names[i] = cmp.Or(job.Name, job.Condition)
		}
		fmt.Fprintf(out, "%d\t%s\t%s\n", number, text.Lines(block.ID), text.Lines(strings.Join(names, ", ")))
	}
	return out.Flush()
}

func headline(plan harness.Plan) string {
	state := "not frozen"
	if plan.Frozen {
		state = "frozen"
	}
	return fmt.Sprintf("%s v%d (%s), design hash %s", plan.Design.Experiment, plan.Design.Version, state, plan.DesignHash)
}

func stopRules(p evidence.Protocol) string {
	text := fmt.Sprintf("on 401, 402, 403 or 429, or after %d failures in a row", p.MaxFailures)
	if p.TokenBudget > 0 {
		text += fmt.Sprintf(", or at %d tokens", p.TokenBudget)
	}
	if r := p.Retries; r != nil {
		return text + fmt.Sprintf("; but first up to %d retries a job on %s, waiting at most %s", r.PerJob, strings.Join(r.On, ", "), r.MaxWait)
	}
	return text + "; no retries"
}

type prepareCmd struct {
	sourceArgs
	Out string `required:"" placeholder:"DIR" help:"The folder to write. It must be new."`
}

func (c *prepareCmd) Run(a *app) error {
	plan, err := harness.Prepare(a.ctx, c.experiment(), c.Out)
	if err != nil {
		return err
	}
	a.warn(plan.Warnings...)
	source := pathWord(c.Out)
	if _, shipped := sources[source]; shipped {
		source = "./" + source
	}
	fmt.Fprintf(a.stdout, "%s\nPrepared %d requests in %s. Nothing was sent.\nTo send them: labspec run %s --out DIR\n", headline(plan), plan.Jobs, c.Out, source)
	return nil
}
