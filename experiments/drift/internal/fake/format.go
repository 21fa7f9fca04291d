package fake

import "github.com/go-json-experiment/json/jsontext"

// The parts of τ²-bench's format that an analysis reads, and a few that it must pass over.

type file struct {
	Info        jsontext.Value `json:"info"`
	Tasks       []task         `json:"tasks"`
	Simulations simulations    `json:"simulations"`
}

type task struct {
	ID       string `json:"id"`
	Criteria struct {
		Actions []action `json:"actions"`
	} `json:"evaluation_criteria"`

	steps int // how long its dialogues tend to be
}

type action struct {
	ID        string    `json:"action_id"`
	Requestor string    `json:"requestor"`
	Name      string    `json:"name"`
	Arguments arguments `json:"arguments"`
}

type arguments struct {
	OrderID string   `json:"order_id"`
	Items   []string `json:"item_ids,omitempty"`
	Payment string   `json:"payment_method_id,omitempty"`
	Reason  string   `json:"reason,omitempty"`
}

type simulation struct {
	TaskID      string      `json:"task_id"`
	Trial       int         `json:"trial"`
	Termination string      `json:"termination_reason"`
	RewardInfo  *rewardInfo `json:"reward_info"`
	Messages    []message   `json:"messages"`
	Info        *failure    `json:"info"`
}

type failure struct {
	ErrorType string `json:"error_type"`
}

type rewardInfo struct {
	Reward float64 `json:"reward"`
	Checks []check `json:"action_checks"`
}

type check struct {
	Action  action `json:"action"`
	Matched bool   `json:"action_match"`
}

type message struct {
	Role    string  `json:"role"`
	Content *string `json:"content"`
	Calls   []call  `json:"tool_calls,omitempty"`
	Error   bool    `json:"error,omitzero"`
	Turn    int     `json:"turn_idx"`
	Usage   *usage  `json:"usage,omitzero"`
}

type call struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Arguments arguments `json:"arguments"`
	Requestor string    `json:"requestor"`
}

type usage struct {
	Completion int `json:"completion_tokens"`
	Prompt     int `json:"prompt_tokens"`
}
