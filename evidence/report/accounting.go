package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/wording"
	"github.com/labspec/labspec/evidence/text"
)

func accounting(r *analysis.Result) Section {
	a, n := r.Audit, text.Thousands[int]
	attempts, stop := n(a.Attempts), string(a.Stop)
	if retries := a.Retries - a.Throttled; retries > 0 {
		attempts += " (retries: " + n(retries) + ")"
	}
	if !a.Stop.Finished() {
		stop += ", so the run did not complete"
	} else if a.Stop != evidence.StopCompleted {
		stop += fmt.Sprintf(" at look %d, so the later blocks were not needed", a.Looks)
	}
	s := Section{Heading: "Accounting", Lead: []string{
		fmt.Sprintf("Attempts: %s. Stop: %s. The audit passed.", attempts, stop),
		fmt.Sprintf("Jobs: %s planned = %s + %s failed + %s unknown + %s skipped + %s not run",
			n(a.Planned), text.Count(a.Responses, "response"), n(a.Failed), n(a.Unknown), n(a.Skipped), n(a.NotRun)),
		fmt.Sprintf("Blocks: %s complete, %s incomplete, %s not started",
			n(a.Blocks.Complete), n(a.Blocks.Incomplete), n(a.Blocks.NotStarted)),
	}}
	if a.Dropped > 0 {
		s.Lead = append(s.Lead, "Jobs that were not needed, since a look had dropped their condition: "+n(a.Dropped))
	}
	if a.Throttled > 0 {
		s.Lead = append(s.Lead, "Paced by the rate limit: "+text.Count(a.Throttled, "attempt")+
			" met a 429 and waited, at no cost and with no retry used")
	}
	for _, role := range slices.Sorted(maps.Keys(r.LoweredLimits)) {
		s.Lead = append(s.Lead, fmt.Sprintf("The %s's output limit was lowered to what its model allows: as few as %s",
			role, text.Count(r.LoweredLimits[role], "token")))
	}
	for _, score := range r.Scores {
		if score.Exempt > 0 {
			s.Lead = append(s.Lead, fmt.Sprintf("Blocks that %s does not apply to, and that lack nothing: %s",
				score.Name, n(score.Exempt)))
		}
	}
	if a.Rescored > 0 {
		s.Lead = append(s.Lead, "Scores that differ under today's rules from those stored: "+n(a.Rescored)+
			". This report uses today's.")
	}
	s.Lead = slices.Concat(s.Lead, programLines(r), reuseLines(r), segmentLines(a))
	s.Notes = []string{"A block is one trial of a case under every condition, and a job is a part of it that needs " +
		"a reply."}
	if len(r.Episodes) > 0 {
		note := "An episode is one job, and a response once its ending is scored. Each of its calls is an attempt."
		if !a.Stop.Finished() {
			note += " An unfinished one counts as failed or unknown if its last call does, and otherwise as not run."
		}
		s.Notes = append(s.Notes, note)
	}
	return s
}

// programLines name the agents, and what the design opened to them within their sandbox.
func programLines(r *analysis.Result) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(r.Agents)) {
		lines = append(lines, "Agent "+name+", version "+r.Agents[name])
	}
	opened := r.Confinement
	opened.Sandbox.None = false
	if opened.String() != "" {
		lines = append(lines, "Opened to programs: "+opened.String())
	}
	return lines
}

// reuseLines say where a run's replies came from, if not all from its own requests.
func reuseLines(r *analysis.Result) []string {
	if len(r.Reuses) == 0 {
		return nil
	}
	var sources []string
	for _, source := range r.Reuses {
		if source.Replies > 0 || r.Audit.Reused == 0 {
			sources = append(sources, text.Thousands(source.Replies)+" from "+source.Path)
		}
	}
	return []string{
		fmt.Sprintf("Replies reused, and so not among the attempts: %s (%s)",
			text.Thousands(r.Audit.Reused), wording.Listed(sources)),
		"Blocks that span runs: " + cmp.Or(wording.Listed(r.Audit.SpanningRuns), "none"),
	}
}

func segmentLines(a audit.Result) []string {
	if shards := a.Segments[len(a.Segments)-1].Shard; shards > 0 {
		return []string{"Merged from " + text.Count(shards, "shard") + ", in " + text.Count(len(a.Segments), "segment")}
	}
	if len(a.Segments) == 1 {
		return nil
	}
	segments := marks.Map(a.Segments, func(s audit.Segment) string {
		return fmt.Sprintf("segment %d (%s, %s)", s.Number, text.Count(s.Attempts, "attempt"), s.Stop)
	})
	return []string{
		fmt.Sprintf("Resumed, in %d segments: %s", len(segments), wording.Listed(segments)),
		"Blocks that span segments: " + cmp.Or(wording.Listed(a.SpanningBlocks), "none"),
	}
}

func usage(r *analysis.Result) Section {
	a, n := r.Audit, text.Thousands[int64]
	all := text.Count(a.Responses, "response")
	if len(r.Episodes) > 0 || a.Reused > 0 {
		all = text.Count(a.Attempts, "attempt")
	}
	tokens := "no response reported any"
	if u := a.Usage; u.Responses > 0 {
		tokens = fmt.Sprintf("%s input, %s output, %s in total, as reported by %s of %s",
			n(u.Input), n(u.Output), n(u.Total), text.Thousands(u.Responses), all)
	} else if a.Attempts == 0 && a.Reused > 0 {
		tokens = "none, since every reply was reused"
	}
	s := Section{Heading: "Usage", Lead: []string{"Tokens: " + tokens}}
	if a.InBatches > 0 {
		s.Lead = append(s.Lead, "Still in batches at the provider, for a resume to collect: "+
			text.Count(a.InBatches, "request"))
	}
	if a.FailedTokens > 0 {
		s.Lead = append(s.Lead, "Failed attempts reported "+n(a.FailedTokens)+" tokens more")
	}
	if a.MinPauseMS != nil && *a.MinPauseMS > 0 {
		s.Lead = append(s.Lead, fmt.Sprint("Shortest pause: ", time.Duration(*a.MinPauseMS)*time.Millisecond))
	}
	return s
}
