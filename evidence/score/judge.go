package score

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

func readRatings(reply evidence.Reply, shown []string, rubric *evidence.Rubric) evidence.Score {
	refused, malformed := evidence.Score{Outcome: evidence.Refused}, evidence.Score{Outcome: evidence.FormatError}
	switch reply.Finish {
	case evidence.FinishFiltered:
		return refused
	case evidence.FinishLength, evidence.FinishToolCall:
		return malformed
	}

	object := members(replyJSON(reply.Text))
	switch refusal := object["refuse"]; refusal.Kind() {
	case 't':
		return refused
	case '"':
		if strings.TrimSpace(scalarText(refusal)) != "" {
			return refused
		}
	case '0', '[', '{':
		return malformed
	}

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
		value := given[dimension.ID]
		rating, err := strconv.ParseFloat(string(value), 64)
		if value.Kind() != '0' || err != nil || rating < rubric.Min || rating > rubric.Max {
			return nil
		}
		if rating != 0 { // -0 is stored as 0
			ratings[i] = rating
		}
	}
	return ratings
}
