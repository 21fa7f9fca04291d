package audit

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// A dialogue is an episode's records, gathered in the order of docs/format/episodes.md. The executor reads
// them anew for each move, and the auditor adds each as it comes.
type dialogue struct {
	*evidence.Episode
	// messages start with so many opening ones. asides is parallel to them: see [dialogue.aside].
	messages []evidence.Message
	opening  int
	asides   []string
	// followups are those not yet said.
	followups []string

	// step is the latest attempt's, and first the attempt that began it.
	step  int
	first evidence.Attempt
	// steps are an agent's, of which step is the one at hand. given has its attempts that gave a request, and
	// givenIn counts them by segment. latest is the number of its last attempt.
	steps   []agentStep
	given   []*evidence.AttemptRun
	givenIn map[int]int
	latest  int
	// open are the latest reply's calls that have no result yet, and answered counts the others.
	open     []evidence.ToolCall
	answered int
	// ended is set by a reply that ends the episode.
	ended     evidence.Ending
	answer    string
	malformed bool
	// stoppedAt is the step in which the simulated user stopped with some last words, which runs under the first rules
	// did not hear.
	stoppedAt      int
	hearsLastWords bool
	// replies are those of the model under test, and places has the index of each among the messages.
	replies []*evidence.AttemptRun
	places  []int
	// offered are the tools that an agent has given that model.
	offered []evidence.Tool
	// summary is the latest step that made one.
	summary *evidence.AttemptRun

	// began is the segment of the first attempt. unstored says that some reasoning is not on record.
	began    int
	unstored bool
	// reused says that the latest response came from another run.
	reused    bool
	observed  bool
	abandoned []int
	// toolsOf holds the tools of an agent's requests, by attempt.
	toolsOf map[int][]evidence.Tool
	hashers map[string]*hasher
}

func newDialogue(job evidence.Job, rulesVersion int) *dialogue {
	d := &dialogue{
		Episode: job.Episode, opening: len(job.Messages), followups: job.Episode.Followups,
		toolsOf: map[int][]evidence.Tool{}, hashers: map[string]*hasher{}, hearsLastWords: rulesVersion >= 2,
		givenIn: map[int]int{},
	}
	d.add(job.Messages...)
	return d
}

func (d *dialogue) add(messages ...evidence.Message) {
	for _, m := range messages {
		d.messages, d.asides = append(d.messages, m), append(d.asides, d.aside())
	}
}

// transcript is the dialogue as the scores read it.
func (d *dialogue) transcript() []evidence.Turn {
	turns := make([]evidence.Turn, len(d.messages))
	for i, m := range d.messages {
		turns[i] = evidence.Turn{Message: m, Aside: d.asides[i]}
	}
	for i, reply := range d.replies {
		turns[d.places[i]].From = reply
	}
	evidence.SetAside(turns[d.opening:], d.opening, d.given, d.abandoned)
	return turns
}

// aside is the role of the latest step, if an agent made it to another model than the one under test.
func (d *dialogue) aside() string {
	if d.Agent == "" {
		return ""
	}
	return d.first.Aside()
}

// hear takes in the response to the latest step.
func (d *dialogue) hear(result evidence.Result) {
	d.unstored = d.unstored || result.Carry != nil && result.Carry.Data == nil
	switch d.first.Purpose {
	case evidence.PurposeUser:
		d.hearUser(result.Text)
		return
	case evidence.PurposeSummary:
		d.summary = &evidence.AttemptRun{Attempt: d.first, Result: &result}
	default:
		wasMalformed := d.malformed
		d.hearModel(result.Reply)
		if result.N != d.latest { // a later step has overtaken it
			d.malformed = wasMalformed
		}
	}
	if result.Overflow && d.aside() == "" {
		d.ended = evidence.EndingOverflow
	}
}

func (d *dialogue) hearUser(text string) {
	if d.User == nil || strings.Contains(text, d.User.Stop) {
		if d.User == nil || !d.hearsLastWords || d.LastWords(text, d.step) == "" {
			d.ended = evidence.EndingFinished
			return
		}
		text, d.stoppedAt = d.LastWords(text, d.step), d.step
	}
	d.add(evidence.Message{Role: "user", Content: text})
	if strings.TrimSpace(text) == "" {
		d.ended = evidence.EndingFailed
	}
}

func (d *dialogue) hearModel(reply evidence.Reply) {
	calls := reply.ToolCalls()
	d.add(evidence.Message{Role: "assistant", Content: reply.Text, ToolCalls: calls, Carry: reply.Carry})
	d.malformed = false
	if d.aside() != "" {
		return
	}
	d.malformed = len(calls) == 0 && reply.Finish == evidence.FinishToolCall
	for _, call := range calls {
		isObject := strings.HasPrefix(strings.TrimSpace(call.Arguments), "{")
		d.malformed = d.malformed || !isObject || !jsontext.Value(call.Arguments).IsValid()
	}
	d.replies = append(d.replies, &evidence.AttemptRun{Attempt: d.first, Result: &evidence.Result{Reply: reply}})
	d.places = append(d.places, len(d.messages)-1)
	last := len(d.messages) - 1
	if goodbye := d.stoppedAt > 0 && len(calls) == 0 && d.messages[last-1].Role == "user"; !goodbye {
		d.answer = reply.Text
	}
	switch {
	case d.Agent != "" || reply.Overflow:
	case d.malformed:
		d.ended = evidence.EndingMalformedCall
	case len(calls) > 0:
		d.open, d.answered = calls, 0
		d.answerFromPlan()
	case len(d.followups) > 0:
		d.add(evidence.Message{Role: "user", Content: d.followups[0]})
		d.followups = d.followups[1:]
	}
}

// answerFromPlan gives the open calls their results, up to one that only the environment can answer.
func (d *dialogue) answerFromPlan() {
	if len(d.open) == 0 {
		return
	}
	i := slices.IndexFunc(d.Tools, func(t evidence.Tool) bool { return t.Name == d.open[0].Name })
	if i < 0 {
		d.result("Error: there is no tool named "+d.open[0].Name+".", true)
	} else if d.Tools[i].Returns != nil {
		d.result(*d.Tools[i].Returns, false)
	}
}

func (d *dialogue) result(text string, isError bool, attachments ...evidence.Attachment) {
	d.add(evidence.Message{
		Role: "tool", Content: text, ToolCallID: d.open[0].ID, IsError: isError, Attachments: attachments,
	})
	d.open, d.answered = d.open[1:], d.answered+1
	d.answerFromPlan()
}

func ending(e evidence.Ending) move { return move{kind: finish, ending: e} }

// move is given the attempts of the latest step.
func (d *dialogue) move(p evidence.Protocol, tries []try, segment int) move {
	if d.Agent != "" {
		return d.agentMove(p, segment)
	}
	m := move{kind: send, step: d.step + 1}
	if len(tries) > 0 && !tries[len(tries)-1].responded() {
		m = afterFailure(p, d.first, tries, segment)
		if m.kind != send {
			return m
		}
	}
	userSpeaks := true
	if len(d.messages) > 0 {
		role := d.messages[len(d.messages)-1].Role
		userSpeaks = role == "system" || role == "assistant"
	}
	switch {
	case d.ended != "":
		return ending(d.ended)
	case len(d.open) > 0:
		return move{kind: observe, step: d.step}
	case userSpeaks && (d.User == nil || d.stoppedAt > 0):
		return ending(evidence.EndingFinished)
	case m.step > d.MaxCalls:
		return ending(evidence.EndingMaxCalls)
	case userSpeaks:
		m.purpose, m.shown = evidence.PurposeUser, d.asTheUserSeesIt()
		return m
	}
	return d.show(m, d.messages, d.opening)
}

// afterFailure is the move after a step that has no response.
func afterFailure(p evidence.Protocol, first evidence.Attempt, tries []try, segment int) move {
	last, m := tries[len(tries)-1], afterTries(p, tries, segment)
	switch {
	case last.overflows(first):
		return ending(evidence.EndingOverflow)
	case m.kind == over && last.segment == segment:
		return ending(evidence.EndingFailed)
	case m.kind == over:
		return ending(evidence.EndingInterrupted)
	}
	m.step = first.Step
	return m
}

// used returns the messages of an agent's request. A range outside the transcript gives none.
func (d *dialogue) used(given *evidence.Given) (messages []evidence.Message) {
	if given == nil {
		return nil
	}
	for _, span := range given.Use {
		from, to := span[0], span[1]
		if from < 0 || from >= to || to > len(d.messages) || len(messages) > len(d.messages) {
			return nil
		}
		messages = append(messages, d.messages[from:to]...)
	}
	return messages
}

func (d *dialogue) asTheUserSeesIt() []evidence.Message {
	shown := slices.Clone(d.User.Messages)
	for i, m := range d.messages {
		switch {
		case m.Role == "user" && i >= d.opening-1:
			shown = append(shown, evidence.Message{Role: "assistant", Content: m.Content})
		case m.Role == "assistant" && i >= d.opening && len(m.ToolCalls) == 0:
			shown = append(shown, evidence.Message{Role: "user", Content: m.Content})
		}
	}
	return shown
}

// forJudge is the dialogue of the model under test, after its opening.
func (d *dialogue) forJudge() string {
	var shown []evidence.Message
	for _, turn := range d.transcript()[d.opening:] {
		if turn.Aside == "" {
			shown = append(shown, turn.Message)
		}
	}
	return evidence.SetOut(shown)
}

// show completes a send, which the context policy may turn into a summary or an overflow.
func (d *dialogue) show(m move, messages []evidence.Message, opening int) move {
	switch {
	case d.aside() != "":
		m.shown = messages
	case d.Context.Policy == evidence.PolicySummarize && d.Agent == "":
		fresh := d.summary != nil && d.summary.Step == m.step-1
		m.shown, m.covers = d.Context.Summarized(messages, opening, d.summary, fresh)
		if m.covers > 0 {
			m.purpose = evidence.PurposeSummary
			m.shown = d.Context.SummaryRequest(m.shown)
		}
	default:
		var fits bool
		if m.shown, fits = d.Context.Shorten(messages, opening); !fits {
			return ending(evidence.EndingOverflow)
		}
	}
	return m
}
