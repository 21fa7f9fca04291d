package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/internal/console"
)

type planCmd struct {
	sourceArgs
	All bool `help:"List every block, not only the first 24."`
	batchFlag
	reuseFlags

	console.EndpointFlags
	Deviations console.DeviationFlags `embed:"" group:"deviations"`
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
	opts, err := harness.OptionsFromEnv(c.Deviations.Variables().Getenv)
	if err != nil {
		if c.Deviations != (console.DeviationFlags{}) {
			return err
		}
		plan.Warnings = append(plan.Warnings, "a run would be refused: "+err.Error())
	}
	opts.Batch, opts.Shard = opts.Batch || c.Batch, harness.Shard{}
	c.addTo(&opts, c.runsFolder().runs)
	forecast, err := forecastOf(exp, plan, opts, c.EndpointFlags)
	if err != nil {
		return err
	}
	plan.Warnings = append(plan.Warnings, forecast.warnings...)
	defer a.warn(plan.Warnings...) // last, where a long plan does not scroll them away

	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s\n\n", headline(plan))
	if plan.Episodes > 0 {
		survey.printEpisodes(out, plan)
	} else {
		survey.printRequests(out, plan)
	}
	forecast.print(out, plan)
	if forecast.Setup.Batch {
		printRow(out, "Batches", forecast.DescribeRounds())
	} else {
		printRow(out, "Least duration", forecast.leastDuration(plan, survey.leastCalls))
	}
	printProtocol(out, plan, forecast)
	fmt.Fprintln(out, "\nInvariants that hold")
	for _, name := range plan.Invariants {
		fmt.Fprintf(out, "  %s\n", text.Lines(name))
	}
	if err := c.printBlocks(out, exp, plan); err != nil {
		return err
	}
	return out.Flush()
}

// printRow writes a heading once, beside any number of lines.
func printRow(out io.Writer, heading string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(out, "%s\t%s\n", heading, text.Lines(line))
		heading = ""
	}
}

func printProtocol(out io.Writer, plan harness.Plan, f forecast) {
	p := f.protocol
	printRow(out, "Parameters", describeParameters(plan, f))
	if list := f.deviations.String(); list != "" {
		printRow(out, "Deviations", list+"; the estimated tokens leave these out")
	}
	printRow(out, "Scores", describeScores(plan.Design)...)
	if opened := plan.Design.Confinement.String(); opened != "" {
		printRow(out, "Programs", opened)
	}
	printRow(out, "Stops", stopRules(p))
	printRow(out, "Retries", describeRetries(p.Retries)...)
	atLook := "the run stops at one that settles its contrasts"
	if choose := plan.Design.Analysis.Choose; choose != nil {
		fmt.Fprintf(out, "Choice\tthe cheapest condition within %g of the best\n", choose.Margin)
		atLook = "each drops the losers, and power forecasts what that saves"
	}
	if looks := plan.Design.Analysis.Looks; len(looks) > 0 {
		fmt.Fprintf(out, "Looks\t%d, the first after %s; %s\n", len(looks), text.Count(looks[0].Cases, "case"), atLook)
	}
	if p.MinComplete > 0 {
		fmt.Fprintf(out, "Fails\tif a share of less than %g of the blocks is complete\n", p.MinComplete)
	}
	printRow(out, "Roles", f.describeRoles(plan.Roles)...)
}

func describeParameters(plan harness.Plan, f forecast) string {
	temperature, concurrency := "no temperature is sent", "concurrency auto"
	if !f.protocol.Temperature.Omit {
		temperature = "temperature " + f.protocol.Temperature.String()
	}
	if f.protocol.Concurrency > 0 {
		concurrency = fmt.Sprint("concurrency ", f.protocol.Concurrency)
	}
	return strings.Join([]string{temperature, "max_tokens " + describeOutputLimits(plan, f), concurrency}, ", ")
}

// describeOutputLimits names the roles only where their limits differ.
func describeOutputLimits(plan harness.Plan, f forecast) string {
	if len(plan.Roles) == 0 {
		return "unused"
	}
	limits := map[string]int{}
	for _, role := range plan.Roles {
		limits[role] = cmp.Or(f.Setup.OutputLimits[role], f.protocol.MaxTokens)
	}
	first, differ := limits[plan.Roles[0]], false
	var each []string
	for _, role := range slices.Sorted(maps.Keys(limits)) {
		each = append(each, fmt.Sprintf("%d for the %s", limits[role], role))
		differ = differ || limits[role] != first
	}
	if differ {
		return strings.Join(each, " and ")
	}
	return strconv.Itoa(first)
}

func describeScores(design harness.Design) []string {
	measures := design.Scores
	if judging := design.Analysis.Judging; judging != nil && len(measures) > 0 {
		rubric := harness.Measure{Name: "the rubric's", Min: judging.Rubric.Min, Max: judging.Rubric.Max}
		measures = append([]harness.Measure{rubric}, measures...)
	}
	lines := make([]string, len(measures))
	for i, m := range measures {
		lines[i] = fmt.Sprintf("%s, from %g to %g", m.Name, m.Min, m.Max)
		if m.LowerIsBetter {
			lines[i] += ", lower is better"
		}
		if i == 0 {
			lines[i] += " (primary)"
		}
	}
	return lines
}

func (c *planCmd) printBlocks(out io.Writer, exp harness.Experiment, plan harness.Plan) error {
	heading := "\nBlock\tId\tJobs, in order"
	if len(plan.Design.Analysis.Looks) > 0 {
		heading += " (a run shuffles the cases)"
	}
	fmt.Fprintln(out, heading)
	number := 0
	for block, err := range exp.Blocks {
		if err != nil {
			return err
		}
		number++
		if number > listedBlocks && !c.All {
			fmt.Fprintf(out, "and %d more blocks; --all lists them\n", plan.Blocks-listedBlocks)
			break
		}
		names := make([]string, len(block.Jobs))
		for i, job := range block.Jobs {
			names[i] = cmp.Or(job.Name, job.Condition)
		}
		fmt.Fprintf(out, "%d\t%s\t%s\n", number, text.Lines(block.ID), text.Lines(strings.Join(names, ", ")))
	}
	return nil
}

func (s survey) printRequests(out io.Writer, plan harness.Plan) {
	fmt.Fprintf(out, "Requests\t%d in %s; the budget is %d\n",
		plan.MostCalls, s.extent(plan), plan.Design.Protocol.Budget)
	fmt.Fprintf(out, "Estimated tokens\tabout %d in, at most %d out", plan.InputTokens, plan.MaxOutputTokens)
	if slices.Contains(plan.Roles, evidence.RoleJudge) {
		fmt.Fprint(out, "; the judge also reads the outputs")
	}
	fmt.Fprintln(out)
}

func headline(plan harness.Plan) string {
	state := "not frozen"
	if plan.Frozen {
		state = "frozen"
	}
	return fmt.Sprintf("%s v%d (%s), design hash %s",
		plan.Design.Experiment, plan.Design.Version, state, plan.DesignHash)
}

func stopRules(p harness.Protocol) string {
	statuses := "401, 402, 403 or 429"
	if p.Retries != nil && slices.Contains(p.Retries.On, "429") {
		statuses = "401, 402, 403 or a 429 that outlasts its retries"
	}
	rules := fmt.Sprintf("on %s, or after %d failures in a row", statuses, p.MaxFailures)
	if p.TokenBudget > 0 {
		rules += fmt.Sprintf(", or at %d tokens", p.TokenBudget)
	}
	return rules
}

func describeRetries(r *harness.Retries) []string {
	if r == nil {
		return []string{"none"}
	}
	lines := []string{
		fmt.Sprintf("up to %d a job on %s, waiting at most %s", r.PerJob, strings.Join(r.On, ", "), r.MaxWait),
	}
	if r.Patience > 0 {
		lines = append(lines, fmt.Sprintf("a 429 uses none within %s of a reply", r.Patience))
	}
	return lines
}
