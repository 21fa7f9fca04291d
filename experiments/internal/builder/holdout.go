package builder

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// A Holdout keeps some of the cases for the split test. The rest are the split dev.
type Holdout struct {
	// Share is each case's chance of being kept for test.
	Share float64 `json:"share"`
	// By lists the fields whose hash decides. The default is those that decided in the latest frozen version, or in
	// the first run of these cases under runs/, or else those that the first condition asks with.
	By []string `json:"by"`
}

// UnmarshalText reads a share alone, as in "holdout: 0.5".
func (h *Holdout) UnmarshalText(text []byte) (err error) {
	*h = Holdout{}
	if h.Share, err = strconv.ParseFloat(string(text), 64); err != nil {
		return fmt.Errorf("%.40q is not a share of the cases; write one such as 0.5", text)
	}
	return nil
}

// addHoldout leaves the experiment with the blocks of dev.
func (p *planner) addHoldout(exp *harness.Experiment, origin harness.Origin) error {
	holdout := p.config.Holdout
	if holdout == nil {
		return nil
	}
	if inRange := 0 < holdout.Share && holdout.Share < 1; !inRange {
		return fmt.Errorf("holdout is %g; give the share of the cases to keep for test, above 0 and below 1, as in 0.5",
			holdout.Share)
	}
	p.splitsOfRuns = p.earlierSplits(origin)
	p.splitFields = fieldNames(holdout.By)
	if len(p.splitFields) == 0 {
		earlier := frozenSplitFields(origin, exp.Design.Version)
		if earlier == nil && len(p.splitsOfRuns) > 0 {
			earlier = p.splitsOfRuns[0].fields
		}
		p.splitFields = p.defaultSplitFields(earlier)
	}
	exp.Design.Holdout, exp.Design.Split = holdout.Share, evidence.SplitDev
	exp.Blocks = p.blocksOf(p.casesOf(evidence.SplitDev))
	exp.TestBlocks = p.blocksOf(p.casesOf(evidence.SplitTest))
	return nil
}

func (p *planner) casesOf(split evidence.Split) iter.Seq2[input.Case, error] {
	return func(yield func(input.Case, error) bool) {
		all, taken := 0, 0
		for c, err := range p.cases.all {
			all++
			if err == nil {
				if err = requireFields(c, fieldNames(p.config.Holdout.By), "the holdout"); err != nil {
					err = fmt.Errorf("%s: %w", p.cases.title(c), err)
				}
			}
			if err == nil && p.splitOf(c) != split {
				continue
			}
			taken++
			if !yield(c, err) || err != nil {
				return
			}
		}
		if taken == 0 {
			yield(input.Case{}, fmt.Errorf("none of the %d cases falls in the split %s; add cases, change holdout, "+
				"or name a field in which they differ, as in holdout: {share: 0.5, by: [question]}", all, split))
		}
	}
}

// splitOf decides which cases users have seen, so it can never change. It hashes values and not names, so that a
// column may be renamed.
func (p *planner) splitOf(c input.Case) evidence.Split {
	var values []string
	if files, _ := p.readFiles(c); files.attached != nil { // planning reports a bad file
		c.Fields = files.fingerprints(maps.Clone(c.Fields))
	}
	for _, field := range p.splitFields {
		if value := squeeze(valueOf(c, field)); value != "" {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	sum := sha256.Sum256([]byte("holdout\n" + strings.Join(values, "\n")))
	if float64(binary.BigEndian.Uint32(sum[:])) < p.config.Holdout.Share*(math.MaxUint32+1) {
		return evidence.SplitTest
	}
	return evidence.SplitDev
}

// splitKey names the deciding fields among a design's settings.
const splitKey = "holdout by"

// defaultSplitFields keeps the earlier ones while the cases have them. Otherwise a prompt that takes one field more
// would deal every case anew, and the test would be of cases that it was tuned on.
func (p *planner) defaultSplitFields(earlier []string) []string {
	asked, lacking := map[string]bool{}, slices.Clone(earlier)
	for c, err := range p.cases.all {
		if err != nil { // planning reports it
			break
		}
		for _, field := range p.questionFields(c) {
			asked[field] = true
		}
		lacking = slices.DeleteFunc(lacking, func(field string) bool {
			_, has := c.Field(field)
			return has
		})
	}
	if len(earlier) > 0 && len(lacking) == 0 {
		return earlier
	}
	return slices.Sorted(maps.Keys(asked))
}

// questionFields leave out answers, unread columns and later conditions, all of which change as work goes on. An id
// counts only where nothing else tells cases apart, since copies differ in it and a new row may shift it.
func (p *planner) questionFields(c input.Case) []string {
	var fields []string
	isLog := len(p.conditions[0].messages) == 0
	firstAsking := slices.IndexFunc(p.conditions, func(asked condition) bool { return len(asked.fields(c)) > 0 })
	if isLog {
		fields = p.loggedQuestion(c)
	} else if firstAsking >= 0 {
		fields = p.conditions[firstAsking].fields(c)
	}
	for _, t := range p.episodeTemplates {
		fields = append(fields, t.fields(c)...)
	}
	isID := func(field string) bool { return field == "id" || field == input.FieldName(p.config.ID) }
	fields = slices.DeleteFunc(fieldNames(fields), isID)
	if len(fields) == 0 && isLog {
		fields = p.otherFields(c)
	}
	if len(fields) == 0 {
		return []string{"id"}
	}
	return fields
}
