package harness_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

var _ = DescribeTable("a folder's source is dirty",
	func(untracked string, dirty bool) {
		if _, err := exec.LookPath("git"); err != nil {
			Skip("git is not on the PATH")
		}
		exp := experiment(harness.Protocol{}, pairs(1))
		exp.Origin.Dir = GinkgoT().TempDir()
		for _, args := range [][]string{{"init"}, {"-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--allow-empty", "--no-gpg-sign", "-m", "first"}} {
			Expect(exec.Command("git", append([]string{"-C", exp.Origin.Dir}, args...)...).Run()).To(Succeed())
		}
		path, dir := filepath.Join(exp.Origin.Dir, untracked), newDir()
		Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
		Expect(os.WriteFile(path, nil, 0o644)).To(Succeed())
		Expect(harness.Prepare(context.Background(), exp, dir)).Error().NotTo(HaveOccurred())
		Expect(evidence.Open(dir)).To(HaveField("Manifest.Source.Dirty", dirty))
	},
	Entry("for a new file", "cases.csv", true),
	Entry("but not for a draft's run", "runs/001/plan.jsonl", false),
	Entry("but not for a run", "evidence/runs/first/plan.jsonl", false),
	Entry("nor for a plan that is being written", "runs/.labspec-draft-1/plan.jsonl", false),
)
