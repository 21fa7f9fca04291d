package harness

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/evidence/text"
)

// matchability counts, for each named score, the jobs in which no reply could be right.
type matchability map[string]struct {
	jobs, unmatchable int
	first             string
}

func (m matchability) see(job Job, block Block, number int) {
	for name, s := range job.Scores {
		seen := m[name]
		seen.jobs++
		if err := score.Unmatchable(s); err != nil {
			if seen.unmatchable++; seen.unmatchable == 1 {
				seen.first = block.Title(number) + ": " + err.Error()
			}
		}
		m[name] = seen
	}
}

// err refuses a score that no job could pass. Published data has a few such cases, so fewer are a warning.
func (m matchability) err() error {
	var doubts []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		seen := m[name]
		finding := fmt.Sprintf("%q can never be right in %d of %s, such as %s", name, seen.unmatchable, text.Count(seen.jobs, "job"), seen.first)
		if seen.unmatchable == seen.jobs {
			return errors.New(finding)
		} else if seen.unmatchable > 0 {
			doubts = append(doubts, finding)
		}
	}
	if len(doubts) == 0 {
		return nil
	}
	return Warning(strings.Join(doubts, ". Also, "))
}
