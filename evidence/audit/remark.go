package audit

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
)

// remark is rescore for one of a job's Scores.
func remark(s evidence.Scoring, measure evidence.Measure, reply evidence.Reply) (evidence.Mark, error) {
	if s.Kind == evidence.ScoreJudge {
		return ratingOf(reply, measure), nil
	}
	answer := strings.TrimSpace(reply.Text)
	if s.Extract != nil {
		find, err := finderOf(*s.Extract)
		if err != nil {
			return evidence.Mark{}, err
		}
		answer, s = readFurther(s, find(answer)), findExpectations(s, find)
	}
	grade := gradeAnswer
	if s.Kind == evidence.ScoreJSONSchema {
		grade = gradeShape
	}
	outcome, lure, err := grade(s, answer)
	if err != nil {
		return evidence.Mark{}, err
	}
	return rightOrWrong(outcome, lure), nil
}

func rightOrWrong(outcome evidence.Outcome, lure string) evidence.Mark {
	if outcome == evidence.Correct || outcome == evidence.CorrectAbstention {
		return evidence.Mark{Value: new(1.0), Outcome: outcome}
	}
	return evidence.Mark{Value: new(0.0), Outcome: outcome, Lure: lure}
}

// findExpectations returns s with its right answers and its lures read as a reply is.
func findExpectations(s evidence.Scoring, find finder) evidence.Scoring {
	if s.Kind == evidence.ScoreJSONField {
		return s
	}
	read := func(want string) string {
		kept := want
		if s.Extract.Kind == evidence.ExtractBoxed {
			kept = dropFonts(want)
		}
		return cmp.Or(readFurther(s, cmp.Or(find(want), strings.TrimSpace(kept))), want)
	}
	found := s
	found.Expected, found.Accept, found.Lures = read(s.Expected), nil, nil
	for _, want := range s.Accept {
		found.Accept = append(found.Accept, read(want))
	}
	for _, lure := range s.Lures {
		found.Lures = append(found.Lures, evidence.Lure{Answer: read(lure.Answer), Label: lure.Label})
	}
	return found
}

func readFurther(s evidence.Scoring, found string) string {
	switch s.Kind {
	case evidence.ScoreNumber:
		return onlyNumber(found)
	case evidence.ScoreExact, evidence.ScoreOneOf:
		var value any
		if s.Extract.Kind == evidence.ExtractJSON && json.Unmarshal([]byte(found), &value) == nil {
			rewritten, _ := json.Marshal(value, json.Deterministic(true))
			return string(rewritten)
		}
	}
	return found
}
