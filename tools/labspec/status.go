package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
)

type statusCmd struct {
	runArg
}

func (c *statusCmd) Run(a *app) error {
	dir, err := c.dir()
	if err != nil {
		return err
	}
	running := harness.IsRunning(dir)
	run, err := audit.Open(dir)
	if err != nil {
		return err
	}
	r := run.Audit
	if r.Stop == "" && !running {
		return fmt.Errorf("%s is of kind %s, and has not been run; name a folder that labspec run wrote", dir, r.Kind)
	}
	running = running && !r.Stop.Finished()
	lines := []string{fmt.Sprintf("%s, a %s run of %s, %s.", dir, r.Kind, r.Experiment, stateOf(r, running))}
	lines = append(lines, jobCounts(r, running), spent(r))
	switch {
	case running:
		lines = append(lines, paceOf(run.Folder, r.NotRun-r.Dropped+r.Unknown)...)
	case r.Stop.Finished() || r.Stop == evidence.StopBudget || r.Stop.Worthless():
		lines = append(lines, "For the results: "+reportCommand(dir))
	default:
		lines = append(lines, "To go on: "+commandToGoOn(run.Folder))
	}
	_, err = fmt.Fprintln(a.stdout, text.Lines(strings.Join(lines, "\n")))
	return err
}

func stateOf(r audit.Result, running bool) string {
	switch {
	case running:
		return "is running"
	case r.Stop.Finished():
		return "has finished"
	case r.Stop == evidence.StopUnfinished:
		return "was killed"
	}
	return "stopped as " + string(r.Stop)
}

func jobCounts(r audit.Result, running bool) string {
	counts := fmt.Sprintf("Done: %s of %s", text.Thousands(r.Responses), text.Count(r.Planned-r.Dropped, "job"))
	add := func(n int, what string) {
		if n > 0 {
			counts += fmt.Sprintf("; %s %s", text.Thousands(n), what)
		}
	}
	add(r.Failed, "failed")
	add(r.InBatches, "in batches at the provider")
	if running {
		add(r.Unknown-r.InBatches, "in flight")
	}
	return counts + "."
}

func spent(r audit.Result) string {
	line := "Sent: " + text.Count(r.Attempts, "request")
	switch {
	case r.Cost != nil:
		line += ", for " + text.Dollars(*r.Cost)
	case r.KnownCost > 0:
		line += ", for at least " + text.Dollars(r.KnownCost)
	}
	if r.Reused > 0 {
		line += "; reused: " + text.Thousands(r.Reused)
	}
	return line + "."
}

// paceOf goes by the jobs that the last segment has paid for, since reused ones take no time.
func paceOf(folder *evidence.Folder, jobsLeft int) (lines []string) {
	segments, _ := folder.Segments() // it was audited
	if len(segments) == 0 || folder.Manifest.Kind == evidence.KindSimulated {
		return nil
	}
	type job struct {
		block int
		name  string
	}
	var first, last time.Time
	sent, done := map[job]bool{}, 0
	for entry, err := range folder.Entries(segments[len(segments)-1]) {
		if err != nil {
			break
		}
		if last = entry.At; first.IsZero() {
			first = last
		}
		if a := entry.Attempt; a != nil {
			sent[job{a.Block, a.Job}] = true
		}
		if d := entry.Done; d != nil && sent[job{d.Block, d.Job}] {
			done++
		}
	}
	if !last.IsZero() {
		lines = append(lines, fmt.Sprintf("Its last record is %s old.", time.Since(last).Round(time.Second)))
	}
	if done > 0 && !folder.Setup.Batch {
		left := time.Since(first) / time.Duration(done) * time.Duration(jobsLeft)
		lines = append(lines, fmt.Sprintf("At this pace, the rest takes %s.", left.Round(time.Second)))
	}
	return lines
}

// commandToGoOn is the plain labspec run only where that surely means this run: a folder does not name its config.
func commandToGoOn(folder *evidence.Folder) string {
	next := nextSteps{dir: folder.Dir, runs: readRuns(runsName)}
	configs, _ := filepath.Glob("*.y*ml")
	isLatest := slices.Index(next.runs.runs, filepath.Clean(folder.Dir)) == 0
	resumes := next.isAtHand(folder) && os.Getenv("LABSPEC_IGNORE_MISSING") == ""
	if !isLatest || !resumes || !slices.Equal(configs, []string{defaultConfig}) {
		return next.resumeCommand(folder)
	}
	next.source = sourceArgs{Config: defaultConfig, kindIsImplied: true}
	return next.rerunCommand(folder, harness.Rerun{})
}
