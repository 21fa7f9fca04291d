package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/rules"
)

type shownCall struct {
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

// markWrites aligns the writes as the job's first score of calls does, and marks each in turns.
func markWrites(turns []shownTurn, transcript []evidence.Turn, planned evidence.Job) *writes {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(planned.Scores)), func(name string) bool {
		return planned.Scores[name].Kind != evidence.ScoreToolCalls && planned.Scores[name].Kind != evidence.ScoreDrift
	})
	if len(names) == 0 {
		return nil
	}
	tools := planned.Episode.Tools
	gold, _ := rules.Gold(planned.Scores[names[0]].Expected, tools) // the plan was audited
	type write struct {
		step  int
		shown *shownCall
	}
	var calls []evidence.ToolCall
	var made []write
	for i, turn := range transcript {
		if turn.From == nil || turn.Role != "assistant" || turn.Aside != "" {
			continue
		}
		counted := rules.Writes(turn.From.Result.Reply, tools)
		for j, call := range turn.ToolCalls {
			if len(counted) > 0 && counted[0].Name == call.Name {
				calls, made, counted = append(calls, counted[0]), append(made, write{turn.From.Step, &turns[i].Calls[j]}), counted[1:]
			}
		}
	}
	aligned, used := rules.Align(calls, gold, func(a, b evidence.ToolCall) bool { return a.Name == b.Name && a.Arguments == b.Arguments })
	w := &writes{Made: len(made)}
	for i, write := range made {
		if write.shown.Write = "gold"; aligned[i] {
			continue
		}
		if w.Misaligned++; w.First == nil {
			write.shown.Write, w.First = "first", againstGold(write.step, calls[i], gold, used)
		} else {
			write.shown.Write = "misaligned"
		}
	}
	for i, call := range callsInWords(gold) {
		if !used[i] {
			w.Unmade = append(w.Unmade, call)
		}
	}
	return w
}

// againstGold sets a write beside the gold write of its tool that has the most arguments in common with it.
// One that was never made comes before one that was.
func againstGold(step int, call evidence.ToolCall, gold []evidence.ToolCall, used []bool) *strayWrite {
	written := membersOf(call.Arguments)
	stray, best := &strayWrite{Step: step, Name: call.Name}, -1
	var nearest []member
	for i, other := range gold {
		if other.Name != call.Name {
			continue
		}
		wanted, kind, closeness := membersOf(other.Arguments), "made", 0
		if !used[i] {
			kind, closeness = "unmade", len(written)+1
		}
		for _, m := range wanted {
			if slices.Contains(written, m) {
				closeness++
			}
		}
		if closeness > best {
			best, nearest, stray.Nearest = closeness, wanted, kind
		}
	}
	values := map[string][3]string{}
	for side, members := range [][]member{written, nearest} {
		for _, m := range members {
			row := values[m.name]
			row[0], row[1+side] = m.name, m.value
			values[m.name] = row
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		stray.Arguments = append(stray.Arguments, values[name])
	}
	return stray
}

func callsInWords(calls []evidence.ToolCall) (list []string) {
	for _, call := range calls {
		list = append(list, call.Name+" "+call.Arguments)
	}
	return list
}

// readableArguments leaves short arguments as they were written. Long ones get a line each, and a text of
// several lines, such as a file, is set out below its name.
func readableArguments(arguments string) string {
	members := membersOf(arguments)
	if len(arguments) <= 80 || len(members) == 0 {
		return arguments
	}
	lines := make([]string, len(members))
	for i, m := range members {
		if lines[i] = m.name + ": " + m.value; strings.Contains(m.text, "\n") {
			lines[i] = m.name + ":\n  " + strings.ReplaceAll(m.text, "\n", "\n  ")
		}
	}
	return strings.Join(lines, "\n")
}

type member struct {
	name string
	// value is JSON, and text what it says if it is a string.
	value, text string
}

// membersOf returns the members of a JSON object in their order, and none for anything else.
func membersOf(object string) (members []member) {
	if value := jsontext.Value(object); value.Kind() != '{' || !value.IsValid() {
		return nil
	}
	decoder := jsontext.NewDecoder(strings.NewReader(object))
	_, _ = decoder.ReadToken() // it is valid
	for decoder.PeekKind() == '"' {
		name, _ := decoder.ReadToken()
		m := member{name: name.String()}
		value, _ := decoder.ReadValue()
		if m.value = string(value); value.Kind() == '"' {
			_ = json.Unmarshal(value, &m.text)
		}
		members = append(members, m)
	}
	return members
}
