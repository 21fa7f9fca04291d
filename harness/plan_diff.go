package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// shownDiffLines keeps a rewritten template from scrolling the remedy away.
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

// diffBlocks says which blocks differ. Their hashes would tell a reviewer nothing more.
func diffBlocks(before, after []string) string {
	hashes := map[string]string{}
	for _, entry := range before {
		hash, id, _ := strings.Cut(entry, " ")
		hashes[id] = hash
	}
	var removed, added, changed []string
	for _, entry := range after {
		hash, id, _ := strings.Cut(entry, " ")
		if old, known := hashes[id]; !known {
			added = append(added, id)
		} else if old != hash {
			changed = append(changed, id)
		}
		delete(hashes, id)
	}
	for _, entry := range before {
		if _, id, _ := strings.Cut(entry, " "); hashes[id] != "" {
			removed = append(removed, id)
		}
	}
	diff := listBlocks("- removed", removed) + listBlocks("+ added", added) + listBlocks("! changed", changed)
	if diff == "" && !slices.Equal(before, after) {
		return "! the blocks are in another order\n"
	}
	return diff
}

func listBlocks(what string, ids []string) string {
	const shown = 8
	switch {
	case len(ids) == 0:
		return ""
	case len(ids) == 1:
		return fmt.Sprintf("%s 1 block: %s\n", what, ids[0])
	case len(ids) > shown:
		return fmt.Sprintf("%s %d blocks: %s, ...\n", what, len(ids), strings.Join(ids[:shown], ", "))
	}
	return fmt.Sprintf("%s %d blocks: %s\n", what, len(ids), strings.Join(ids, ", "))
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
