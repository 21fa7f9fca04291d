package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
)

// An explorer is the part of a page that lists the cases of a run, or of two runs. The scripts in
// explorer/ draw it.
type explorer struct {
	Columns []shownColumn `json:"columns"`
	Scores  []shownScore  `json:"scores"`
	// Pair holds the columns that are compared at first: the baseline, and the other.
	Pair [2]int `json:"pair"`
	// Blocks pairs the blocks of two runs, by their indexes in the runs.
	Blocks [][2]int `json:"blocks,omitempty"`

	// A link may lead past the top of the page, so the section says again where its replies come from.
	Simulated bool   `json:"-"`
	Key       string `json:"-"`

	sources []*source
}

// A shownColumn is a condition of a run. In a comparison, each of the old run's is followed by its partner.
type shownColumn struct {
	Name string `json:"name"`
	Run  int    `json:"run"`
	// Job is the condition's place in the design, and so in a row's cells and a block's jobs.
	Job int `json:"job"`
}

type shownScore struct {
	Name          string         `json:"name"`
	Range         analysis.Range `json:"range"`
	LowerIsBetter bool           `json:"lowerIsBetter,omitzero"`
}

// A source is one run of an explorer.
type source struct {
	*audit.Run
	reader *analysis.JobReader
	// scores has this run's names for the explorer's.
	scores []string
}

func runExplorer(run *audit.Run, result *analysis.Result) *explorer {
	design, from := run.Setup.Design, &source{Run: run, reader: analysis.NewJobReader(run)}
	e := &explorer{Pair: [2]int{0, min(1, len(design.Conditions)-1)}, Simulated: result.Simulated, sources: []*source{from}}
	for i, condition := range design.Conditions {
		e.Columns = append(e.Columns, shownColumn{Name: condition, Job: i})
	}
	for _, s := range result.Scores {
		e.Scores, from.scores = append(e.Scores, shownScore{s.Name, s.Scale, s.LowerIsBetter}), append(from.scores, s.Name)
	}
	planned := design.Analysis.Contrasts
	if judging := design.Analysis.Judging; judging != nil {
		planned = []evidence.Contrast{{A: judging.Baseline, B: judging.Candidate}}
	}
	if len(planned) > 0 {
		e.Pair = [2]int{slices.Index(design.Conditions, planned[0].A), slices.Index(design.Conditions, planned[0].B)}
	}
	return e
}

// comparisonExplorer is nil for a comparison that no longer has its runs, such as one read from JSON.
func comparisonExplorer(c *analysis.Comparison) *explorer {
	e := &explorer{Pair: [2]int{0, 1}, Blocks: c.Pairing.Blocks, Simulated: c.Simulated, Key: fmt.Sprintf("A is %s, and B is %s.", c.Runs[0].Name, c.Runs[1].Name)}
	for _, run := range c.Runs {
		if run.Audited == nil {
			return nil
		}
		e.sources = append(e.sources, &source{Run: run.Audited, reader: analysis.NewJobReader(run.Audited)})
	}
	// The page opens on the condition under which most broke.
	broke, most := map[string]int{}, 0
	for _, broken := range c.Broke {
		broke[broken.Condition]++
	}
	for _, pair := range c.Pairing.Conditions {
		if broke[pair.New] > most {
			e.Pair, most = [2]int{len(e.Columns), len(e.Columns) + 1}, broke[pair.New]
		}
		for run, condition := range []string{pair.Old, pair.New} {
			name := fmt.Sprintf("%s (%c)", condition, "AB"[run])
			e.Columns = append(e.Columns, shownColumn{name, run, slices.Index(e.sources[run].Setup.Design.Conditions, condition)})
		}
	}
	before, after := e.sources[0], e.sources[1]
	for i, s := range comparedScores(c) {
		pair := c.Pairing.Scores[i]
		e.Scores = append(e.Scores, shownScore{pair.New, s.Scale, s.LowerIsBetter})
		before.scores, after.scores = append(before.scores, pair.Old), append(after.scores, pair.New)
	}
	return e
}

func (e *explorer) writeData(w io.Writer) error {
	fmt.Fprint(w, `{"runs":[`)
	for i, from := range e.sources {
		if i > 0 {
			fmt.Fprint(w, ",")
		}
		if err := from.writeData(w); err != nil {
			return err
		}
	}
	fmt.Fprint(w, `],"view":`)
	defer fmt.Fprint(w, "}")
	return writeJSON(w, e, inScript)
}

// writeData reads the run once more and writes its blocks a chunk at a time, so that memory holds one chunk.
func (s *source) writeData(w io.Writer) error {
	fmt.Fprint(w, `{"chunks":[`)
	// The first chunk is not packed, so a small run has its text in plain sight.
	current, packed, unstarted := newChunk(), false, 0
	for block, err := range s.BlockRuns() {
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(block.Jobs, wasStarted) {
			unstarted++
			continue
		}
		if current.size > chunkBytes {
			if err := current.write(w, packed); err != nil {
				return err
			}
			fmt.Fprint(w, ",")
			current, packed = newChunk(), true
		}
		if err := s.add(current, block); err != nil {
			return err
		}
	}
	if err := current.write(w, packed); err != nil {
		return err
	}
	fmt.Fprintf(w, `],"unstarted":%d,"judging":`, unstarted)
	defer fmt.Fprint(w, "}")
	return writeJSON(w, s.Setup.Design.Analysis.Judging, inScript)
}

func wasStarted(job evidence.JobRun) bool { return len(job.Attempts) > 0 || job.Done != nil }
