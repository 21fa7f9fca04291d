package tau2

import (
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/labspec/labspec/experiments/internal/jsonfile"
	"github.com/labspec/labspec/experiments/internal/trial"
)

// A resultsFile is what τ²-bench saves: the task before the dialogue starts, and the simulation after it.
// Its llm_args hold the job's token, and are never decoded.
type resultsFile struct {
	Info struct {
		Agent struct {
			Implementation string `json:"implementation"`
		} `json:"agent_info"`
	} `json:"info"`
	Tasks []struct {
		Criteria struct {
			Actions []trial.Action `json:"actions"`
		} `json:"evaluation_criteria"`
	} `json:"tasks"`
	Simulations []simulation `json:"simulations"`
}

type simulation struct {
	Termination string    `json:"termination_reason"`
	Messages    []message `json:"messages"`
	RewardInfo  struct {
		Reward *float64 `json:"reward"`
	} `json:"reward_info"`
	Info crashError `json:"info"`
}

// A crashError is the exception that ended a trial. Its cause may be a reply of the model.
type crashError struct {
	Type    string `json:"error_type"`
	Message string `json:"error"`
}

func (e crashError) Error() string { return fmt.Sprintf("τ²-bench raised %s: %s", e.Type, e.Message) }

type message struct {
	Content string    `json:"content"`
	Results []message `json:"tool_messages"`
}

func readResults(ctx context.Context, path string) (file resultsFile, err error) {
	if _, err = jsonfile.Read(ctx, path, &file); err == nil && len(file.Tasks) != 1 {
		err = fmt.Errorf("it lists %d tasks, want 1", len(file.Tasks))
	}
	return file, err
}

// unscored is the state of a trial that τ²-bench did not score.
func (f resultsFile) unscored() trial.State {
	return trial.State{Agent: f.Info.Agent.Implementation, Gold: append([]trial.Action{}, f.Tasks[0].Criteria.Actions...)}
}

// scored is the state of a trial whose outcome is the agent's doing. Any other is an error.
func (f resultsFile) scored() (trial.State, error) {
	state := f.unscored()
	if len(f.Simulations) != 1 {
		return state, fmt.Errorf("τ²-bench saved %d simulations, want 1", len(f.Simulations))
	}
	switch s := f.Simulations[0]; {
	case s.Termination == "infrastructure_error":
		return state, s.Info
	case s.Termination == "user_error" || s.Termination == "unexpected_error":
		return state, fmt.Errorf("τ²-bench ended with %s, which is not the agent's fault", s.Termination)
	case s.RewardInfo.Reward == nil:
		return state, fmt.Errorf("τ²-bench ended with %s, and gave no reward", s.Termination)
	default:
		state.Reward, state.Termination, state.Chars = *s.RewardInfo.Reward, s.Termination, chars(s.Messages)
		return state, nil
	}
}

func chars(messages []message) (n int) {
	for _, m := range messages {
		n += utf8.RuneCountInString(m.Content) + chars(m.Results)
	}
	return n
}
