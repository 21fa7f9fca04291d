package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/episodes"
	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/names"
	"github.com/labspec/labspec/experiments/drift/internal/results"
)

// A Match is a way to compare a write with a gold action.
type Match string

const (
	// Official is the input's own comparison: τ²-bench's, or that of a run's scores.
	Official Match = "official"
	// Semantic also forgives formatting, and takes no wrapped read for a write.
	Semantic Match = "semantic"
)

// Options adjust an analysis. The zero value gives the defaults.
type Options struct {
	// Window is how many of the latest writes GD covers. The default is 10.
	Window int
	// Match is Official by default.
	Match Match
	// SkipFailed leaves out writes whose result was an error.
	SkipFailed bool
	// Domain is the domain of files that name none, as the first τ-bench's do not.
	Domain string
	// WriteTools is the path of a JSON file that lists the write tools of other domains.
	WriteTools string
	// ContextWindow, in tokens, has the dialogues that came within 10% of it listed.
	ContextWindow int
}

func (o Options) withDefaults() (Options, error) {
	o.Window, o.Match = cmp.Or(o.Window, 10), cmp.Or(o.Match, Official)
	switch {
	case o.Window < 1:
		return o, fmt.Errorf("the window is %d, want at least 1 write", o.Window)
	case o.Match != Official && o.Match != Semantic:
		return o, fmt.Errorf("the match is %q, want %s or %s", o.Match, Official, Semantic)
	case o.ContextWindow < 0:
		return o, fmt.Errorf("the context window is %d, want a number of tokens", o.ContextWindow)
	}
	return o, nil
}

// An Analysis has a Result for each results file, and for each condition of a run. Inputs are never pooled.
type Analysis struct {
	Results []Result
	// Warnings concern the inputs as a whole. Each Result has its own as well.
	Warnings []Warning

	options Options
	inputs  []evidence.File
	// generated is the input of a Fake, which Write saves beside the outputs.
	generated []byte
}

// A Warning is something that a reader of the figures should know. Code is stable, Message is not.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func warn(code, format string, args ...any) Warning {
	return Warning{Code: code, Message: text.Line(fmt.Sprintf(format, args...))}
}

// Analyze reads labspec runs, results files, folders in τ²-bench's folder format, and folders of the last
// two. It audits a run first, and writes nothing. An input without simulations is a warning, or an error if all are so.
func Analyze(ctx context.Context, paths []string, options Options) (*Analysis, error) {
	if len(paths) == 0 {
		return nil, errors.New("no results to analyze. Name a results file, or a folder of them")
	}
	sources, err := results.Find(paths, episodes.IsRun)
	if err != nil {
		return nil, err
	}
	return analyze(ctx, sources, options)
}

// An outcome is what became of a results file, or of a condition of a run: a result, or the reason why it has none.
type outcome struct {
	result  Result
	files   []evidence.File
	folder  *results.Folder
	skipped *Warning
}

func analyze(ctx context.Context, sources []results.Source, options Options) (*Analysis, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(sources, func(s results.Source) bool { return !s.Run }) {
		if err := options.refuseOnRuns(sources); err != nil {
			return nil, err
		}
	}
	a, catalog := &Analysis{options: options}, match.Builtin()
	if options.WriteTools != "" {
		digest, err := catalog.Load(ctx, options.WriteTools)
		if err != nil {
			return nil, fmt.Errorf("write tools: %w", err)
		}
		a.inputs = append(a.inputs, digest)
	}

	bySource := make([][]outcome, len(sources))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for i, source := range sources {
		group.Go(func() (err error) {
			if source.Run {
				bySource[i], err = analyzeRun(ctx, source.Path, catalog, options)
				return err
			}
			o, err := analyzeSource(ctx, source, catalog, options)
			bySource[i] = []outcome{o}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	var reasons []string
	outcomes := slices.Concat(bySource...)
	for i, o := range outcomes {
		if rival := rivalHead(outcomes, i); rival != "" {
			o.skipped = new(warn("no_simulations", "%s has no simulation_index, and the simulations beside it may be those of %s. Name the head file that they belong to", o.result.Source, rival))
		}
		if o.skipped != nil {
			a.Warnings, reasons = append(a.Warnings, *o.skipped), append(reasons, o.skipped.Message)
			continue
		}
		a.Results, a.inputs = append(a.Results, o.result), append(a.inputs, o.files...)
	}
	if len(a.Results) == 0 {
		if len(reasons) > 3 {
			reasons = append(reasons[:3], fmt.Sprintf("and %d more", len(reasons)-3))
		}
		return nil, fmt.Errorf("nothing to analyze: %s", strings.Join(reasons, "; "))
	}
	if options.Domain != "" && !slices.ContainsFunc(a.Results, func(r Result) bool { return r.Domain == options.Domain }) {
		a.Warnings = append(a.Warnings, warn("domain_unused", "--domain %s was not used: every input names its own domain", options.Domain))
	}
	name(a.Results)
	return a, nil
}

// rivalHead returns another head file of the same folder, if outcomes[i] has only a guess to go on.
func rivalHead(outcomes []outcome, i int) string {
	if folder := outcomes[i].folder; folder != nil && folder.Guessed {
		for j, other := range outcomes {
			if j != i && other.folder != nil && other.folder.Path == folder.Path {
				return other.result.Source
			}
		}
	}
	return ""
}

func analyzeSource(ctx context.Context, source results.Source, catalog match.Catalog, options Options) (outcome, error) {
	run, err := results.Read(ctx, source, catalog.Writes())
	switch {
	case source.Found && errors.Is(err, results.ErrNotResults):
		return outcome{skipped: new(warn("not_results", "%s is not a results file", source.Path))}, nil
	case err != nil:
		return outcome{}, err
	case len(run.Dialogues) == 0 && run.Indexed > 0:
		return outcome{skipped: new(warn("no_simulations", "%s has no simulations, though its index lists %d. Keep the simulations folder beside it, with each file named after its id", source.Path, run.Indexed))}, nil
	case len(run.Dialogues) == 0 && run.Folder != nil && len(run.Folder.Unlisted) > 0:
		return outcome{skipped: new(warn("no_simulations", "%s has no simulations: its index lists none of the files in %s", source.Path, run.Folder.Path))}, nil
	case len(run.Dialogues) == 0:
		return outcome{skipped: new(warn("no_simulations", "%s has no simulations", source.Path))}, nil
	}
	if run.Domain = cmp.Or(run.Domain, options.Domain); run.Domain == "" {
		return outcome{}, fmt.Errorf("%s names no domain, as files of the first τ-bench never do. Name it with --domain, such as --domain airline", source.Path)
	}
	tools, err := catalog.Lookup(run.Domain)
	if err != nil {
		return outcome{}, fmt.Errorf("%s: %w", source.Path, err)
	}
	r := Result{Domain: run.Domain, Source: source.Path, Model: run.Model, Simulated: run.Model == evidence.SimulatedModel}
	r.measure(run, tools, options)
	return outcome{result: r, files: run.Files, folder: run.Folder}, nil
}

// name calls each result after its condition or domain, and adds as much of its path as tells it from the others.
func name(all []Result) {
	candidates := make([][]string, len(all))
	uses := map[string]int{}
	for i, r := range all {
		stem, first := results.Source{Path: r.Source}.Stem(), cmp.Or(r.Condition, r.Domain)
		short := names.Slug(first) + "_" + strings.TrimPrefix(names.Slug(stem), first+"_")
		candidates[i] = []string{first, short, short + "_" + names.Slug(parentName(r.Source, stem))}
		for _, candidate := range candidates[i] {
			uses[strings.ToLower(candidate)]++
		}
	}
	files := names.Files{}
	for i := range all {
		unique := slices.IndexFunc(candidates[i], func(c string) bool { return uses[strings.ToLower(c)] == 1 })
		if unique < 0 {
			unique = 1
		}
		all[i].Name = files.Take(candidates[i][unique])
	}
}

// parentName is the name of the nearest folder above path that is not the stem's own.
func parentName(path, stem string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	dir := filepath.Dir(path)
	if filepath.Base(dir) == stem {
		dir = filepath.Dir(dir)
	}
	return filepath.Base(dir)
}
