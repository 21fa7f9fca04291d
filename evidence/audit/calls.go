package audit

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// markWrites recomputes the kinds tool_calls and drift, as docs/episodes.md defines them.
func (d *dialogue) markWrites(s evidence.Scoring) (evidence.Mark, error) {
	var writers []string
	for _, tool := range d.Tools {
		if tool.Writes {
			writers = append(writers, tool.Name)
		}
	}
	// key is empty for a call that is no write.
	key := func(name string, arguments jsontext.Value) [2]string {
		if writers != nil && !slices.Contains(writers, name) || arguments.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
			return [2]string{}
		}
		return [2]string{name, string(arguments)}
	}
	var gold []map[string]jsontext.Value
	if json.Unmarshal([]byte(s.Expected), &gold) != nil {
		return evidence.Mark{}, errors.New("it expects no list of calls")
	}
	due, missed := map[[2]string]int{}, 0
	for _, call := range gold {
		name, _ := jsontext.AppendUnquote(nil, call["name"])
		if k := key(string(name), call["arguments"]); k[1] != "" {
			due[k]++
			missed++
		}
	}

	// astray counts the misaligned writes among the first n, for each n.
	astray, sum, steps := []int{0}, 0.0, 0
	for _, reply := range d.replies {
		for _, call := range reply.ToolCalls() {
			switch k, before := key(call.Name, jsontext.Value(call.Arguments)), astray[len(astray)-1]; {
			case k[1] == "":
			case due[k] > 0:
				due[k], missed, astray = due[k]-1, missed-1, append(astray, before)
			default:
				astray = append(astray, before+1)
			}
		}
		if writes := len(astray) - 1; writes > 0 {
			window := min(writes, 10)
			sum, steps = sum+float64(astray[writes]-astray[writes-window])/float64(window), steps+1
		}
	}
	switch {
	case s.Kind == evidence.ScoreToolCalls && missed == 0 && astray[len(astray)-1] == 0:
		return rightOrWrong(evidence.Correct, ""), nil
	case s.Kind == evidence.ScoreToolCalls:
		return rightOrWrong(evidence.Incorrect, ""), nil
	case steps == 0:
		return evidence.Mark{}, nil
	}
	return evidence.Mark{Value: new(sum / float64(steps))}, nil
}
