package report

import (
	"fmt"
	"slices"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/report/draw"
)

// itemSections show each field's accuracy, and the checks that failed. The worst come first.
func itemSections(r *analysis.Result) (sections []Section) {
	for _, s := range r.Scores {
		items := slices.Clone(s.Items)
		heading, label := "Accuracy by field", "field"
		if !s.Table.Numeric {
			heading, label = "Checks that failed", "check"
			items = slices.DeleteFunc(items, func(item findings.Item) bool { return item.FirstWrong == "" })
		}
		if len(items) == 0 {
			continue
		}
		slices.SortStableFunc(items, func(a, b findings.Item) int { return timesWrong(b) - timesWrong(a) })
		t := NewTable(1, 1, slices.Concat([]string{label}, s.Table.Kept(), []string{"first wrong in case"})...)
		for _, item := range items {
			row := []string{draw.Shorten(item.Name, 70)}
			for _, condition := range s.Table.Kept() {
				rate := float64(item.Right[condition]) / float64(item.Replies)
				row = append(row, fmt.Sprintf("%s (%d/%d)", percent(&rate), item.Right[condition], item.Replies))
			}
			t.Add(append(row, item.FirstWrong)...)
		}
		notes := []string{"Each figure is the share of replies that got it right. Nothing is concluded from one row."}
		sections = append(sections, Section{Heading: ofScore(heading, s.Name, len(r.Scores)), Table: t, Notes: notes})
	}
	return sections
}

func timesWrong(item findings.Item) (wrong int) {
	for _, right := range item.Right {
		wrong += item.Replies - right
	}
	return wrong
}
