package score

import (
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
)

// Mark scores a response by one of a job's Scores, which is valid and no Go function. It is safe for
// concurrent use.
func Mark(s evidence.Scoring, measure evidence.Measure, reply evidence.Reply) evidence.Mark {
	if s.Kind == evidence.ScoreJudge {
		return readRating(reply, measure)
	}
	scored := scoreAnswer(s, strings.TrimSpace(reply.Text))
	mark := evidence.Mark{Value: new(0.0), Outcome: scored.Outcome, Lure: scored.Lure}
	if scored.Outcome == evidence.Correct || scored.Outcome == evidence.CorrectAbstention {
		mark.Value = new(1.0)
	}
	return mark
}

func readRating(reply evidence.Reply, measure evidence.Measure) evidence.Mark {
	if reply.Finish == evidence.FinishFiltered {
		return evidence.Mark{Outcome: evidence.Refused}
	}
	rating, err := strconv.ParseFloat(string(members(replyJSON(reply.Text))["score"]), 64)
	if err != nil || rating < measure.Min || rating > measure.Max {
		return evidence.Mark{Outcome: evidence.FormatError}
	}
	return evidence.Mark{Value: &rating, Outcome: evidence.Rated}
}

// PassesEcho reports whether a reply that only repeats the prompt would be right. It cannot tell for a
// Go function or a judge.
func PassesEcho(s evidence.Scoring, prompt string) bool {
	switch s.Kind {
	case evidence.ScoreCustom, evidence.ScoreMetric, evidence.ScoreJudge, evidence.ScoreOutput, evidence.ScoreRubric:
		return false
	}
	return Mark(s, evidence.Measure{Max: 1}, evidence.Reply{Text: prompt}).Outcome == evidence.Correct
}
