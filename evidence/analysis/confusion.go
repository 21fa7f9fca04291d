package analysis

import (
	"maps"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/rules"
)

const mostLabels = 20

// A Confusion counts which label was answered for each that was expected, in the blocks that count
// for a score.
type Confusion struct {
	Labels []string `json:"labels"`
	// Rows has one for each condition and label, in that order.
	Rows []ConfusionRow `json:"rows"`
}

// A ConfusionRow counts the replies under one condition to the cases that expect one label.
type ConfusionRow struct {
	Condition string `json:"condition"`
	Expected  string `json:"expected"`
	// Answered is parallel to the labels.
	Answered []int `json:"answered"`
	// Other counts answers that are no label, and Unreadable the replies in which no answer was found.
	Other      int `json:"other"`
	Unreadable int `json:"unreadable"`
}

// labelOf is the one answer that a scoring expects, or "" if it has none that could be a label.
func labelOf(s evidence.Scoring) string {
	switch s.Kind {
	case evidence.ScoreCode, evidence.ScoreExact, evidence.ScoreOneOf, evidence.ScoreContains, evidence.ScoreNumber, evidence.ScoreJSONField:
		if len(s.Accept) <= 1 {
			return rules.Expected(s)
		}
	}
	return ""
}

// labelsOf returns each score's labels, or nil for a score that has too many or none. Knowing them
// before any reply is read keeps the counts exact without storing other answers. It stops reading the
// plan once no score can have labels.
func labelsOf(run *audit.Run, tables []*table) ([][]string, error) {
	open := map[int]map[string]bool{}
	for i := range tables {
		open[i] = map[string]bool{}
	}
	for block, err := range run.Blocks() {
		if err != nil {
			return nil, err
		}
		for i, seen := range open {
			for job := range block.Jobs {
				if block.Jobs[job].Condition != "" {
					seen[labelOf(tables[i].adapter.scoring(block, job))] = true
				}
			}
			if seen[""] || len(seen) > mostLabels {
				delete(open, i)
			}
		}
		if len(open) == 0 {
			break
		}
	}
	labels := make([][]string, len(tables))
	for i, seen := range open {
		if len(seen) > 1 {
			labels[i] = slices.Sorted(maps.Keys(seen))
		}
	}
	return labels, nil
}

func newConfusion(conditions, labels []string) *Confusion {
	if labels == nil {
		return nil
	}
	c := &Confusion{Labels: labels}
	for _, condition := range conditions {
		for _, label := range labels {
			c.Rows = append(c.Rows, ConfusionRow{Condition: condition, Expected: label, Answered: make([]int, len(labels))})
		}
	}
	return c
}

// count takes the index of the reply's condition.
func (c *Confusion) count(column int, s evidence.Scoring, reply evidence.Reply, outcome evidence.Outcome) {
	expected := slices.Index(c.Labels, labelOf(s))
	row := &c.Rows[column*len(c.Labels)+expected]
	switch {
	case isSuccess(outcome):
		row.Answered[expected]++
	case outcome == evidence.FormatError:
		row.Unreadable++
	default:
		if answered := slices.Index(c.Labels, c.labelIn(s, reply)); answered >= 0 {
			row.Answered[answered]++
		} else {
			row.Other++
		}
	}
}

// labelIn offers the labels to the scorer as lures, so that a wrong reply is read by the rule that
// scored it. A reply that holds several has none.
func (c *Confusion) labelIn(s evidence.Scoring, reply evidence.Reply) string {
	s.Lures = make([]evidence.Lure, len(c.Labels))
	for i, label := range c.Labels {
		s.Lures[i] = evidence.Lure{Answer: label, Label: label}
	}
	first := rules.Mark(s, evidence.Measure{Max: 1}, reply).Lure
	if slices.Reverse(s.Lures); first != "" && rules.Mark(s, evidence.Measure{Max: 1}, reply).Lure != first {
		return ""
	}
	return first
}
