package drift

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/drift/internal/chart"
	"github.com/labspec/labspec/experiments/drift/internal/page"
)

// Figures is a format for figures.
type Figures string

// The formats.
const (
	SVG       Figures = "svg"
	PNG       Figures = "png"
	NoFigures Figures = "none"
)

// Output says where and how an analysis is written.
type Output struct {
	// Dir must not exist yet.
	Dir string
	// Figures is SVG by default.
	Figures Figures
}

// Check returns the error for which Write would refuse o, so that it can come before a long read.
func (o Output) Check() error {
	if !slices.Contains([]Figures{"", SVG, PNG, NoFigures}, o.Figures) {
		return fmt.Errorf("figures is %q, want %s, %s or %s", o.Figures, SVG, PNG, NoFigures)
	}
	if o.Dir == "" {
		return errors.New("no output folder is named")
	}
	if _, err := os.Lstat(o.Dir); err == nil {
		return fmt.Errorf("%s already exists, and evidence is never overwritten. Name a new output folder", o.Dir)
	}
	return nil
}

// An output is a file to be written, named relative to the folder.
type output struct {
	name  string
	write func(*bufio.Writer) error
}

// Write makes a folder with index.html, tables/, figures/ and a manifest of the options and of the
// hashes of inputs and outputs. The folder appears whole or not at all.
func (a *Analysis) Write(ctx context.Context, to Output) error {
	if err := to.Check(); err != nil {
		return err
	}
	if len(a.Results) == 0 {
		return errors.New("the analysis has no results. Get one from Analyze")
	}
	to.Figures = cmp.Or(to.Figures, SVG)
	dir, err := filepath.Abs(to.Dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return fmt.Errorf("cannot create %s: %w", to.Dir, err)
	}
	scratch, err := os.MkdirTemp(filepath.Dir(dir), ".labspec-draft-")
	if err != nil {
		return fmt.Errorf("cannot create %s: %w", to.Dir, err)
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // It is empty unless there is an error to return already.

	draft := filepath.Join(scratch, "analysis") // unlike scratch, with ordinary permissions
	files, err := writeAll(ctx, draft, a.outputs(to.Figures))
	if err != nil {
		return fmt.Errorf("writing %s: %w", to.Dir, err)
	}
	if err := evidence.WriteAnalysis(draft, "drift", a.derivation(dir, to.Figures), files); err != nil {
		return fmt.Errorf("writing %s: %w", to.Dir, err)
	}
	return os.Rename(draft, dir)
}

func (a *Analysis) outputs(format Figures) []output {
	var index page.Page
	outputs := []output{{"index.html", func(w *bufio.Writer) error { return index.HTML(w) }}}
	if a.generated != nil {
		outputs = append(outputs, output{fakeName, func(w *bufio.Writer) error {
			_, err := w.Write(a.generated)
			return err
		}})
	}
	encode := map[Figures]func(io.Writer, chart.Figure) error{SVG: chart.SVG, PNG: chart.PNG}[format]
	draw := func(name string, outline chart.Figure, whole func() chart.Figure) (image page.Image) {
		if format != NoFigures {
			image.Path = "figures/" + name + "." + string(format)
			image.Width, image.Height = outline.Size()
			outputs = append(outputs, output{image.Path, func(w *bufio.Writer) error { return encode(w, whole()) }})
		}
		return image
	}
	for i := range a.Results {
		r := &a.Results[i]
		for _, table := range tableFiles {
			outputs = append(outputs, output{"tables/" + r.Name + "_" + table.suffix, func(w *bufio.Writer) error { return table.write(r, w) }})
		}
	}
	index = a.page(draw)
	return outputs
}

func writeAll(ctx context.Context, dir string, outputs []output) ([]evidence.File, error) {
	files := make([]evidence.File, len(outputs))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for i, o := range outputs {
		group.Go(func() (err error) {
			if err = running.Err(); err == nil {
				files[i], err = o.create(filepath.Join(dir, filepath.FromSlash(o.name)))
			}
			return err
		})
	}
	return files, group.Wait()
}

func (o output) create(path string) (evidence.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return evidence.File{}, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return evidence.File{}, err
	}
	hash := sha256.New()
	w := bufio.NewWriter(io.MultiWriter(file, hash))
	if err = o.write(w); err == nil {
		err = w.Flush()
	}
	size, seekErr := file.Seek(0, io.SeekCurrent)
	return evidence.File{Name: o.name, SHA256: hex.EncodeToString(hash.Sum(nil)), Bytes: size}, errors.Join(err, seekErr, file.Close())
}

func (a *Analysis) derivation(dir string, figures Figures) evidence.Derivation {
	o := a.options
	from := evidence.Derivation{Simulated: a.simulated(), Options: []evidence.Option{
		{Name: "window", Value: strconv.Itoa(o.Window)},
		{Name: "match", Value: string(o.Match)},
		{Name: "skip-failed", Value: strconv.FormatBool(o.SkipFailed)},
		{Name: "figures", Value: string(figures)},
	}}
	if o.Domain != "" {
		from.Options = append(from.Options, evidence.Option{Name: "domain", Value: o.Domain})
	}
	if o.ContextWindow > 0 {
		from.Options = append(from.Options, evidence.Option{Name: "context-window", Value: strconv.Itoa(o.ContextWindow)})
	}
	if o.WriteTools != "" {
		from.Options = append(from.Options, evidence.Option{Name: "write-tools", Value: relative(dir, a.inputs[0].Name)})
	}
	for i, input := range a.inputs {
		if input.Name = relative(dir, input.Name); a.generated != nil && i == len(a.inputs)-1 {
			input.Name = fakeName
		}
		from.Inputs = append(from.Inputs, input)
	}
	return from
}

// relative names path as seen from dir, where that is possible.
func relative(dir, path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if name, err := filepath.Rel(dir, path); err == nil {
		path = name
	}
	return filepath.ToSlash(strings.ToValidUTF8(path, "\uFFFD"))
}
