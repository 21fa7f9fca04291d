package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
)

// ratings unblinds a judge's ratings and gathers them by scenario, in the order of the table's
// cases.
type ratings struct {
	evidence.Judging
	// kept are the scenarios that are not excluded, once the table is finished.
	scenarios, kept []*scenarioRatings
}

// Arrays of two hold the baseline and then the candidate.
type scenarioRatings struct {
	blocks, unstarted int
	reasons           []string
	// dimensions, lengths and firstLead are sums over the blocks.
	dimensions [2][]float64
	lengths    [2]float64
	firstLead  float64
	// Of the blocks judged in both orders, agree had one result in both, and positional went to
	// the same position in both.
	bothOrders, agree, positional int
}

// A judgement is one reply of the judge, unblinded.
type judgement struct {
	dimensions [2][]float64
	// first is the side that was shown first.
	first int
}

func (r *ratings) variants() []string { return []string{r.Baseline, r.Candidate} }

func (r *ratings) score() score {
	return score{
		id: singleScore, name: "rating", numeric: true, scale: Range{r.Rubric.Min, r.Rubric.Max}, unit: "scenario", judge: evidence.RoleJudge,
		asks: []evidence.Contrast{{A: r.Baseline, B: r.Candidate}}, wholeCases: true,
	}
}

func (*ratings) scoring(evidence.Block, int) evidence.Scoring {
	return evidence.Scoring{Kind: evidence.ScoreRubric}
}

// mark is the mean over the dimensions, and over the judge's replies that hold ratings.
func (r *ratings) mark(run evidence.BlockRun, job int) evidence.Mark {
	side := slices.Index(r.variants(), run.Block.Jobs[job].Condition)
	if side < 0 {
		return evidence.Mark{}
	}
	return evidence.Mark{Value: defined(meanRating(r.unblind(run), side))}
}

func meanRating(judgements []judgement, side int) float64 {
	return mean(mapped(judgements, func(j judgement) float64 { return mean(j.dimensions[side]) }))
}

func (r *ratings) read(t *table, run evidence.BlockRun, row *row) []Gap {
	if row.caseIndex == len(r.scenarios) {
		n := len(r.Rubric.Dimensions)
		r.scenarios = append(r.scenarios, &scenarioRatings{dimensions: [2][]float64{make([]float64, n), make([]float64, n)}})
	}
	s := r.scenarios[row.caseIndex]
	s.blocks++
	gaps := gapsIn(run, unrated)
	for _, gap := range gaps {
		if gap.Block != gap.Case {
			gap.Message += " (block " + gap.Block + ")"
		}
		s.reasons = append(s.reasons, gap.Message)
	}
	judgements := r.unblind(run)
	switch {
	case !started(run):
		s.unstarted++
	case len(gaps) == 0 && (!row.usable || len(judgements) == 0):
		s.reasons = append(s.reasons, "no judge rated both variants in block "+run.Block.ID)
	}
	if row.usable = row.usable && len(gaps) == 0 && len(judgements) > 0; !row.usable {
		return gaps
	}
	for side, variant := range r.variants() {
		for _, j := range judgements {
			for d, rating := range j.dimensions[side] {
				s.dimensions[side][d] += rating / float64(len(judgements))
			}
		}
		if column := t.column(variant); column >= 0 {
			row.values[column] = meanRating(judgements, side)
		}
		if i := slices.IndexFunc(run.Block.Jobs, func(job evidence.Job) bool { return job.Condition == variant }); i >= 0 {
			s.lengths[side] += float64(utf8.RuneCountInString(run.Jobs[i].Response().Text))
		}
	}
	s.compareOrders(judgements, t)
	return gaps
}

// unrated is the objection to a reply of the judge that holds no ratings.
func unrated(job evidence.Job, response *evidence.Result) string {
	if job.Score.Kind != evidence.ScoreRubric || response.Outcome == evidence.Rated {
		return ""
	}
	if response.Outcome == evidence.Refused {
		return fmt.Sprintf("the judge (%s) refused: \"%s\"", job.Name, excerpt(refusal(response.Text)))
	}
	message := fmt.Sprintf("the reply of the judge (%s) does not rate both outputs on every dimension, in range", job.Name)
	if response.Finish == evidence.FinishLength {
		message += "; it was cut off at the token limit"
	}
	return message
}

// refusal returns the judge's reason, or its whole reply if the reason is not plain text.
func refusal(reply string) string {
	var parsed struct {
		Refuse string `json:"refuse"`
	}
	start, end := strings.Index(reply, "{"), strings.LastIndex(reply, "}")
	if start < 0 || end < start || json.Unmarshal([]byte(reply[start:end+1]), &parsed) != nil {
		return reply
	}
	return cmp.Or(parsed.Refuse, reply)
}

// unblind follows each label to the job whose output it stood for, and so to a condition.
func (r *ratings) unblind(run evidence.BlockRun) []judgement {
	sides := map[string]int{}
	for _, job := range run.Block.Jobs {
		if side := slices.Index(r.variants(), job.Condition); side >= 0 {
			sides[job.Name] = side
		}
	}
	var list []judgement
	for i, job := range run.Block.Jobs {
		response := run.Jobs[i].Response()
		if response == nil || response.Outcome != evidence.Rated {
			continue
		}
		j := judgement{first: -1}
		for _, message := range job.Messages {
			for _, part := range message.Parts {
				if side, shown := sides[part.Output]; shown {
					j.dimensions[side] = response.Ratings[part.Label]
					if j.first < 0 {
						j.first = side
					}
				}
			}
		}
		if n := len(r.Rubric.Dimensions); n > 0 && len(j.dimensions[0]) == n && len(j.dimensions[1]) == n {
			list = append(list, j)
		}
	}
	return list
}

func (s *scenarioRatings) compareOrders(judgements []judgement, t *table) {
	// leads holds, by the side shown first, how far ahead that side was.
	var leads [2][]float64
	for _, j := range judgements {
		leads[j.first] = append(leads[j.first], mean(j.dimensions[j.first])-mean(j.dimensions[1-j.first]))
	}
	if len(leads[0]) == 0 || len(leads[1]) == 0 {
		s.firstLead += mean(slices.Concat(leads[0], leads[1]))
		return
	}
	one, other := t.snap(mean(leads[0])), t.snap(mean(leads[1]))
	s.firstLead += (one + other) / 2
	s.bothOrders++
	if cmp.Compare(one, 0) == -cmp.Compare(other, 0) {
		s.agree++
	} else if one*other > 0 {
		s.positional++
	}
}
