// Package results reads the files that τ²-bench and the first τ-bench write. It streams them and
// keeps only what the tables need, so that memory does not grow with the text.
package results

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/internal/jsonfile"
)

// ErrNotResults is the cause when a file is sound JSON of some other kind.
var ErrNotResults = errors.New("this is not a results file. Want τ²-bench's object with info, tasks and simulations, or the first τ-bench's list of records with traj")

// A Run is the content of one results file or folder.
type Run struct {
	Domain         string // empty in the first τ-bench's format
	Implementation string
	Model          string
	Tasks          map[string]Actions
	Dialogues      []Dialogue
	// Indexed is how many simulations the file's own index lists.
	Indexed int
	// Folder is nil unless the simulations have a file each.
	Folder *Folder
	Files  []evidence.File
}

// Actions are the gold of a task.
type Actions struct {
	// Writes holds those that are writes in some domain, since the domain may be named last.
	Writes []match.Gold
	// Fingerprint covers the names and arguments of all, reads included, in any order.
	Fingerprint uint64
}

// OverflowEnding is τ²-bench's ending for a prompt that outgrew the context window. It also records
// that as an infrastructure_error, with the type of the error.
const OverflowEnding = "context_window_exceeded"

// Unknown stands for a count that the file does not give.
const Unknown = -1

// A Dialogue is what is kept of one simulation.
type Dialogue struct {
	TaskID string
	// Case and Factors are those of a labspec run's block.
	Case, Factors string
	Trial         *int
	Reward        *float64
	Termination   string
	Overflowed    bool // it ended because a prompt outgrew the context window
	Messages      int
	Chars         int
	// PromptTokens has an entry, which may be Unknown, for each assistant message.
	PromptTokens []int32
	// Writes holds the assistant's calls that are writes in some domain.
	Writes []Write
	// Gold is what the dialogue was scored against, or nil if it does not record that.
	Gold *Actions
	// Checks counts the verdicts in action_checks; Disputed holds those that our match does not give.
	Checks   int
	Disputed []Check
}

// A Write is a call at a step, counted from 1.
type Write struct {
	match.Call
	Step   int
	Failed bool
}

// A Check is one of action_checks.
type Check struct {
	ActionID, Tool string
	Matched        bool
}

// A file fills a Run as it is decoded.
type file struct {
	Run
	writes     map[string]bool
	recognized bool
	inline     bool // It has a field named simulations.
	index      []indexEntry
}

func (f *file) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == '[' {
		return f.records(in)
	}
	return f.object(in)
}

// Read reads a source, and keeps the calls to the tools in writes.
func Read(ctx context.Context, source Source, writes map[string]bool) (_ *Run, err error) {
	f := &file{Run: Run{Tasks: map[string]Actions{}, Files: make([]evidence.File, 1)}, writes: writes}
	if source.Data != nil {
		f.Files[0], err = jsonfile.Decode(ctx, source.Path, bytes.NewReader(source.Data), f)
	} else {
		f.Files[0], err = jsonfile.Read(ctx, source.Path, f)
	}
	switch {
	case err != nil:
		return nil, err
	case !f.recognized:
		return nil, fmt.Errorf("%s: %w", source.Path, ErrNotResults)
	case len(f.Dialogues) == 0 && source.Data == nil && f.isHead(source.Path):
		err = f.readFolder(ctx, source)
	}
	return &f.Run, err
}
