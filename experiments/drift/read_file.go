package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/drift/internal/metric"
	"github.com/labspec/labspec/experiments/internal/taubench"
)

// A resultsFile is a source that is no run, and what was read from it.
type resultsFile struct {
	source
	taubench.Results
}

// addFile gives a result, or a warning that says why there is none.
func (a *Analysis) addFile(ctx context.Context, file *resultsFile) error {
	read := simulations{catalog: a.catalog}
	results, err := taubench.Read(ctx, file.path, func(s *taubench.Simulation) error {
		return read.add(outcomeOf(s), s)
	})
	switch {
	case file.found && errors.Is(err, taubench.ErrNotResults):
		a.warn("not_results", "%s is not a results file", file.path)
		return nil
	case err != nil:
		return err
	case len(read.all) == 0:
		a.warnOfNoSimulations(file.path, results)
		return nil
	}

	agent := results.Info.Agent
	r := Result{
		Domain: cmp.Or(results.Info.Environment.Domain, a.options.Domain), Source: file.path,
		Model: agent.Model, Simulated: agent.Model == evidence.SimulatedModel, CrossCheck: read.crossCheck,
	}
	if r.Domain == "" {
		return fmt.Errorf("%s names no domain, as files of the first τ-bench never do. "+
			"Name it with --domain, such as --domain airline", file.path)
	}
	records, err := read.records(&r, results.Tasks, agent.Implementation)
	if err != nil {
		return fmt.Errorf("%s: %w", file.path, err)
	}
	r.warnOfIndex(results, len(records))
	a.add(r, records)
	a.inputs = append(a.inputs, results.Files...)
	file.Folder, file.Files = results.Folder, results.Files
	return nil
}

func outcomeOf(s *taubench.Simulation) metric.Outcome {
	return metric.Outcome{
		TaskID: string(s.TaskID), Trial: s.Trial, Reward: s.RewardInfo.Reward, Termination: s.Termination,
		Overflowed: s.Termination == taubench.Overflow || strings.Contains(s.Crash().Type, "ContextWindow"),
		Empty:      len(s.Messages) == 0, Chars: taubench.Chars(s.Messages),
	}
}

// dropGuesses takes back the result of each head file that nothing ties to the simulations beside it,
// where another head may own them.
func (a *Analysis) dropGuesses(files []*resultsFile) {
	for _, file := range files {
		rival := slices.IndexFunc(files, func(other *resultsFile) bool {
			return other != file && other.Folder.Path == file.Folder.Path
		})
		if !file.found || !file.Folder.Guessed || rival < 0 {
			continue
		}
		a.warn("no_simulations", "%s has no simulation_index, and the simulations beside it may be those of %s. "+
			"Name the head file that they belong to", file.path, files[rival].path)
		a.Results = slices.DeleteFunc(a.Results, func(r Result) bool { return r.Source == file.path })
		first := slices.Index(a.inputs, file.Files[0])
		a.inputs = slices.Delete(a.inputs, first, first+len(file.Files))
	}
}
