package rules

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// labels lists the names under which a job shows the outputs of others.
func labels(job evidence.Job) []string {
	var shown []string
	for _, message := range job.Messages {
		for _, part := range message.Parts {
			if part.Output != "" {
				shown = append(shown, part.Label)
			}
		}
	}
	return shown
}

// unrated returns the outcome of a judge that refused or did not finish, or else "".
func unrated(finish evidence.Finish, object map[string]jsontext.Value) evidence.Outcome {
	switch finish {
	case evidence.FinishFiltered:
		return evidence.Refused
	case evidence.FinishLength, evidence.FinishToolCall:
		return evidence.FormatError
	}
	switch refusal := object["refuse"]; refusal.Kind() {
	case 't':
		return evidence.Refused
	case '"':
		if strings.TrimSpace(scalarText(refusal)) != "" {
			return evidence.Refused
		}
	case '0', '[', '{':
		return evidence.FormatError
	}
	return ""
}

func readRating(reply evidence.Reply, measure evidence.Measure) evidence.Mark {
	object := members(findJSON(reply.Text))
	if outcome := unrated(reply.Finish, object); outcome != "" {
		return evidence.Mark{Outcome: outcome}
	}
	rating, ok := ratingWithin(object["score"], measure.Min, measure.Max)
	if !ok {
		return evidence.Mark{Outcome: evidence.FormatError}
	}
	return evidence.Mark{Value: &rating, Outcome: evidence.Rated}
}

func readRatings(reply evidence.Reply, shown []string, rubric *evidence.Rubric) evidence.Score {
	object := members(replyJSON(reply.Text))
	if outcome := unrated(reply.Finish, object); outcome != "" {
		return evidence.Score{Outcome: outcome}
	}
	malformed := evidence.Score{Outcome: evidence.FormatError}
	if len(shown) == 0 || rubric == nil || len(rubric.Dimensions) == 0 {
		return malformed
	}
	ratings := make(map[string][]float64, len(shown))
	for _, label := range shown {
		if ratings[label] = rate(members(object[label]), rubric); ratings[label] == nil {
			return malformed
		}
	}
	return evidence.Score{Outcome: evidence.Rated, Ratings: ratings}
}

// rate returns one output's ratings in the rubric's order, or nil unless they are all there and in range.
func rate(given map[string]jsontext.Value, rubric *evidence.Rubric) []float64 {
	if len(given) != len(rubric.Dimensions) {
		return nil
	}
	ratings := make([]float64, len(rubric.Dimensions))
	for i, dimension := range rubric.Dimensions {
		var ok bool
		if ratings[i], ok = ratingWithin(given[dimension.ID], rubric.Min, rubric.Max); !ok {
			return nil
		}
	}
	return ratings
}

func ratingWithin(value jsontext.Value, low, high float64) (rating float64, ok bool) {
	rating, err := strconv.ParseFloat(string(value), 64)
	if rating == 0 { // -0 is stored as 0
		rating = 0
	}
	return rating, value.Kind() == '0' && err == nil && low <= rating && rating <= high
}
