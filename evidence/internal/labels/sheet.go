// Package labels draws a blind sample of a judge's replies for a person to rate, and holds the judge against those
// labels. Its warnings and its conclusion are left for package wording. docs/statistics.md describes the method.
package labels

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// A Sheet is a sample of a run's replies, for a person to rate as the judge did. It holds no condition's
// name and none of the judge's ratings.
type Sheet struct {
	Score string
	Scale marks.Range
	// Columns name the ratings that each row needs: "label", or "label_" and each dimension of a rubric.
	Columns []string
	// Cases were drawn from the Judged ones.
	Cases, Judged int
	Rows          []Row
	Warnings      []findings.Warning
}

// A Row is one reply. A case's rows stand together, in a shuffled order.
type Row struct {
	// ID is a hash of the design, the score, the job and the reply, so the sheet needs no key beside it.
	ID string
	// Case counts from 1, in the order of the draw.
	Case int
	// Material is what the judge was shown of the case, and Asks is the question that was put to it.
	Material, Reply, Asks string
}

// The codes of the warnings about a sheet or its labels. A Count is of the cases that are needed, or were skipped.
const (
	NotBlind          = "not_blind"
	FewLabels         = "few_labels"
	SkippedLabels     = "skipped_labels"
	UncorrectedLevels = "uncorrected_levels"
)

// Draw takes so many of the cases that a judge rated, or all if there are fewer, with the replies of one block of
// each. result is the run's analysis.
func Draw(run *audit.Run, result *findings.Result, score string, cases int) (*Sheet, error) {
	if cases < 1 {
		return nil, fmt.Errorf("a sample of %d cases is empty; draw at least %d, and better 40",
			cases, marks.LeastCases)
	}
	t, err := judgedTable(result, score)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", run.Dir, err)
	}
	found, err := findReplies(run, result)
	if err != nil {
		return nil, err
	}
	labels := firstLabels(t, found)
	drawn := slices.DeleteFunc(drawRows(t), func(row int) bool { return !slices.ContainsFunc(labels[row], math.IsNaN) })
	if len(drawn) == 0 {
		return nil, fmt.Errorf("%s: the judge rated no case under every condition, so there is nothing to label; "+
			"labspec report says why", run.Dir)
	}
	sheet := &Sheet{Score: t.Name, Scale: t.Scale, Columns: columnsOf(t), Judged: len(drawn)}
	sheet.Cases = min(cases, len(drawn))
	blind := true
	for block, err := range run.BlockRuns() {
		if err != nil {
			return nil, err
		}
		place := slices.Index(drawn[:sheet.Cases], block.Index)
		if place < 0 {
			continue
		}
		first := len(sheet.Rows)
		for _, reply := range judgedReplies(t, block) {
			material, asks := questionOf(t, reply.judge)
			sheet.Rows = append(sheet.Rows, Row{reply.id, place + 1, material, reply.text, asks})
			blind = blind && material == sheet.Rows[first].Material && asks == sheet.Rows[first].Asks
		}
	}
	slices.SortFunc(sheet.Rows, func(a, b Row) int { return cmp.Or(a.Case-b.Case, strings.Compare(a.ID, b.ID)) })

	isOther := func(w findings.Warning) bool { return !strings.HasPrefix(w.Code, findings.Simulated) }
	sheet.Warnings = slices.DeleteFunc(slices.Clone(result.Warnings), isOther)
	if !blind {
		sheet.Warnings = append(sheet.Warnings, findings.Warning{Code: NotBlind})
	}
	if least := marks.CasesToClaim(t.Alpha, 1); sheet.Cases < least {
		sheet.Warnings = append(sheet.Warnings, findings.Warning{Code: FewLabels, Count: least})
	}
	return sheet, nil
}

// judgedTable returns the table of this name, or for "" the first that a judge fills.
func judgedTable(result *findings.Result, name string) (*marks.Table, error) {
	if _, err := result.Score(name); err != nil {
		return nil, err
	}
	var judged []string
	for _, s := range result.Scores {
		if s.Table.Preference && (name == s.Name || len(result.Scores) == 1) {
			return nil, errors.New("a label rates one reply, so it cannot check a preference; " +
				"read the judge's verdicts in the HTML report")
		}
		if s.Table.Judge == "" || s.Table.Preference {
			continue
		}
		if name == "" || name == s.Name {
			return s.Table, nil
		}
		judged = append(judged, s.Name)
	}
	if len(judged) > 0 {
		return nil, fmt.Errorf("no judge gives the score %s; name one of %q", name, judged)
	}
	return nil, errors.New("no score of this run comes from a judge, so there is none to check; " +
		"labels are for a score of kind judge, a rubric, or an llm-rubric check")
}

// dimensionsOf is empty for a score with a single rating.
func dimensionsOf(t *marks.Table) []evidence.Dimension {
	if t.Pair == nil {
		return nil
	}
	return t.Pair.Rubric.Dimensions
}

func columnsOf(t *marks.Table) []string {
	if len(dimensionsOf(t)) < 2 {
		return []string{"label"}
	}
	return marks.Map(dimensionsOf(t), func(d evidence.Dimension) string { return "label_" + d.ID })
}

// lot is a random number that the design fixes. A sheet must outlive any release's random generator.
func lot(t *marks.Table, of ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "labels %d %q", t.Seed, of))
	return string(sum[:])
}

// drawRows returns one usable row of each case, in the order of the draw. A sample is the start of it.
func drawRows(t *marks.Table) []int {
	rowOf := map[int]int{}
	for i, r := range t.Rows {
		best, has := rowOf[r.Case]
		if r.Usable && (!has || lot(t, "block", strconv.Itoa(i)) < lot(t, "block", strconv.Itoa(best))) {
			rowOf[r.Case] = i
		}
	}
	byLot := map[string]int{}
	for number, row := range rowOf {
		byLot[lot(t, "case", t.Cases.List[number])] = row
	}
	return marks.Map(slices.Sorted(maps.Keys(byLot)), func(lot string) int { return byLot[lot] })
}

// replyID starts with a letter and has one case, so that no spreadsheet takes it for anything but text.
func replyID(t *marks.Table, block, job, reply string) string {
	id := base32.StdEncoding.EncodeToString([]byte(lot(t, "reply", t.Name, block, job, reply)))
	return "x" + strings.ToLower(id[:11])
}
