package explorer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/rules"
	"github.com/labspec/labspec/evidence/score"
)

// expectationOf says what a score asks for, and by what rule. A judge goes by none that could be shown here.
func expectationOf(s evidence.Scoring, planned evidence.Job, of evidence.Case) (expected, rule string) {
	source := score.Traits(s.Kind).Source
	if s.Kind == evidence.ScoreChecks || s.Kind == score.JudgedChecks {
		checks, _ := rules.ChecksOf(s.Expected) // the plan was audited
		return strings.Join(marks.Map(checks, rules.Check.String), "\n"), "every check must hold"
	}
	if s.Kind == "" || source == score.FromJudge {
		return of.Expected, ""
	}
	if source == score.FromCalls {
		gold, _ := score.Gold(s.Expected, planned.Episode.Tools) // the plan was audited
		return cmp.Or(strings.Join(marks.Map(gold, callInWords), "\n"), "no write"), "the gold writes, in any order"
	}
	expected = cmp.Or(s.Answers(), string(s.Schema), of.Expected, s.Pattern)
	list := facts{strings.ReplaceAll(string(s.Kind), "_", " ")}
	if subject := cmp.Or(s.Name, s.Field, s.Pattern); subject != "" && subject != expected {
		list[0] += " " + subject
	}
	list.addIf(s.Tolerance > 0, "within %g", s.Tolerance)
	list.addIf(s.IgnoreCase, "ignoring case")
	list.addIf(s.State, "of the final state")
	list.addIf(s.From != "", "of the reply's member %s", s.From)
	if s.Extract != nil {
		list = append(list, "extracted by "+cmp.Or(s.Extract.Pattern, string(s.Extract.Kind)))
	}
	return expected, list.String()
}

// scoresExitStatus is true of a workspace's command that gives no number of its own.
func scoresExitStatus(s evidence.Scoring) bool {
	if s.Kind != evidence.ScoreMetric || s.Name != "workspace" {
		return false
	}
	var scale struct {
		Min float64 `json:"min"`
		Max float64 `json:"max"`
	}
	_ = json.Unmarshal([]byte(s.Expected), &scale) // a plain command is a list
	return scale.Min == scale.Max
}

// A target is the place in a prompt's last message where the answer is.
type target struct {
	// Lines count from 0.
	Lines []int  `json:"lines"`
	Text  string `json:"text"`
	// Claimed is true if the plan says so, and false if the expected answer was merely found there.
	Claimed bool `json:"claimed,omitzero"`
}

func targetOf(of evidence.Block, planned evidence.Job) *target {
	for _, claim := range of.Claims {
		if claim.Kind == evidence.ClaimOnLine && slices.Contains(claim.Conditions, planned.Condition) {
			return &target{Lines: []int{claim.Line}, Text: claim.Text, Claimed: true}
		}
	}
	// A short prompt needs no help, and a short or common answer would be found by chance.
	const longPrompt, shortAnswer, mostLines = 1000, 2, 3
	found := &target{Text: of.Case.Expected}
	if planned.Condition == "" || len(planned.Messages) == 0 || len(found.Text) <= shortAnswer {
		return nil
	}
	material := planned.Messages[len(planned.Messages)-1].Content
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
