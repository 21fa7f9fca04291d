package harness

import (
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// shownDiffLines keeps a change to every block from scrolling the protocol's own change away.
const shownDiffLines = 60

// diffLines returns the lines of two JSON texts that differ. It has its own go-cmp reporter because
// cmp.Diff's layout is unstable on purpose.
func diffLines(before, after string) string {
	if before == after {
		return ""
	}
	split := func(text string) []string {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = strings.TrimSuffix(strings.TrimSpace(line), ",")
		}
		return lines
	}
	var reporter lineReporter
	cmp.Equal(split(before), split(after), cmp.Reporter(&reporter))
	if more := len(reporter.lines) - shownDiffLines; more > 0 {
		reporter.lines = append(reporter.lines[:shownDiffLines], fmt.Sprintf("and %d more lines", more))
	}
	return strings.Join(reporter.lines, "\n") + "\n"
}

type lineReporter struct {
	step  cmp.PathStep
	lines []string
}

func (r *lineReporter) PushStep(step cmp.PathStep) { r.step = step }

func (r *lineReporter) PopStep() {}

func (r *lineReporter) Report(result cmp.Result) {
	if result.Equal() {
		return
	}
	before, after := r.step.Values()
	if before.IsValid() {
		r.lines = append(r.lines, "- "+before.String())
	}
	if after.IsValid() {
		r.lines = append(r.lines, "+ "+after.String())
	}
}
