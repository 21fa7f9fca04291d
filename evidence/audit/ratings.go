package audit

import (
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// withoutRating returns "" unless the judge refused, or its reply cannot count whatever it rates.
func withoutRating(finish evidence.Finish, refusal jsontext.Value) evidence.Outcome {
	switch finish {
	case evidence.FinishFiltered:
		return evidence.Refused
	case evidence.FinishLength, evidence.FinishToolCall:
		return evidence.FormatError
	}
	switch refusal.Kind() {
	case 't':
		return evidence.Refused
	case '"':
		if why, _ := jsontext.AppendUnquote(nil, refusal); !isBlank(string(why)) {
			return evidence.Refused
		}
	case '0', '[', '{':
		return evidence.FormatError
	}
	return ""
}

// ratingOf reads the reply of a job of the kind judge.
func ratingOf(reply evidence.Reply, measure evidence.Measure) evidence.Mark {
	members := membersOf(jsontext.Value(jsonInProse(reply.Text)))
	if outcome := withoutRating(reply.Finish, members["refuse"]); outcome != "" {
		return evidence.Mark{Outcome: outcome}
	}
	rating, err := strconv.ParseFloat(string(members["score"]), 64)
	switch {
	case err != nil || rating < measure.Min || rating > measure.Max:
		return evidence.Mark{Outcome: evidence.FormatError}
	case rating == 0: // -0 is stored as 0
		return evidence.Mark{Value: new(0.0), Outcome: evidence.Rated}
	}
	return evidence.Mark{Value: &rating, Outcome: evidence.Rated}
}

// readRatings reads a judge's reply as docs/scoring.md defines it. rubric may be nil.
func readRatings(job evidence.Job, reply evidence.Reply, rubric *evidence.Rubric) (evidence.Outcome, map[string][]float64) {
	members := membersOf(jsonOfReply(reply.Text))
	if outcome := withoutRating(reply.Finish, members["refuse"]); outcome != "" {
		return outcome, nil
	}
	if rubric == nil || len(rubric.Dimensions) == 0 {
		return evidence.FormatError, nil
	}
	ratings := map[string][]float64{}
	for _, message := range job.Messages {
		for _, part := range message.Parts {
			if part.Output == "" || ratings[part.Label] != nil {
				continue
			}
			if ratings[part.Label] = ratingsOf(members[part.Label], rubric); ratings[part.Label] == nil {
				return evidence.FormatError, nil
			}
		}
	}
	if len(ratings) == 0 {
		return evidence.FormatError, nil
	}
	return evidence.Rated, ratings
}

// membersOf returns nil for anything but an object.
func membersOf(value jsontext.Value) map[string]jsontext.Value {
	var members map[string]jsontext.Value
	if json.Unmarshal(value, &members) != nil {
		return nil
	}
	return members
}

// ratingsOf returns nil unless value rates exactly the rubric's dimensions, within its scale.
func ratingsOf(value jsontext.Value, rubric *evidence.Rubric) []float64 {
	members, asked := membersOf(value), map[string]bool{}
	ratings := make([]float64, len(rubric.Dimensions))
	for i, dimension := range rubric.Dimensions {
		asked[dimension.ID] = true
		rating, err := strconv.ParseFloat(string(members[dimension.ID]), 64) // of JSON values, only a number parses
		if err != nil || rating < rubric.Min || rating > rubric.Max {
			return nil
		}
		if rating != 0 { // -0 is stored as 0
			ratings[i] = rating
		}
	}
	if len(members) != len(asked) {
		return nil
	}
	return ratings
}
