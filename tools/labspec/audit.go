package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
)

type auditCmd struct {
	runArg
	JSON    bool     `name:"json" help:"Print the result as JSON, also when the audit fails."`
	Against nonEmpty `placeholder:"PREPARED" help:"Also confirm that it has this folder's design and messages."`
	Seal    nonEmpty `placeholder:"HASH" help:"Also confirm that this published seal is one of the folder's."`
}

func (c *auditCmd) Run(a *app) error {
	dir, err := c.dir()
	if err != nil {
		return err
	}
	result := audit.Folder(dir, audit.Options{Against: string(c.Against), Seal: string(c.Seal)})
	if c.JSON {
		data, err := json.Marshal(result, jsontext.WithIndent("  "))
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "%s\n", text.JSON(data))
	}
	if !result.OK { // a wrong path is bad input, and no failed check
		for _, dir := range []string{dir, cmp.Or(string(c.Against), dir)} {
			if _, err := evidence.Open(dir); errors.Is(err, evidence.ErrNotEvidence) {
				return err
			}
		}
	}
	if c.JSON {
		return result.Err()
	}
	for _, warning := range result.Warnings {
		fmt.Fprintln(a.stderr, "warning:", warning)
	}
	if !result.OK {
		fmt.Fprintf(a.stdout, "FAILED: %s\n", result.Err())
		return checkFailed(errors.New("the evidence is not consistent; " +
			"restore the folder from where it was published"))
	}
	return printAudit(a.stdout, result)
}

func printAudit(w io.Writer, r audit.Result) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(name, format string, args ...any) {
		fmt.Fprintf(out, "%s\t%s\n", name, text.Lines(fmt.Sprintf(format, args...)))
	}
	fmt.Fprintf(out, "OK: %s is consistent.\n\n", text.Line(r.Dir))
	row("Kind", "%s (%s)", r.Kind, r.Experiment)
	if r.Kind == evidence.KindAnalysis {
		return out.Flush()
	}
	if r.Shard.Of > 0 {
		row("Shard", "%s", r.Shard)
	}
	row("Design hash", "%s", r.DesignHash)
	row("Plan hash", "%s", r.PlanHash)
	row("Jobs", "%d planned = %d responses + %d failed + %d unknown + %d skipped + %d not run",
		r.Planned, r.Responses, r.Failed, r.Unknown, r.Skipped, r.NotRun)
	row("Blocks", "%d complete, %d incomplete, %d not started",
		r.Blocks.Complete, r.Blocks.Incomplete, r.Blocks.NotStarted)
	if r.Kind == evidence.KindPrepared {
		return out.Flush()
	}
	row("Attempts", "%d, of which %d retries", r.Attempts, max(r.Retries-r.Throttled, 0))
	if r.Throttled > 0 {
		row("Throttled", "%d of the attempts met a 429 and waited, at no cost and with no retry used", r.Throttled)
	}
	if r.InBatches > 0 {
		row("In batches", "%d of the unknown are with the provider, and a resume collects them", r.InBatches)
	}
	if r.Reused > 0 {
		row("Reused", "%d of the replies, which the attempts, the usage and the cost leave out", r.Reused)
	}
	reporters := "responses"
	// Only an episode that has yet to end can have first tries beyond those of the jobs that were sent.
	if len(r.Endings) > 0 || r.Attempts-r.Retries > r.Responses+r.Failed+r.Unknown {
		reporters = "attempts"
		row("Endings", "%s", counted(r.Endings))
		row("", "An episode is one job: a response once its ending is scored, and not run while it has steps left.")
	}
	row("Outcomes", "%s", counted(r.Outcomes))
	row("Usage", "%d in + %d out, %d in all, over the %d %s that reported it",
		r.Usage.Input, r.Usage.Output, r.Usage.Total, r.Usage.Responses, reporters)
	if r.Cost != nil || r.Unpriced > 0 {
		row("Cost", "%s", text.Cost(r.KnownCost, r.Unpriced))
	}
	if r.MinPauseMS != nil {
		row("Shortest pause", "%d ms", *r.MinPauseMS)
	}
	if list := r.Deviations.String(); list != "" {
		row("Deviations", "%s", list)
	}
	for _, s := range r.Segments {
		name := fmt.Sprint("Segment ", s.Number)
		if s.Shard > 0 {
			name = fmt.Sprintf("Shard %d, segment %d", s.Shard, s.Number)
		}
		row(name, "%d attempts, %s, seal %s", s.Attempts, s.Stop, cmp.Or(s.Seal, "none"))
	}
	if r.Segments[0].Shard > 0 {
		row("Seal", "%s", r.Seals[0])
	}
	if len(r.SpanningBlocks) > 0 {
		row("Across segments", "%s", strings.Join(r.SpanningBlocks, ", "))
	}
	if n := len(r.SpanningRuns); n > listedBlocks {
		row("Across runs", "%s; --json lists them", text.Count(n, "block"))
	} else if n > 0 {
		row("Across runs", "%s", strings.Join(r.SpanningRuns, ", "))
	}
	return out.Flush()
}

// counted gives, for example, "5 correct, 3 incorrect".
func counted[Name ~string](counts map[Name]int) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, fmt.Sprintf("%d %s", counts[name], name))
	}
	return cmp.Or(strings.Join(list, ", "), "none")
}
