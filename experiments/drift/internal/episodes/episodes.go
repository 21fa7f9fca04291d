// Package episodes reads the episodes of a labspec run, in the form that package results gives a file.
package episodes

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
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/experiments/drift/internal/results"
)

// A Run has the dialogues of each condition, in the design's order.
type Run struct {
	Conditions []*Condition
	// Reward is the primary score.
	Reward evidence.Measure
	// Report is the run's own analysis, which says where it came from.
	Report *analysis.Result
	Files  []evidence.File
}

// A Condition has a dialogue for each of its scored episodes.
type Condition struct {
	results.Run
	Name string
	// Tau2 says that the dialogues are τ²-bench's, so that the domain decides which of their calls are writes.
	Tau2 bool
	// LeftOut counts the other jobs: by their ending, or as Unfinished, NoEpisode or NoGold.
	LeftOut map[string]int
}

// Why a job is left out, if not for its ending.
const (
	Unfinished = "unfinished"
	NoEpisode  = "no_episode"
	NoGold     = "no_gold"
)

// IsRun reports whether path is the folder of a run, or of one that is only prepared.
func IsRun(path string) bool {
	_, noManifest := os.Stat(filepath.Join(path, "manifest.json"))
	_, noPlan := os.Stat(filepath.Join(path, "plan.jsonl"))
	return noManifest == nil && noPlan == nil
}

// Read audits a run, and reads it a block at a time. Of τ²-bench's trials it keeps the calls to the tools in writes.
func Read(ctx context.Context, dir string, writes map[string]bool) (*Run, error) {
	opened, err := audit.Open(dir)
	if err != nil {
		return nil, err
	}
	if opened.Manifest.Kind == evidence.KindPrepared {
		return nil, fmt.Errorf("%s is only prepared, so it has no dialogues. Name the folder that labspec run wrote", dir)
	}
	r := reader{setup: opened.Setup, served: opened.Audit.ServedModels, trials: map[string]map[string]int{}, writes: writes, tasks: map[string]results.Actions{}}
	for _, name := range opened.Setup.Design.Conditions {
		r.Conditions = append(r.Conditions, &Condition{Name: name, Run: results.Run{Domain: opened.Manifest.Experiment}, LeftOut: map[string]int{}})
	}
	r.Report, err = analysis.Of(opened, func(block evidence.BlockRun) error { return cmp.Or(ctx.Err(), r.add(block)) })
	switch {
	case err != nil:
		return nil, err
	case !r.hasEpisodes:
		return nil, fmt.Errorf("%s has no episodes: each of its jobs is one request, and drift follows the tool calls of a dialogue. Read it with labspec report", dir)
	case !r.hasGold:
		return nil, fmt.Errorf("%s has no gold calls to measure drift from. Give its episodes a score of kind drift or tool_calls, such as drift: {kind: drift, expected: gold}, and run it again", dir)
	}
	r.nameTasks()
	r.Reward = opened.Setup.Design.Scores[0]
	r.Files, err = filesOf(opened.Folder)
	return &r.Run, err
}

type reader struct {
	Run
	setup  evidence.Setup
	served map[string]string
	// trials counts the blocks so far, by case and then by factors.
	trials               map[string]map[string]int
	hasEpisodes, hasGold bool
	// writes and tasks serve τ²-bench's trials, whose gold is known only once one has run.
	writes map[string]bool
	tasks  map[string]results.Actions
}

func (r *reader) add(block evidence.BlockRun) error {
	id, factors := block.Block.Case.ID, block.Block.Group()
	if r.trials[id] == nil {
		r.trials[id] = map[string]int{}
	}
	trial := r.trials[id][factors]
	r.trials[id][factors]++
	for i, job := range block.Block.Jobs {
		at := slices.Index(r.setup.Design.Conditions, job.Condition)
		if at < 0 { // a judge
			continue
		}
		condition, done := r.Conditions[at], block.Jobs[i].Done
		gold, hasGold := goldOf(job, r.setup.Design.Scores)
		hasGold = hasGold || isTrial(job)
		r.hasEpisodes, r.hasGold = r.hasEpisodes || job.Episode != nil, r.hasGold || hasGold
		switch {
		case job.Episode == nil:
			condition.LeftOut[NoEpisode]++
		case !hasGold:
			condition.LeftOut[NoGold]++
		case done == nil:
			condition.LeftOut[Unfinished]++
		case !done.Ending.Scored():
			condition.LeftOut[string(done.Ending)]++
		default:
			var d results.Dialogue
			var err error
			if isTrial(job) {
				d, err = r.trialOf(block, i, condition)
			} else {
				d, err = dialogueOf(block, i, gold)
			}
			if err != nil {
				return fmt.Errorf("%s, condition %s: %w", block.Block.Title(block.Number), job.Condition, err)
			}
			d.TaskID, d.Case, d.Factors, d.Trial, d.Reward = id, id, factors, &trial, rewardOf(block, i, r.setup.Design.Scores[0])
			condition.Dialogues = append(condition.Dialogues, d)
			condition.Model = cmp.Or(r.setup.Targets[job.Role].Model, r.served[job.Role])
		}
	}
	return nil
}

// nameTasks makes a task of each form of a case, since a short and a long dialogue are not two tries at one thing.
func (r *reader) nameTasks() {
	for _, condition := range r.Conditions {
		for i, d := range condition.Dialogues {
			if len(r.trials[d.Case]) > 1 && d.Factors != "" {
				condition.Dialogues[i].TaskID += " (" + d.Factors + ")"
			}
		}
	}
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
		if err := measure(folder, &files[i]); err != nil {
			return nil, err
		}
	}
	files = append(files, folder.Manifest.Files...)
	for i, file := range files {
		files[i].Name = filepath.Join(folder.Dir, filepath.FromSlash(file.Name))
	}
	return files, nil
}

func measure(folder *evidence.Folder, file *evidence.File) error {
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
