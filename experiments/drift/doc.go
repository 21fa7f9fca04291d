// Package drift turns labspec runs and τ²-bench results into goal-drift tables, figures and tests.
//
// A reward says whether an agent finished a task. GD says when it left the path: at each step it is
// the share of the agent's last ten writes that match no gold write. It is undefined before the first
// write, and it does not see a write that was left out. docs/experiments.md has the definitions.
//
// [Analyze] streams runs and results files into an [Analysis], and [Analysis.Write] makes a folder of tables,
// figures and an index.html that labspec audit can check. To gate results in CI, use the matchers:
//
//	analysis, err := drift.Analyze(ctx, []string{"results/retail.json"}, drift.Options{})
//	Expect(err).NotTo(HaveOccurred())
//	Expect(analysis).To(drift.HaveMeanGDAtMost(0.2))
//	Expect(analysis).To(drift.AgreeWithActionChecks())
//
// Throughout, a nil pointer is a value that is undefined or was not recorded. It never means 0.
package drift
