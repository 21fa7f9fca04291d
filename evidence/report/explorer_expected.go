package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/rules"
)

// expectationOf says what a score asks for, and by what rule. Both are empty for one that asks for nothing.
func expectationOf(s evidence.Scoring, job evidence.Job, of evidence.Case) (expected, rule string) {
	if s.Kind == evidence.ScoreToolCalls || s.Kind == evidence.ScoreDrift {
		gold, _ := rules.Gold(s.Expected, job.Episode.Tools) // the plan was audited
		return cmp.Or(strings.Join(callsInWords(gold), "\n"), "no write"), "the gold writes, in any order"
	}
	expected = cmp.Or(s.Expected, strings.Join(s.Accept, " | "), s.Abstain)
	list := facts{strings.ReplaceAll(string(s.Kind), "_", " ")}
	switch s.Kind {
	case "", evidence.ScoreOutput:
		return of.Expected, ""
	case evidence.ScoreRegexp:
		if expected = cmp.Or(of.Expected, s.Pattern); expected != s.Pattern {
			list[0] += " " + s.Pattern
		}
	case evidence.ScoreJSONSchema:
		expected = string(s.Schema)
	case evidence.ScoreCustom, evidence.ScoreMetric:
		expected, list[0] = cmp.Or(expected, of.Expected), list[0]+" "+s.Name
	case evidence.ScoreJSONField:
		list[0] += " " + s.Field
	}
	list.note(s.Tolerance > 0, "within %g", s.Tolerance)
	list.note(s.IgnoreCase, "ignoring case")
	list.note(s.State, "of the final state")
	if s.Extract != nil {
		list.note(true, "extracted by %s", cmp.Or(s.Extract.Pattern, string(s.Extract.Kind)))
	}
	return expected, list.String()
}

// A target is the place in a prompt's last message where the answer is.
type target struct {
	// Lines count from 0.
	Lines []int  `json:"lines"`
	Text  string `json:"text"`
	// Claimed is true if the plan says so, and false if the expected answer was merely found there.
	Claimed bool `json:"claimed,omitzero"`
}

func targetOf(block evidence.Block, job evidence.Job) *target {
	for _, claim := range block.Claims {
		if claim.Kind == evidence.ClaimOnLine && slices.Contains(claim.Conditions, job.Condition) {
			return &target{Lines: []int{claim.Line}, Text: claim.Text, Claimed: true}
		}
	}
	// A short prompt needs no help, and a short or common answer would be found by chance.
	const longPrompt, shortAnswer, mostLines = 1000, 2, 3
	found := &target{Text: block.Case.Expected}
	if job.Condition == "" || len(job.Messages) == 0 || len(found.Text) <= shortAnswer {
		return nil
	}
	material := job.Messages[len(job.Messages)-1].Content
	if len(material) < longPrompt {
		return nil
	}
	for number, line := range strings.Split(material, "\n") {
		if strings.Contains(line, found.Text) {
			found.Lines = append(found.Lines, number)
		}
	}
	if len(found.Lines) == 0 || len(found.Lines) > mostLines {
		return nil
	}
	return found
}
