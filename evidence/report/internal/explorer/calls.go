package explorer

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
)

type call struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	// Write is "gold", "misaligned" or "first", for the first that is misaligned. It is empty for a call
	// that is no write, or has no gold to be held against.
	Write string `json:"write,omitempty"`
}

// writes says how an episode's writes stand to its gold.
type writes struct {
	Made       int         `json:"made"`
	Misaligned int         `json:"misaligned"`
	First      *strayWrite `json:"first,omitzero"`
	// Unmade are the gold writes that no write used up.
	Unmade []string `json:"unmade,omitempty"`
}

type strayWrite struct {
	Step int    `json:"step"`
	Name string `json:"name"`
	// Nearest is "unmade" or "made": the gold write of this tool with which it is compared. It may have none.
	Nearest string `json:"nearest,omitempty"`
	// Arguments are each a name, the value written and the gold's, as JSON. One that is absent is empty.
	Arguments [][3]string `json:"arguments"`
}

// markWrites marks in turns each write that a score of calls counts.
func markWrites(turns []turn, transcript []evidence.Turn, a score.Alignment) *writes {
	w := &writes{Made: len(a.Writes)}
	for _, write := range a.Writes {
		mark := "gold"
		if !write.Aligned {
			mark = "misaligned"
			w.Misaligned++
		}
		if !write.Aligned && w.First == nil {
			mark = "first"
			w.First = againstGold(transcript[write.Turn].From.Step, write.ToolCall, a.Gold, a.Used)
		}
		if calls := turns[write.Turn].Calls; len(calls) > 0 { // a server may drop a broken call
			calls[write.Call].Write = mark
		}
	}
	for i, gold := range a.Gold {
		if !a.Used[i] {
			w.Unmade = append(w.Unmade, callInWords(gold))
		}
	}
	return w
}

// againstGold sets a write beside the gold write of its tool that has the most arguments in common with it.
// One that was never made comes before one that was.
func againstGold(step int, write evidence.ToolCall, gold []evidence.ToolCall, used []bool) *strayWrite {
	stray := &strayWrite{Step: step, Name: write.Name}
	written := argumentsOf(write)
	var nearest map[string]jsontext.Value
	best := -1
	for i, other := range gold {
		wanted, kind, closeness := argumentsOf(other), "made", 0
		if !used[i] {
			kind, closeness = "unmade", len(written)+1
		}
		for name, value := range wanted {
			if bytes.Equal(written[name], value) {
				closeness++
			}
		}
		if other.Name == write.Name && closeness > best {
			best, nearest, stray.Nearest = closeness, wanted, kind
		}
	}
	both := maps.Clone(written)
	maps.Copy(both, nearest)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		stray.Arguments = append(stray.Arguments, [3]string{name, string(written[name]), string(nearest[name])})
	}
	return stray
}

func argumentsOf(write evidence.ToolCall) map[string]jsontext.Value {
	var arguments map[string]jsontext.Value
	if json.Unmarshal([]byte(write.Arguments), &arguments) != nil || arguments == nil { // a broken write
		return map[string]jsontext.Value{}
	}
	return arguments
}

func callInWords(c evidence.ToolCall) string { return c.Name + " " + c.Arguments }

// readableArguments leaves short arguments as they were written. Long ones get a line each, and a text of
// several lines, such as a file, is set out below its name.
func readableArguments(arguments string) string {
	if value := jsontext.Value(arguments); len(arguments) <= 80 || value.Kind() != '{' || !value.IsValid() {
		return arguments
	}
	var lines []string
	decoder := jsontext.NewDecoder(strings.NewReader(arguments))
	_, _ = decoder.ReadToken() // it is valid
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken()
		name := token.String()
		value, _ := decoder.ReadValue()
		var content string
		if json.Unmarshal(value, &content) == nil && strings.Contains(content, "\n") {
			lines = append(lines, name+":\n  "+strings.ReplaceAll(content, "\n", "\n  "))
		} else {
			lines = append(lines, name+": "+string(value))
		}
	}
	return strings.Join(lines, "\n")
}
