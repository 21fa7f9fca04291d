package wording

import (
	"fmt"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/text"
)

// doubts say what each kind of doubtful reply is, in the order in which to settle them.
var doubts = []struct {
	doubt evidence.Doubt
	words string
}{
	{evidence.DoubtForm, "with the right answer in a form that the score fails"},
	{evidence.DoubtCutOff, "cut off by the token limit"},
	{evidence.DoubtAmbiguous, "with the right answer, but not plainly or not alone"},
}

// inTheWay follows a sentence. It names the doubtful replies that stand in the way of a claim, and how to settle them.
func inTheWay(list []marks.Doubtful) string {
	var words strings.Builder
	opening := "In the way"
	for _, kind := range doubts {
		var counts []string
		var last marks.Doubtful
		total := 0
		for _, d := range list {
			if d.Doubt == kind.doubt {
				counts = append(counts, text.Thousands(d.Replies)+" under "+d.Condition)
				total, last = total+d.Replies, d
			}
		}
		if total > 0 {
			fmt.Fprintf(&words, " %s: %s %s (%s). %s", opening,
				text.Count(total, "doubtful response"), kind.words, Listed(counts), settle(last))
			opening = "Also in the way"
		}
	}
	return words.String()
}

// settle says what to do about a doubt. Without a limit to advise, that of cut-off replies is not a flag's to raise.
func settle(d marks.Doubtful) string {
	const allAgain = "It asks for every reply again, since keeping those that fitted would favour short answers."
	strict := scoreSetting(d.Score, fmt.Sprintf("{kind: %s, strict: true}", d.Kind))
	switch {
	case d.Doubt == evidence.DoubtForm:
		return fmt.Sprintf("Set %s, or if the form is part of the task, make the score strict, as in %s. "+
			"Then run again.", scoreSetting(d.Score, "answer"), strict)
	case d.Doubt == evidence.DoubtAmbiguous:
		couldContain := d.Kind != evidence.ScoreContains && d.Kind != evidence.ScoreJSONField
		return fmt.Sprintf("Read them among the doubtful cases of labspec report --format html. If they are right, "+
			"ask for the answer alone%s. If they are wrong, make the score strict, as in %s. Then run again.",
			when(couldContain, ", or set "+scoreSetting(d.Score, "contains")), strict)
	case d.MaxTokens == 0:
		return "Raise their max_tokens in the design or the agent, if the model allows more, and start a new run. " +
			allAgain
	}
	return fmt.Sprintf("Start a new run with --max-tokens %d. %s", d.MaxTokens, allAgain)
}

// scoreSetting is how a config gives the score of this name a value.
func scoreSetting(name, value string) string {
	if name == "score" {
		return "score: " + value
	}
	return fmt.Sprintf("scores: {%s: %s}", name, value)
}

// Obstacle names what stands in the way of a contrast's conclusion.
func Obstacle(c marks.Contrast) string {
	switch {
	case c.Doubts == nil:
		return "missing data"
	case c.Withdrawn() && c.Gaps:
		return "missing and doubtful replies"
	}
	return "doubtful replies"
}
