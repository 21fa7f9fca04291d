package drift

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/experiments/drift/internal/metric"
	"github.com/labspec/labspec/experiments/internal/taubench"
)

// An origin says which part of which labspec run a result covers.
type origin struct {
	Condition string   `json:"condition"`
	PlanHash  string   `json:"plan_hash"`
	Seals     []string `json:"seals"`
	// Reward names the primary score.
	Reward string `json:"reward_score"`
	// LeftOut counts the jobs that gave no dialogue: by their ending, or by one of the reasons below.
	LeftOut   map[string]int       `json:"left_out"`
	ByFactors []metric.FactorGroup `json:"by_factors"`

	isTau2 bool
}

const unfinished, noEpisode, noGold = "unfinished", "no_episode", "no_gold"

func (o *origin) jobsLeftOut() (n int) {
	for _, count := range o.LeftOut {
		n += count
	}
	return n
}

// isRun reports whether path is the folder of a run, or of one that is only prepared.
func isRun(path string) bool {
	_, noManifest := os.Stat(filepath.Join(path, "manifest.json"))
	_, noPlan := os.Stat(filepath.Join(path, "plan.jsonl"))
	return noManifest == nil && noPlan == nil
}

// A runReader collects the dialogues of a run, a block at a time.
type runReader struct {
	*audit.Run
	conditions []*condition
	// trials counts the blocks so far, by case and then by factors.
	trials               map[string]map[string]int
	hasEpisodes, hasGold bool
	// tasks have the gold of τ²-bench's trials, which is known only once one has run.
	tasks []taubench.Task
}

// A condition has records of episodes or, in a run of tau2, the simulations of an agent.
type condition struct {
	Result
	episodes    []metric.Record
	simulations simulations
	agent       string
}

// addRun audits a run, and gives a result for each condition that has a scored episode.
func (a *Analysis) addRun(ctx context.Context, dir string) error {
	run, err := a.opener.Open(dir)
	if err != nil {
		return err
	}
	if run.Manifest.Kind == evidence.KindPrepared {
		return fmt.Errorf("%s is only prepared, so it has no dialogues. Name the folder that labspec run wrote", dir)
	}
	r := runReader{Run: run, trials: map[string]map[string]int{}}
	for _, name := range run.Setup.Design.Conditions {
		from := &origin{
			Condition: name, PlanHash: run.Audit.PlanHash, Seals: run.Audit.Seals, LeftOut: map[string]int{},
		}
		result := Result{Domain: run.Manifest.Experiment, Source: dir, Simulated: isSimulated(run), Run: from}
		r.conditions = append(r.conditions, &condition{Result: result, simulations: simulations{catalog: a.catalog}})
	}
	for block, err := range run.BlockRuns() {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := r.addBlock(block); err != nil {
			return err
		}
	}
	switch {
	case !r.hasEpisodes:
		return fmt.Errorf("%s has no episodes: each of its jobs is one request, and drift follows the tool calls "+
			"of a dialogue. Read it with labspec report", dir)
	case !r.hasGold:
		return fmt.Errorf("%s has no gold calls to measure drift from. Give its episodes a score of kind drift or "+
			"tool_calls, such as drift: {kind: drift, expected: gold}, and run it again", dir)
	}

	for _, c := range r.conditions {
		records, err := r.recordsOf(c)
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		if len(records) == 0 {
			a.warn("no_episodes", "%s has no scored episode under condition %s (%s)",
				dir, c.Run.Condition, c.Run.whyLeftOut())
			continue
		}
		c.Run.Reward = run.Setup.Design.Scores[0].Name
		c.warnOfRun(run.Audit.Warnings, len(records))
		a.add(c.Result, records)
	}
	files, err := filesOf(run.Folder)
	a.inputs = append(a.inputs, files...)
	return err
}

func isSimulated(run *audit.Run) bool {
	for _, model := range run.Audit.ServedModels {
		if model == evidence.SimulatedModel {
			return true
		}
	}
	return run.Manifest.Kind == evidence.KindSimulated
}

func (r *runReader) addBlock(block evidence.BlockRun) error {
	id, factors := block.Block.Case.ID, block.Block.Group()
	if r.trials[id] == nil {
		r.trials[id] = map[string]int{}
	}
	outcome := metric.Outcome{TaskID: id, Case: id, Factors: factors, Trial: new(r.trials[id][factors])}
	r.trials[id][factors]++
	for i, job := range block.Block.Jobs {
		at := slices.Index(r.Setup.Design.Conditions, job.Condition)
		if at < 0 { // a judge
			continue
		}
		if err := r.addJob(r.conditions[at], block, i, outcome); err != nil {
			return fmt.Errorf("%s, condition %s: %w", block.Block.Title(block.Number), job.Condition, err)
		}
	}
	return nil
}

func (r *runReader) addJob(c *condition, block evidence.BlockRun, i int, outcome metric.Outcome) error {
	job, done := block.Block.Jobs[i], block.Jobs[i].Done
	expected, hasGold := expectedCalls(job, r.Setup.Design.Scores)
	hasGold = hasGold || isTrial(job)
	r.hasEpisodes = r.hasEpisodes || job.Episode != nil
	r.hasGold = r.hasGold || hasGold
	switch {
	case job.Episode == nil:
		c.Run.LeftOut[noEpisode]++
	case !hasGold:
		c.Run.LeftOut[noGold]++
	case done == nil:
		c.Run.LeftOut[unfinished]++
	case !done.Ending.Scored():
		c.Run.LeftOut[string(done.Ending)]++
	default:
		c.Model = cmp.Or(r.Setup.Targets[job.Role].Model, r.Audit.ServedModels[job.Role])
		outcome.Reward = rewardOf(block, i, r.Setup.Design.Scores[0])
		outcome.Termination = terminations[done.Ending]
		outcome.Overflowed = done.Ending == evidence.EndingOverflow
		if isTrial(job) {
			return r.addTrial(c, block, i, outcome)
		}
		c.episodes = append(c.episodes, episodeRecord(block, i, outcome, expected))
	}
	return nil
}

// recordsOf makes a task of each form of a case, since a short and a long dialogue are not two tries at one thing.
func (r *runReader) recordsOf(c *condition) ([]metric.Record, error) {
	if c.Run.isTau2 {
		return c.simulations.records(&c.Result, r.tasks, c.agent)
	}
	for i, record := range c.episodes {
		if len(r.trials[record.Case]) > 1 && record.Factors != "" {
			c.episodes[i].TaskID += " (" + record.Factors + ")"
		}
	}
	return c.episodes, nil
}

// refuseFileOptions is for an analysis of runs alone, which cannot use some options.
func (a *Analysis) refuseFileOptions() error {
	hasTau2 := slices.ContainsFunc(a.Results, func(r Result) bool { return r.Run.isTau2 })
	switch {
	case a.options.Domain != "":
		return fmt.Errorf("--domain %s is for results files. A run needs none, as its plan lists its tools. "+
			"Leave it out", a.options.Domain)
	case a.options.WriteTools != "" && !hasTau2:
		return fmt.Errorf("--write-tools %s is for results files. A run's plan marks the tools that write, "+
			"and its scores rest on that. Leave it out", a.options.WriteTools)
	}
	return nil
}

// filesOf lists the files that make up a run, by their paths.
func filesOf(folder *evidence.Folder) ([]evidence.File, error) {
	segments, err := folder.Segments()
	if err != nil {
		return nil, err
	}
	files := []evidence.File{{Name: "manifest.json"}}
	for _, segment := range segments {
		files = append(files, evidence.File{Name: segment.Name})
	}
	for i := range files {
		if err := hashFile(folder, &files[i]); err != nil {
			return nil, err
		}
	}
	files = append(files, folder.Manifest.Files...)
	for i, file := range files {
		files[i].Name = filepath.Join(folder.Dir, filepath.FromSlash(file.Name))
	}
	return files, nil
}

func hashFile(folder *evidence.Folder, file *evidence.File) error {
	content, err := folder.Open(file.Name)
	if err != nil {
		return err
	}
	defer content.Close() //nolint:errcheck // It was only read.
	hash := sha256.New()
	file.Bytes, err = io.Copy(hash, content)
	file.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return err
}
