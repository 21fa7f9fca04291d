package report

import (
	"fmt"
	"strconv"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
)

// lookSection shows what a design that may stop early saw at each look.
func lookSection(r *analysis.Result, design evidence.Design) section {
	if len(r.Looks) == 0 {
		return section{}
	}
	t := &table{Header: []string{"look", "contrast", "cases", "difference", intervalHeading(r.Alpha), "conclusion"}, Labels: 2, Words: 1}
	for i, look := range r.Looks {
		for _, c := range look.Contrasts {
			t.Rows = append(t.Rows, []string{strconv.Itoa(i + 1), contrastLabel(c), strconv.Itoa(c.Cases), signed(c.Difference), interval(c.Low, c.High, signed), conclusionInWords(c)})
		}
	}
	return section{Heading: ofPrimary("Looks", r), Table: t, Notes: []string{fmt.Sprintf(
		"%d of %d planned looks were taken. The intervals hold all together. An estimate at an early stop tends to be a little too large.", len(r.Looks), design.Protocol.Looks)}}
}
