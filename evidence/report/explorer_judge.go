package report

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/rules"
)

// A shownJudge is a job that reads others.
type shownJudge struct {
	Job shownJob `json:"job"`
	// State is the judge's outcome, or as in a cell.
	State string `json:"state"`
	// Reads has the places of the jobs that it was shown, in that order, and Labels what it knew them by.
	Reads  []int    `json:"reads"`
	Labels []string `json:"labels"`
	// Ratings are by the rubric: for each job that it Reads, by dimension.
	Ratings [][]float64 `json:"ratings,omitempty"`
	// Scores are the named ones that it gives.
	Scores  []string `json:"scores,omitempty"`
	Reasons string   `json:"reasons,omitempty"`

	failures []string
}

func showJudge(c *chunk, setup evidence.Setup, run evidence.BlockRun, i int, placeOf map[string]int) shownJudge {
	planned, response := run.Block.Jobs[i], run.Jobs[i].Response()
	judge := shownJudge{Job: showJob(c, setup, run, i), State: stateOf(run, i), failures: failuresOf(run.Jobs[i])}
	for _, message := range planned.Messages {
		for _, part := range message.Parts {
			if place, reads := placeOf[part.Output]; reads && !slices.Contains(judge.Reads, place) {
				judge.Reads, judge.Labels = append(judge.Reads, place), append(judge.Labels, part.Label)
			}
		}
	}
	for _, measure := range setup.Design.Scores {
		if _, gives := planned.Scores[measure.Name]; gives {
			judge.Scores = append(judge.Scores, measure.Name)
		}
	}
	if response == nil {
		return judge
	}
	if outcome := outcomeOf(setup.Design, run, i).Outcome; outcome != "" {
		judge.State = string(outcome)
	}
	judge.Reasons = reasonsIn(response.Text)
	if response.Ratings != nil {
		for _, label := range judge.Labels {
			judge.Ratings = append(judge.Ratings, response.Ratings[label])
		}
	}
	return judge
}

// troubles are the outcomes by which a reader looks for a judge that gave no rating.
func (j shownJudge) troubles() (list []string) {
	states := j.failures
	if j.State == string(evidence.Refused) || j.State == string(evidence.FormatError) {
		states = append(slices.Clip(states), j.State)
	}
	for _, state := range states {
		list = append(list, "judge:"+state)
	}
	return list
}

// reasonsIn returns the words of a judge's reply: those around its JSON object, and the texts inside it.
func reasonsIn(reply string) string {
	object, found := rules.Extract(evidence.Extraction{Kind: evidence.ExtractJSON}, reply)
	before, after, cut := strings.Cut(reply, object)
	if !found || !cut {
		return reply
	}
	words := []string{strings.TrimSuffix(strings.TrimSpace(before), "```json")}
	decoder := jsontext.NewDecoder(strings.NewReader(object), jsontext.AllowDuplicateNames(true))
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		kind, read := decoder.StackIndex(decoder.StackDepth())
		switch inObject := kind == '{'; {
		case token.Kind() != '"' || inObject && read%2 == 1: // no text, or a member's name
		case inObject && decoder.StackDepth() > 1:
			said := token.String()
			words = append(words, decoder.StackPointer().LastToken()+": "+said)
		default:
			words = append(words, token.String())
		}
	}
	words = append(words, after)
	for i := range words {
		words[i] = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(words[i]), "```"), "```"))
	}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), "\n\n")
}
