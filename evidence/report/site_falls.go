package report

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"

	"github.com/labspec/labspec/evidence/analysis"
)

// changesPage is beside a run's page, and compares it with the run before. It has only cases that broke, and only so
// many, since the two runs' own pages have the rest.
const changesPage, mostBrokenCases = "changes.html", 100

// fellSince reports whether the mean under a condition is worse than in an earlier run, whatever its doubtful replies
// come to.
func (p *trendPoint) fellSince(earlier *trendPoint, condition string) bool {
	was, hadMean := earlier.levels[condition]
	is, hasMean := p.levels[condition]
	return hadMean && hasMean && score(&was.mean) != score(&is.best) && (is.best > was.mean) == p.key.lowerIsBetter
}

// writeFalls writes a comparison for each run in which a mean fell, and links those means to the cases that broke.
func (t *trend) writeFalls(ctx context.Context, site string) error {
	for i, row := range t.Rows[1:] {
		if err := ctx.Err(); err != nil {
			return err
		}
		before, after := t.Rows[i].Run, row.Run
		fell := func(condition string) bool { return after.primary.fellSince(before.primary, condition) }
		if !slices.ContainsFunc(t.Conditions, fell) {
			continue
		}
		c, err := after.comparedWith(before)
		if err != nil { // the error has local paths, which a site must not
			t.Notes = append(t.Notes, fmt.Sprintf("Run %d fell, but cannot be paired with the one before: "+
				"labspec compare --by-case says why.", row.Number))
			continue
		}
		address, linked := path.Join(sitePages, after.Name, changesPage), false
		for _, broken := range c.Broke {
			cell := &row.Means[slices.Index(t.Conditions, broken.Condition)]
			if cell.Broke == "" && fell(broken.Condition) {
				cell.Broke = (&url.URL{Path: address}).EscapedPath() + brokenAddress(c, broken.Condition)
				linked = true
			}
		}
		if !linked {
			t.Notes = append(t.Notes, fmt.Sprintf("Run %d fell, but no case that it shares with the one before "+
				"got worse where it did.", row.Number))
			continue
		}
		p := brokenPage(c)
		p.Home, p.Folder = homeFrom(address), after.Name
		if err := createFile(filepath.Join(site, address), p.write); err != nil {
			return err
		}
	}
	return nil
}

// brokenPage is a comparison's page with the cases that lost the most under each condition.
func brokenPage(c *analysis.Comparison) page {
	p := comparisonPage(c)
	before, after := p.Explorer.Runs[0], p.Explorer.Runs[1]
	before.Only, after.Only = map[string]bool{}, map[string]bool{}
	which, under := "the cases that broke", map[string]int{}
	for _, broken := range c.Broke {
		under[broken.Condition]++
		if under[broken.Condition] <= mostBrokenCases {
			after.Only[broken.Case] = true
		} else {
			which = fmt.Sprintf("the %d cases that lost the most under each condition", mostBrokenCases)
		}
	}
	for _, pair := range c.Pairing.Cases {
		before.Only[pair.Old] = before.Only[pair.Old] || after.Only[pair.New]
	}
	p.Explorer.Key += " This page has only " + which + "; labspec compare --by-case --format html has every case."
	return p
}
