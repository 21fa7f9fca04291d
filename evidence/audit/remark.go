package audit

import (
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
)

// remark is rescore for one of a job's Scores.
func remark(s evidence.Scoring, measure evidence.Measure, reply evidence.Reply) (evidence.Mark, error) {
	if s.Kind == evidence.ScoreJudge {
		return ratingOf(reply, measure), nil
	}
	outcome, lure, err := gradeAnswer(s, strings.TrimSpace(reply.Text))
	return rightOrWrong(outcome, lure), err
}

func rightOrWrong(outcome evidence.Outcome, lure string) evidence.Mark {
	if outcome == evidence.Correct || outcome == evidence.CorrectAbstention {
		return evidence.Mark{Value: new(1.0), Outcome: outcome}
	}
	return evidence.Mark{Value: new(0.0), Outcome: outcome, Lure: lure}
}

func ratingOf(reply evidence.Reply, measure evidence.Measure) evidence.Mark {
	rating, err := strconv.ParseFloat(string(membersOf(jsonOfReply(reply.Text))["score"]), 64)
	switch {
	case reply.Finish == evidence.FinishFiltered:
		return evidence.Mark{Outcome: evidence.Refused}
	case err != nil || rating < measure.Min || rating > measure.Max:
		return evidence.Mark{Outcome: evidence.FormatError}
	}
	return evidence.Mark{Value: &rating, Outcome: evidence.Rated}
}
