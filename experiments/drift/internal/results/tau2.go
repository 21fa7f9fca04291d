package results

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/internal/jsonfile"
)

// A head is τ²-bench's results object. Its fields are loose because other JSON has such names too.
type head struct {
	// The rest of info, llm_args with its keys above all, is never decoded.
	Info jsonfile.Loose[struct {
		Environment struct {
			Domain string `json:"domain_name"`
		} `json:"environment_info"`
		Agent struct {
			Implementation string `json:"implementation"`
			Model          string `json:"llm"`
		} `json:"agent_info"`
	}] `json:"info"`
	Tasks       jsonfile.Loose[[]jsonfile.Loose[*task]] `json:"tasks"`
	Simulations simulations                             `json:"simulations"`
	Index       []indexEntry                            `json:"simulation_index"`
}

type task struct {
	ID       jsonfile.ID `json:"id"`
	Criteria struct {
		Actions []action `json:"actions"`
	} `json:"evaluation_criteria"`
}

// simulations adds each to its file as it is read.
type simulations struct{ to *file }

func (s simulations) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if s.to.inline {
		return errors.New("the file has two fields named simulations. Keep each run in its own file")
	}
	s.to.inline = true
	return jsonfile.Each(in, simulation{Messages: make([]message, 0, 512)}, func(simulation *simulation) error {
		d, err := simulation.dialogue(s.to.writes)
		s.to.Dialogues = append(s.to.Dialogues, d)
		return err
	})
}

// object reads τ²-bench's object, or passes over other JSON.
func (f *file) object(in *jsontext.Decoder) error {
	document := jsonfile.Loose[head]{Value: head{Simulations: simulations{f}}}
	if err := json.UnmarshalDecode(in, &document); err != nil {
		return err
	}
	h, info := document.Value, document.Value.Info.Value
	f.Domain, f.Implementation, f.Model, f.Indexed = info.Environment.Domain, info.Agent.Implementation, info.Agent.Model, len(h.Index)
	for _, element := range h.Tasks.Value {
		if t := element.Value; t != nil {
			gold, err := goldOf(t.Criteria.Actions, f.writes)
			if err != nil {
				return fmt.Errorf("task %.40q: %w", t.ID, err)
			}
			f.Tasks[string(t.ID)] = *gold
		}
	}
	f.index, f.recognized = h.Index, f.inline || f.Domain != "" || len(f.Tasks) > 0 && f.Implementation != ""
	return nil
}

type action struct {
	ID        jsonfile.ID      `json:"action_id"`
	Name      string           `json:"name"`
	Requestor string           `json:"requestor"`
	Arguments jsonfile.Members `json:"arguments"`
	Kwargs    jsonfile.Members `json:"kwargs"` // the first τ-bench's name
	Compare   []string         `json:"compare_args"`
}

func (a action) gold() match.Gold {
	if a.Kwargs != nil {
		a.Arguments = a.Kwargs
	}
	return match.Gold{Call: match.Call{Name: a.Name, Arguments: a.Arguments}, ByUser: a.Requestor == "user", Compare: a.Compare}
}

var fingerprintSeed = maphash.MakeSeed()

func goldOf(actions []action, writes map[string]bool) (*Actions, error) {
	var all Actions
	for i, a := range actions {
		if a.Name == "" {
			return nil, fmt.Errorf("gold action %d has no name", i+1)
		}
		gold := a.gold()
		all.Fingerprint += maphash.String(fingerprintSeed, a.Name+string(gold.Arguments.Canonical()))
		if writes[a.Name] {
			all.Writes = append(all.Writes, gold)
		}
	}
	return &all, nil
}

type simulation struct {
	TaskID      jsonfile.ID                `json:"task_id"`
	Trial       jsonfile.Count             `json:"trial"`
	Termination string                     `json:"termination_reason"`
	Messages    []message                  `json:"messages"`
	Ticks       []jsonfile.Loose[struct{}] `json:"ticks"`
	RewardInfo  rewardInfo                 `json:"reward_info"`
	Info        jsonfile.Loose[struct {
		ErrorType jsontext.Value `json:"error_type"`
	}] `json:"info"`
}

type rewardInfo struct {
	Reward jsonfile.Number `json:"reward"`
	Checks []struct {
		Action  action `json:"action"`
		Matched *bool  `json:"action_match"`
	} `json:"action_checks"`
	Info jsonfile.Loose[struct {
		Action jsonfile.Loose[struct {
			Note jsonfile.Canonical `json:"note"`
		}] `json:"action"`
	}] `json:"info"`
}

// recordsGold reports whether Checks is the gold. A task without gold leaves it null and says so in
// a note, which holds even when task_id points at the wrong task.
func (r rewardInfo) recordsGold() bool {
	return r.Checks != nil || strings.HasPrefix(string(r.Info.Value.Action.Value.Note), `"No actions to evaluate`)
}

func (s *simulation) dialogue(writes map[string]bool) (Dialogue, error) {
	d := Dialogue{TaskID: string(s.TaskID), Trial: s.Trial.Value, Reward: s.RewardInfo.Reward.Value, Termination: s.Termination}
	d.Overflowed = s.Termination == OverflowEnding || bytes.Contains(s.Info.Value.ErrorType, []byte("ContextWindow"))
	calls, err := d.follow(s.Messages, writes)
	switch {
	case err != nil:
		return d, err
	case d.TaskID == "":
		return d, errors.New("the simulation has no task_id")
	case len(s.Ticks) > 0 && d.Messages == 0:
		return d, errors.New("this is a voice run, with ticks and no messages. Voice runs are not supported, because a step has no meaning in them")
	}
	var actions []action
	for _, check := range s.RewardInfo.Checks {
		if actions = append(actions, check.Action); check.Matched == nil {
			continue
		}
		// action_checks match against both sides' calls, and consume none.
		gold := check.Action.gold()
		called := slices.ContainsFunc(calls, func(c *call) bool { return c.Name == gold.Name && gold.Matches(c.parse()) })
		if d.Checks++; called != *check.Matched {
			d.Disputed = append(d.Disputed, Check{ActionID: string(check.Action.ID), Tool: gold.Name, Matched: *check.Matched})
		}
	}
	if s.RewardInfo.recordsGold() {
		d.Gold, err = goldOf(actions, writes)
	}
	return d, err
}
