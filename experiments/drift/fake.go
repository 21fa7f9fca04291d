package drift

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/labspec/labspec/experiments/drift/internal/fake"
	"github.com/labspec/labspec/experiments/drift/internal/results"
)

const fakeName = "simulated_results.json"

// A Fake generates a retail results file without a model. Its agent errs more as a dialogue grows,
// because it is written to. Every analysis of the file is labelled simulated.
type Fake struct {
	// Tasks is 12 by default, and Trials is 3.
	Tasks, Trials int
	// Chars is about the mean length of a dialogue, 12,000 by default.
	Chars int
	// Seed fixes the file.
	Seed uint64
}

// Generate streams the results file to w.
func (f Fake) Generate(w io.Writer) error {
	if min(f.Tasks, f.Trials, f.Chars) < 0 {
		return fmt.Errorf("a Fake cannot have a negative size: %+v", f)
	}
	return fake.Write(w, cmp.Or(f.Tasks, 12), cmp.Or(f.Trials, 3), cmp.Or(f.Chars, 12_000), f.Seed)
}

// Analyze generates the file in memory and analyzes it. Analysis.Write saves it with the outputs.
func (f Fake) Analyze(ctx context.Context, options Options) (*Analysis, error) {
	var file bytes.Buffer
	if err := f.Generate(&file); err != nil {
		return nil, err
	}
	a, err := analyze(ctx, []results.Source{{Path: fakeName, Data: file.Bytes()}}, options)
	if err != nil {
		return nil, err
	}
	a.generated = file.Bytes()
	return a, nil
}
