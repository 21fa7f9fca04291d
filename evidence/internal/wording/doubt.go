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
	{evidence.DoubtAmbiguous, "with the right answer and another"},
}

// inTheWay follows a sentence. It names the doubtful replies that stand in the way of a claim, and how to settle them.
func inTheWay(list []marks.Doubtful) string {
	var words strings.Builder
	opening := "In the way"
	for _, kind := range doubts {
		var counts []string
		total, maxTokens := 0, 0
		for _, d := range list {
			if d.Doubt == kind.doubt {
				counts = append(counts, text.Thousands(d.Replies)+" under "+d.Condition)
				total, maxTokens = total+d.Replies, d.MaxTokens
			}
		}
		if total > 0 {
			fmt.Fprintf(&words, " %s: %s %s (%s). %s", opening,
				text.Count(total, "doubtful response"), kind.words, Listed(counts), settle(kind.doubt, maxTokens))
			opening = "Also in the way"
		}
	}
	return words.String()
}

// settle says what to do about a doubt. Without a limit to advise, that of cut-off replies is not a flag's to raise.
func settle(doubt evidence.Doubt, maxTokens int) string {
	const allAgain = "It asks for every reply again, since keeping those that fitted would favour short answers."
	switch {
	case doubt == evidence.DoubtForm:
		return "Set score: answer, or strict: true if the form is part of the task, and run again with --reuse, " +
			"which costs nothing."
	case doubt == evidence.DoubtAmbiguous:
		return "Read them among the doubtful cases of labspec report --format html. Then ask for one marked answer, " +
			"or if they are wrong, set strict: true and run again with --reuse."
	case maxTokens == 0:
		return "Raise their max_tokens in the design or the agent, if the model allows more, and start a new run. " +
			allAgain
	}
	return fmt.Sprintf("Start a new run with --max-tokens %d. %s", maxTokens, allAgain)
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
