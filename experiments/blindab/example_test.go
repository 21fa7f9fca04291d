package blindab_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

// A judge that cannot follow the format gives no scores, and so no verdict.
func ExampleLoad() {
	scratch, err := os.MkdirTemp("", "blindab")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	dir := filepath.Join(scratch, "run")

	_, err = harness.Run(context.Background(), blindab.Load("example/labspec.yaml"), dir, harness.Options{
		Transports: harness.Use(fakes.Always("Looks good to me.")),
		Clock:      fakes.NewClock(),
	})
	if err != nil {
		panic(err)
	}
	result, err := analysis.Folder(dir)
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Verdict, "with", len(result.Excluded), "scenarios excluded")
	// Output: insufficient_evidence with 4 scenarios excluded
}
