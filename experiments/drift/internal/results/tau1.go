package results

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/experiments/internal/jsonfile"
)

// A record is a dialogue in the first τ-bench's list.
type record struct {
	TaskID jsonfile.ID     `json:"task_id"`
	Trial  jsonfile.Count  `json:"trial"`
	Reward jsonfile.Number `json:"reward"`
	Traj   trajectory      `json:"traj"`
	Info   jsonfile.Loose[struct {
		Task struct {
			Actions []action `json:"actions"`
		} `json:"task"`
		Error      *jsontext.Value `json:"error"`
		RewardInfo jsontext.Value  `json:"reward_info"`
	}] `json:"info"`
}

// A trajectory tells a null traj, which makes a record, from none.
type trajectory struct {
	present  bool
	messages []message
}

func (t *trajectory) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	t.present = true
	return json.UnmarshalDecode(in, &t.messages)
}

// records reads the first τ-bench's list, or passes over a list of something else.
func (f *file) records(in *jsontext.Decoder) error {
	f.recognized = true
	return jsonfile.Each(in, jsonfile.Loose[record]{}, func(element *jsonfile.Loose[record]) error {
		if !element.Value.Traj.present {
			f.recognized = false
		} else if err := f.addRecord(&element.Value); err != nil {
			return err
		}
		if !f.recognized && len(f.Dialogues) > 0 {
			return errors.New("only some of the records up to here have a traj")
		}
		return nil
	})
}

func (f *file) addRecord(r *record) (err error) {
	d := Dialogue{TaskID: string(r.TaskID), Trial: r.Trial.Value, Reward: r.Reward.Value, Termination: r.ending()}
	if d.TaskID == "" {
		return errors.New("the record has no task_id")
	}
	if actions := r.Info.Value.Task.Actions; actions != nil {
		if d.Gold, err = goldOf(actions, f.writes); err != nil {
			return err
		}
		f.Tasks[d.TaskID] = *d.Gold // A trial that crashed has no gold of its own.
	}
	_, err = d.follow(r.Traj.messages, f.writes)
	f.Dialogues = append(f.Dialogues, d)
	return err
}

// ending infers what the format does not record. A dialogue that was scored ended with the user's
// stop, or with the result of the agent's transfer to a person.
func (r *record) ending() string {
	switch info, messages := r.Info.Value, r.Traj.messages; {
	case info.Error != nil:
		return "error"
	case info.RewardInfo.Kind() == 'n':
		return "max_steps"
	case len(messages) > 0 && messages[len(messages)-1].Role == "user":
		return "user_stop"
	}
	return "agent_stop"
}
