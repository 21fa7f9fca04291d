// Package fake generates retail dialogues in τ²-bench's format. It knows by construction which
// gold actions were made, so its action_checks owe nothing to the matcher that they check.
package fake

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

const (
	info = `{"agent_info": {"implementation": "simulated", "llm": "` + evidence.SimulatedModel + `"}, "environment_info": {"domain_name": "retail"}}`

	prose  = "This sentence is simulated, and stands for what a customer or an agent would say next. "
	record = `{"item_id": "4920317752", "name": "Simulated kettle", "note": "Stands for a product's description, as a tool would return it.", "price": 42.5}, `

	meanSteps = 30
)

// Write streams a results file whose dialogues have about chars characters on average.
func Write(w io.Writer, tasks, trials, chars int, seed uint64) error {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 1)), charsPerStep: chars / meanSteps}
	f := file{Info: jsontext.Value(info)}
	for i := range tasks {
		f.Tasks = append(f.Tasks, g.task(i))
	}
	f.Simulations = simulations{g, f.Tasks, trials}
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent("  ")), f)
}

// simulations are generated as they are written.
type simulations struct {
	generator
	tasks  []task
	trials int
}

func (s simulations) MarshalJSONTo(out *jsontext.Encoder) error {
	if err := out.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for trial := range s.trials {
		for _, t := range s.tasks {
			if err := json.MarshalEncode(out, s.simulation(t, trial)); err != nil {
				return err
			}
		}
	}
	return out.WriteToken(jsontext.EndArray)
}

type generator struct {
	*rand.Rand
	charsPerStep int
}

func (g generator) task(number int) task {
	t := task{ID: strconv.Itoa(number)}
	writes := 1 + g.IntN(7)
	t.steps = meanSteps + (writes-4)*5
	for i := range writes {
		a := action{ID: fmt.Sprintf("%d_%d", number, i), Requestor: "assistant", Name: "cancel_pending_order"}
		a.Arguments = arguments{OrderID: fmt.Sprintf("#W%05d%d", g.IntN(100_000), i), Reason: "no longer needed"}
		if g.IntN(2) == 0 {
			a.Name, a.Arguments.Reason = "return_delivered_order_items", ""
			a.Arguments.Items = []string{strconv.Itoa(1000 + g.IntN(1000)), strconv.Itoa(2000 + g.IntN(1000))}
			a.Arguments.Payment = fmt.Sprintf("credit_card_%07d", g.IntN(10_000_000))
		}
		t.Criteria.Actions = append(t.Criteria.Actions, a)
	}
	return t
}

func (g generator) simulation(t task, trial int) simulation {
	s := simulation{TaskID: t.ID, Trial: trial, Termination: "user_stop", RewardInfo: &rewardInfo{Reward: 1}}
	if t.steps > meanSteps && g.IntN(30) == 0 {
		s.Termination, s.RewardInfo, s.Info = "infrastructure_error", nil, &failure{"ContextWindowExceededError"}
		return s
	}
	d := dialogue{generator: g}
	steps := t.steps - 5 + g.IntN(11)
	for i, gold := range t.Criteria.Actions {
		for d.steps < (i+1)*steps/(len(t.Criteria.Actions)+1) {
			d.fill()
		}
		made, harmless := d.attempt(gold)
		s.RewardInfo.Checks = append(s.RewardInfo.Checks, check{gold, made})
		if !harmless {
			s.RewardInfo.Reward = 0
		}
	}
	for d.steps < steps {
		d.fill()
	}
	s.Messages = d.messages
	return s
}

type dialogue struct {
	generator
	messages     []message
	steps, chars int
}

// attempt goes for a gold action. It reports whether the exact call was made, and whether the
// database ends up right.
func (d *dialogue) attempt(gold action) (made, harmless bool) {
	given := gold.Arguments
	if d.Float64() > 0.04+0.012*float64(d.steps) {
		d.call(gold.Name, given, false)
		return true, true
	}
	switch kind := d.IntN(5); {
	case kind == 0:
		return false, false
	case kind == 1:
		given.OrderID = strings.TrimPrefix(given.OrderID, "#")
		d.call(gold.Name, given, true)
		d.call(gold.Name, gold.Arguments, false)
		return true, true
	case kind == 2 && given.Items != nil:
		given.Items = slices.Clone(given.Items)
		slices.Reverse(given.Items)
		d.call(gold.Name, given, false)
		return false, true
	case given.Items != nil:
		given.Payment = "gift_card_0000001"
	default:
		given.Reason = "ordered by mistake"
	}
	d.call(gold.Name, given, false)
	return false, false
}

// fill adds a step without a write.
func (d *dialogue) fill() {
	if d.steps > 0 && d.IntN(2) == 0 {
		d.call("get_order_details", arguments{OrderID: "#W0000000"}, false)
		return
	}
	d.add(message{Role: "assistant", Content: repeat(prose, d.charsPerStep*2/3)})
	d.add(message{Role: "user", Content: repeat(prose, d.charsPerStep/3)})
}

func (d *dialogue) call(name string, given arguments, fails bool) {
	d.add(message{Role: "assistant", Calls: []call{{"call_" + strconv.Itoa(d.steps), name, given, "assistant"}}})
	result := message{Role: "tool", Content: repeat(record, d.charsPerStep), Error: fails}
	if fails {
		result.Content = new("Error: order not found")
	}
	d.add(result)
}

func (d *dialogue) add(m message) {
	if m.Role == "assistant" {
		d.steps++
		m.Usage = &usage{Completion: 40, Prompt: 2000 + d.chars/4}
	}
	if m.Turn = len(d.messages); m.Content != nil {
		d.chars += len(*m.Content)
	}
	d.messages = append(d.messages, m)
}

func repeat(text string, chars int) *string {
	return new(strings.Repeat(text, chars/len(text)+1)[:chars])
}
