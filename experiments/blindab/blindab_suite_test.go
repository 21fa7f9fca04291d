package blindab_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

func TestBlindAB(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Blind A/B comparison")
}

const (
	oldPrompt = "Review the code in the next message, and list whatever is wrong with it."
	newPrompt = "Review the code in the next message twice, and rank what is wrong with it."
	paths     = "baseline: old.md\ncandidate: new.md\nscenarios: scenarios/\n"
	rubric    = "rubric: {min: 0, max: 3, dimensions: [{id: d1, asks: Does it find every planted defect?}, {id: d2, asks: Is each fix sound?}]}\n"
	// absent stands for a file that the fixture must not have.
	absent = "<absent>"
)

// files are a comparison's files by path.
type files map[string]string

func scenarioText(n int) string {
	return fmt.Sprintf("// Every scenario starts with this same long line.\nfunc scenario%d() {}", n)
}

func truthText(n int) string {
	return fmt.Sprintf("The function scenario%d has no body, so it does nothing at all.", n)
}

// fixture is a comparison on the scenarios S1 to Sn, with more lines for its config.
func fixture(n int, config string) files {
	f := files{"labspec.yaml": paths + rubric + config, "old.md": oldPrompt, "new.md": newPrompt}
	for i := 1; i <= n; i++ {
		f[fmt.Sprintf("scenarios/S%d.go", i)] = scenarioText(i)
		f[fmt.Sprintf("scenarios/S%d.truth.md", i)] = truthText(i)
	}
	return f
}

func (f files) with(changes files) files {
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	return changed
}

// write saves the files in a new folder, and returns the config's path.
func (f files) write() string {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	for name, text := range f {
		path := filepath.Join(dir, name)
		Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		if text != absent {
			Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
		}
	}
	return filepath.Join(dir, "labspec.yaml")
}

func (f files) load() harness.Experiment { return blindab.Load(f.write()) }

func inspect(exp harness.Experiment) harness.Plan {
	GinkgoHelper()
	plan, err := harness.Inspect(exp)
	Expect(err).NotTo(HaveOccurred())
	return plan
}

func blocksOf(exp harness.Experiment) []harness.Block {
	GinkgoHelper()
	Expect(exp.Err).NotTo(HaveOccurred())
	var blocks []harness.Block
	for block, err := range exp.Blocks {
		Expect(err).NotTo(HaveOccurred())
		blocks = append(blocks, block)
	}
	return blocks
}

// analyse runs the real executor, and then the audit and the analysis.
func analyse(exp harness.Experiment, transport harness.Transport) *analysis.Result {
	GinkgoHelper()
	dir := filepath.Join(GinkgoT().TempDir(), "run")
	_, err := harness.Run(context.Background(), exp, dir, harness.Options{Transports: harness.Use(transport), Clock: fakes.NewClock()})
	Expect(err).NotTo(HaveOccurred())
	result, err := analysis.Folder(dir)
	Expect(err).NotTo(HaveOccurred())
	return result
}
