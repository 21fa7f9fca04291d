package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

const (
	// mostCalls is far above real use, and keeps a typo from becoming the budget.
	mostCalls = 10_000
	// mostResultBytes keeps an observation within what the evidence reader accepts.
	mostResultBytes = 8 << 20

	summaryPrompt = "Summarize this part of a conversation for the assistant that will continue it. " +
		"Keep every request, name, number and id that may still matter, and say what has been done."
)

// toolName is what every provider accepts.
var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// completeEpisode fills in the defaults, on a copy.
func completeEpisode(given Episode) (*Episode, error) {
	e := given
	e.MaxCalls = cmp.Or(e.MaxCalls, 30)
	if e.Context.Policy == evidence.PolicyFull || e.Context.Policy == "" && e.Context.Chars == 0 {
		e.Context = evidence.ContextPolicy{}
	}
	if e.Context.Policy == evidence.PolicySummarize {
		e.Context.Prompt = cmp.Or(e.Context.Prompt, summaryPrompt)
	}
	if e.User != nil {
		e.User = new(*e.User)
		e.User.Role = cmp.Or(e.User.Role, evidence.RoleUser)
	}
	var err error
	if e.Environment != nil {
		e.Environment = new(*e.Environment)
		e.Environment.MaxResult = cmp.Or(e.Environment.MaxResult, 100_000)
		if e.Environment.Setup, err = compact(e.Environment.Setup); err != nil {
			return nil, errors.New("the environment's setup is not JSON")
		}
	}
	e.Tools, err = completeTools(e.Tools)
	return &e, err
}

func completeTools(given []Tool) ([]Tool, error) {
	tools := slices.Clone(given)
	for i := range tools {
		tool := &tools[i]
		if !toolName.MatchString(tool.Name) || slices.ContainsFunc(tools[:i], func(t Tool) bool { return t.Name == tool.Name }) {
			return nil, fmt.Errorf("tool %d is named %q; give each its own name, of up to 64 ASCII letters, digits, dashes and underscores", i+1, tool.Name)
		}
		if len(tool.Parameters) == 0 {
			tool.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		var err error
		if tool.Parameters, err = completeSchema(tool.Parameters); err != nil {
			return nil, fmt.Errorf("the parameters of %s: %w", tool.Name, err)
		}
	}
	return tools, nil
}

// completeSchema keeps the order of a schema's members, which a model follows.
func completeSchema(schema json.RawMessage) (json.RawMessage, error) {
	schema, err := compact(schema)
	if err != nil || schema != nil && jsontext.Value(schema).Kind() != '{' {
		return nil, errors.New(`it is not a JSON object with unique names; write a JSON Schema, such as {"type": "object", "properties": {"id": {"type": "string"}}}`)
	}
	return schema, nil
}

func compact(value json.RawMessage) (json.RawMessage, error) {
	if len(value) == 0 {
		return nil, nil
	}
	form := jsontext.Value(value).Clone()
	err := form.Format()
	return json.RawMessage(form), err
}

func (e Experiment) checkEpisode(job Job) error {
	episode, opening := job.Episode, job.Messages[len(job.Messages)-1]
	switch {
	case job.Judges != "" || job.Score.Kind != evidence.ScoreOutput && (len(e.Design.Scores) == 0 || job.Score.Kind != ""):
		return errors.New("an episode judges no other job, and has Design.Scores and Job.Scores, or a Score of the kind output for a rubric to read")
	case len(shownJobs(job)) > 0 || slices.ContainsFunc(job.Messages, func(m Message) bool { return m.Content == "" }):
		return errors.New("an episode's messages have content, and no parts")
	case episode.MaxCalls < 1 || episode.MaxCalls > mostCalls:
		return fmt.Errorf("max_calls is %d; give 1 to %d", episode.MaxCalls, mostCalls)
	case episode.Agent != "":
		return cmp.Or(e.checkAgent(episode), e.checkEnvironment(episode), checkContext(episode.Context))
	case len(episode.Roles) > 0:
		return errors.New("it has Roles, which only an Agent calls; leave them out")
	case opening.Role != "user" && episode.User == nil:
		return errors.New("its last message is not the user's, and there is no simulated user to speak first; add one of the two")
	case slices.ContainsFunc(episode.Followups, func(f string) bool { return strings.TrimSpace(f) == "" }):
		return errors.New("one of its followups is empty; fill it in, or remove it")
	}
	return cmp.Or(e.checkEnvironment(episode), checkUser(episode.User), checkContext(episode.Context))
}

func (e Experiment) checkAgent(episode *Episode) error {
	switch {
	case e.Agents[episode.Agent] == nil:
		return fmt.Errorf("its agent %q is not in Experiment.Agents; run it from the Go code that defines the agent", episode.Agent)
	case episode.User != nil || len(episode.Followups) > 0 || slices.ContainsFunc(episode.Tools, func(t Tool) bool { return t.Returns != nil }):
		return errors.New("an agent runs its own tools and dialogue; leave out the tools' results, the followups and the simulated user")
	case episode.Context.Policy == evidence.PolicySummarize:
		return errors.New("an agent keeps its own history, so labspec cannot summarize it; let the agent do that, or use another policy")
	}
	return nil
}

func (e Experiment) checkEnvironment(episode *Episode) error {
	switch env := episode.Environment; {
	case env == nil:
		if i := slices.IndexFunc(episode.Tools, func(t Tool) bool { return t.Returns == nil }); i >= 0 && episode.Agent == "" {
			return fmt.Errorf("nothing answers the tool %s; give it a result to return, or give the episode an environment", episode.Tools[i].Name)
		}
	case e.Environments[env.Name] == nil:
		return fmt.Errorf("its environment %q is not in Experiment.Environments; run it from the Go code or the config that defines it", env.Name)
	case env.MaxResult < 1 || env.MaxResult > mostResultBytes:
		return fmt.Errorf("max_result is %d; give 1 to %d bytes", env.MaxResult, mostResultBytes)
	}
	return nil
}

func checkUser(user *evidence.SimulatedUser) error {
	switch {
	case user == nil:
	case strings.TrimSpace(user.Stop) == "":
		return errors.New("the simulated user has no word with which to stop; give one, such as ###STOP###, and tell the user of it")
	case len(user.Messages) == 0 || user.Messages[len(user.Messages)-1].Role != "user" || slices.ContainsFunc(user.Messages, func(m Message) bool { return m.Content == "" }):
		return errors.New("the simulated user's messages need content, and the last must have the role user: it is the greeting that it answers")
	}
	return nil
}

func checkContext(c evidence.ContextPolicy) error {
	policies := []evidence.Policy{evidence.PolicyOverflow, evidence.PolicyDropOldest, evidence.PolicyDropMiddle, evidence.PolicyMaskResults, evidence.PolicySummarize}
	switch {
	case c == evidence.ContextPolicy{}:
	case !slices.Contains(policies, c.Policy):
		return fmt.Errorf("%q is not a context policy; use full, overflow, drop_oldest, drop_middle, mask_results or summarize", c.Policy)
	case c.Chars < 1:
		return fmt.Errorf("the policy %s needs a limit, such as chars: 8000", c.Policy)
	case c.Prompt != "" && c.Policy != evidence.PolicySummarize:
		return fmt.Errorf("the policy %s does not use a prompt; remove it", c.Policy)
	}
	return nil
}

// rolesOf lists the roles that a job may call.
func rolesOf(job Job) []string {
	roles := []string{job.Role}
	if episode := job.Episode; episode != nil {
		if roles = append(roles, episode.Roles...); episode.User != nil {
			roles = append(roles, episode.User.Role)
		}
	}
	return roles
}
