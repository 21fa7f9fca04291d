package source_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/labspec/labspec/tools/internal/source"
)

// A frozen design says which kind its config is, whatever keys that has.
func ExampleKindOf() {
	dir, _ := os.MkdirTemp("", "trial[1]-")
	defer func() { _ = os.RemoveAll(dir) }()
	config := filepath.Join(dir, "labspec.yaml")

	_ = os.WriteFile(config, []byte("cases: cases.csv"), 0o644)
	fmt.Println(source.KindOf(config))

	_ = os.CopyFS(dir, fstest.MapFS{"frozen/v1.json": {Data: []byte(`{"source": "agent", "config": "labspec.yaml"}`)}})
	fmt.Println(source.KindOf(config))
	// Output:
	// prompts
	// agent
}
