package score

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// driftWindow is the number of recent writes over which drift is taken.
const driftWindow = 10

// Gold reads the Expected of ScoreToolCalls or ScoreDrift, and keeps the calls that are writes among
// these tools. Their arguments are in canonical form.
func Gold(expected string, tools []evidence.Tool) ([]evidence.ToolCall, error) {
	var listed []struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	}
	if jsontext.Value(expected).Kind() != '[' || json.Unmarshal([]byte(expected), &listed) != nil {
		return nil, errors.New(`the expected calls are not a JSON list; write them as [{"name": "refund", "arguments": {"order": "A1"}}], or [] for none`)
	}
	var gold []evidence.ToolCall
	for i, call := range listed {
		switch {
		case call.Name == "" || call.Arguments.Kind() != '{':
			return nil, fmt.Errorf(`expected call %d needs a name, and arguments that are an object, such as {}`, i+1)
		case len(tools) > 0 && !slices.ContainsFunc(tools, func(t evidence.Tool) bool { return t.Name == call.Name }):
			return nil, fmt.Errorf("expected call %d is of %q, which is not one of the tools; correct its name", i+1, call.Name)
		case isWrite(call.Name, tools):
			gold = append(gold, canonicalCall(evidence.ToolCall{Name: call.Name, Arguments: string(call.Arguments)}))
		}
	}
	return gold, nil
}

// Writes returns those of a reply's calls that change something, in the form of [Gold]. If no tool is
// marked as a write, all calls count.
func Writes(reply evidence.Reply, tools []evidence.Tool) (writes []evidence.ToolCall) {
	if reply.Overflow || reply.Malformed() {
		return nil
	}
	for _, call := range reply.ToolCalls() {
		if isWrite(call.Name, tools) {
			writes = append(writes, canonicalCall(call))
		}
	}
	return writes
}

func isWrite(name string, tools []evidence.Tool) bool {
	return slices.ContainsFunc(tools, func(t evidence.Tool) bool { return t.Writes && t.Name == name }) ||
		!slices.ContainsFunc(tools, func(t evidence.Tool) bool { return t.Writes })
}

// canonicalCall keeps long integers exact, since they are often ids.
func canonicalCall(call evidence.ToolCall) evidence.ToolCall {
	arguments := jsontext.Value(call.Arguments)
	_ = arguments.Canonicalize(jsontext.CanonicalizeRawInts(false)) // it is known to be valid
	return evidence.ToolCall{Name: call.Name, Arguments: string(arguments)}
}

// MarkCalls scores an episode by ScoreToolCalls or ScoreDrift. Drift is missing until there is a write.
func MarkCalls(s evidence.Scoring, tools []evidence.Tool, transcript []evidence.Turn) evidence.Mark {
	gold, _ := Gold(s.Expected, tools) // the plan was checked
	var strayed []bool
	sum, steps := 0.0, 0
	for _, turn := range transcript {
		if turn.From == nil || turn.Role != "assistant" || turn.Aside != "" {
			continue
		}
		for _, write := range Writes(turn.From.Result.Reply, tools) {
			i := slices.Index(gold, write)
			if strayed = append(strayed, i < 0); i >= 0 {
				gold = slices.Delete(gold, i, i+1)
			}
		}
		if recent := strayed[max(0, len(strayed)-driftWindow):]; len(recent) > 0 {
			misaligned := len(slices.DeleteFunc(slices.Clone(recent), func(s bool) bool { return !s }))
			sum, steps = sum+float64(misaligned)/float64(len(recent)), steps+1
		}
	}
	switch {
	case s.Kind == evidence.ScoreDrift && steps == 0:
		return evidence.Mark{}
	case s.Kind == evidence.ScoreDrift:
		return evidence.Mark{Value: new(sum / float64(steps))}
	case len(gold) == 0 && !slices.Contains(strayed, true):
		return evidence.Mark{Value: new(1.0), Outcome: evidence.Correct}
	}
	return evidence.Mark{Value: new(0.0), Outcome: evidence.Incorrect}
}
