package harness

import (
	"context"
	"fmt"
	"io/fs"
	"iter"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
)

// An Experiment is a design, the blocks that carry it out, and the invariants that show it fair.
type Experiment struct {
	// Design needs Experiment and Conditions. Version defaults to 1, and the protocol's and the
	// analysis's zero fields take their defaults.
	Design Design
	// Blocks yields the plan in order. It is ranged over several times and must yield the same
	// blocks each time. An error is bad input, and ends the plan.
	Blocks iter.Seq2[Block, error]
	// Invariants each become a spec, and all run before any request is sent.
	Invariants []Invariant
	// Scorers holds the functions of custom scoring, by Scoring.Name.
	Scorers map[string]Scorer
	// Metrics holds the functions of metric scoring, by Scoring.Name.
	Metrics map[string]Metric
	// Environments and Agents hold the code that episodes name.
	Environments map[string]OpenEnvironment
	Agents       map[string]Agent
	// Prices are by the model's name. They are stored with a run, and are no part of the design.
	Prices map[string]Price
	// Origin says where the experiment's files are.
	Origin Origin
	// Err says why the experiment could not be built, such as a bad config file. Everything that
	// takes an Experiment returns it.
	Err error

	// prepared is the manifest of the folder that the blocks come from, if they do.
	prepared *evidence.Manifest
}

// A Scorer is custom scoring: it says whether reply is a right answer. The auditor cannot run it,
// and says so. A run calls one scorer at a time.
type Scorer func(expected, reply string) bool

// A Metric gives a reply a number within its score's range. An error, or a number outside the range,
// is a missing score and not a zero, but [os/exec.ErrNotFound] stops the run. It must be safe for concurrent
// use, and return soon after ctx ends. The auditor cannot run it, and says so.
type Metric func(ctx context.Context, answer Answer) (float64, error)

// An Answer is what a [Metric] scores.
type Answer struct {
	// Case is the id of the block's case, and Expected is Scoring.Expected.
	Case, Expected string
	Text           string
	// Transcript is the whole dialogue. Ending and State are an episode's.
	Transcript []evidence.Turn
	Ending     evidence.Ending
	State      string
	// Environment is the episode's, still open, if it has one.
	Environment Environment
	// Note keeps some text with the score, in place of any before.
	Note func(string)
}

// Origin locates an experiment's files. The zero Origin is the working folder, which under go test
// is the package's.
type Origin struct {
	// Dir is the folder that holds frozen/, and Config if there is one.
	Dir string
	// FS, if set, is read in place of the disk. It lets a binary carry its frozen designs.
	FS fs.FS
	// Config is the name in Dir of the config file that defines the design. The frozen file
	// records it, so that labspec gate can check one against the other.
	Config string
	// Source is the labspec command's name for the kind of Config, such as "prompts".
	Source string
	// Inputs are the paths of the files and folders on disk that the design was read from. Suites
	// open them while running, so that go test does not cache a result across a change.
	Inputs []string
}

// Prepared returns the experiment whose plan is stored in dir, after auditing the folder. It needs
// none of the code that made the plan, except for Scorers, Metrics, Environments and Agents, which the caller adds.
func Prepared(dir string) Experiment {
	folder, err := audit.Open(dir)
	if err != nil {
		return Experiment{Err: err}
	}
	if folder.Manifest.Kind == evidence.KindAnalysis {
		return Experiment{Err: fmt.Errorf("%s is an analysis and holds no plan; name a folder that labspec prepare wrote", dir)}
	}
	return Experiment{Design: folder.Setup.Design, Blocks: folder.Blocks(), Prices: folder.Setup.Prices, prepared: &folder.Manifest}
}
