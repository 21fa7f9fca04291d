package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/internal/console"
	"github.com/labspec/labspec/tools/internal/source"
)

type planCmd struct {
	sourceArgs
	All bool `help:"List every block, not only the first 24."`
	reuseFlags

	console.EndpointFlags
	Deviations console.DeviationFlags `embed:"" group:"Deviations from the design (also LABSPEC_PAUSE and so on)"`
}

const listedBlocks = 24

func (c *planCmd) Run(a *app) error {
	exp := c.experiment()
	plan, err := harness.Inspect(exp)
	if err != nil {
		return err
	}
	survey, err := surveyOf(exp, plan)
	if err != nil {
		return err
	}
	deviations, err := harness.DeviationsFromEnv(c.Deviations.Over(a.getenv))
	if err != nil && c.Deviations != (console.DeviationFlags{}) {
		return err
	} else if err != nil {
		deviations, plan.Warnings = harness.Deviations{}, append(plan.Warnings, "a run would be refused: "+err.Error())
	}
	forecast, err := c.forecast(a, exp, plan, deviations)
	if err != nil {
		return err
	}
	defer a.warn(plan.Warnings...) // last, where a long plan does not scroll them away
	p := forecast.protocol
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s\n\n", headline(plan))
	if plan.Episodes > 0 {
		survey.printEpisodes(out, plan)
	} else {
		printRequests(out, plan)
	}
	forecast.print(out, plan)
	fmt.Fprintf(out, "Least duration\t%s\n", forecast.leastDuration(plan, survey.leastCalls))
	fmt.Fprintf(out, "Parameters\ttemperature %s, max_tokens %d, concurrency %d\n", p.Temperature, p.MaxTokens, p.Concurrency)
	if list := deviations.String(); list != "" {
		fmt.Fprintf(out, "Deviations\t%s; the estimated tokens leave these out\n", list)
	}
	measures := plan.Design.Scores
	if judging := plan.Design.Analysis.Judging; judging != nil && len(measures) > 0 {
		measures = append([]harness.Measure{{Name: "the rubric's", Min: judging.Rubric.Min, Max: judging.Rubric.Max}}, measures...)
	}
	for i, m := range measures {
		score := fmt.Sprintf("%s, from %g to %g", m.Name, m.Min, m.Max)
		if m.LowerIsBetter {
			score += ", lower is better"
		}
		if i == 0 {
			fmt.Fprintf(out, "Scores\t%s (primary)\n", score)
		} else {
			fmt.Fprintf(out, "\t%s\n", score)
		}
	}
	fmt.Fprintf(out, "Stops\t%s\n", text.Lines(stopRules(p)))
	order := "Jobs, in order"
	if looks := plan.Design.Analysis.Looks; len(looks) > 0 {
		fmt.Fprintf(out, "Looks\t%d, the first after %s; the run stops at one that settles its contrasts\n", len(looks), text.Count(looks[0].Cases, "case"))
		order += " (a run shuffles the cases)"
	}
	if p.MinComplete > 0 {
		fmt.Fprintf(out, "Fails\tif a share of less than %g of the blocks is complete\n", p.MinComplete)
	}
	fmt.Fprintf(out, "Roles\t%s\n\nInvariants that hold\n", text.Lines(strings.Join(plan.Roles, ", ")))
	for _, name := range plan.Invariants {
		fmt.Fprintf(out, "  %s\n", text.Lines(name))
	}

	fmt.Fprintln(out, "\nBlock\tId\t"+order)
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

func printRequests(out io.Writer, plan harness.Plan) {
	fmt.Fprintf(out, "Requests\t%d in %s; the budget is %d\n", plan.Jobs, extent(plan), plan.Design.Protocol.Budget)
	fmt.Fprintf(out, "Estimated tokens\tabout %d in, at most %d out", plan.InputTokens, plan.MaxOutputTokens)
	if slices.Contains(plan.Roles, evidence.RoleJudge) {
		fmt.Fprint(out, "; the judge also reads the outputs")
	}
	fmt.Fprintln(out)
}

func extent(plan harness.Plan) string {
	return text.Count(plan.Blocks, "block") + " over " + text.Count(plan.Cases, "case")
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
	source := pathWord(folderAsSource(c.Out))
	jobs := fmt.Sprint(plan.Jobs, " requests")
	if plan.Episodes > 0 {
		jobs = fmt.Sprintf("%s, of at most %d calls in all,", text.Count(plan.Jobs, "job"), plan.MostCalls)
	}
	fmt.Fprintf(a.stdout, "%s\nPrepared %s in %s. Nothing was sent.\nTo send them: labspec run %s --out DIR\n", headline(plan), jobs, c.Out, source)
	return nil
}

// folderAsSource keeps a folder's name from being taken for an experiment's.
func folderAsSource(dir string) string {
	if source.Shipped(dir) {
		return "./" + dir
	}
	return dir
}
