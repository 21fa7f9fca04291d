package audit

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// A dialogue is an episode's records, gathered in the order of docs/episodes.md. The executor reads
// them anew for each move, and the auditor adds each as it comes.
type dialogue struct {
	*evidence.Episode
	opening int
	lines   []*line
	// followups are those not yet said.
	followups []string

	// step is the latest attempt's, and first the attempt that began it.
	step  int
	first evidence.Attempt
	// open are the latest reply's calls that have no result yet, and answered counts the others.
	open     []evidence.ToolCall
	answered int
	// ended is set by a reply that ends the episode.
	ended     evidence.Ending
	answer    string
	malformed bool
	// replies are those of the model under test whose calls count.
	replies []evidence.Reply
	// summary stands for the lines from the head up to covers. It was made in the step summarized.
	summary            *line
	covers, summarized int

	// began is the segment of the first attempt. unstored has, for each carry whose data is not on record, the
	// segment that held it in memory, or 0.
	began    int
	unstored map[string]int
	observed bool
	// toolsOf holds the tools of an agent's requests, by attempt.
	toolsOf map[int][]evidence.Tool
	hashers map[string]*hasher
}

func newDialogue(job evidence.Job) *dialogue {
	d := &dialogue{
		Episode: job.Episode, opening: len(job.Messages), followups: job.Episode.Followups,
		unstored: map[string]int{}, toolsOf: map[int][]evidence.Tool{}, hashers: map[string]*hasher{},
	}
	d.add(job.Messages...)
	return d
}

func (d *dialogue) add(messages ...evidence.Message) {
	for _, m := range messages {
		d.lines = append(d.lines, &line{Message: m, aside: d.aside()})
	}
}

// aside is the role of the latest step, if an agent made it to another model than the one under test.
func (d *dialogue) aside() string {
	if d.Agent == "" {
		return ""
	}
	return d.first.Role
}

// hear takes in the response to the latest step. The segment is 0 for one that was reused.
func (d *dialogue) hear(reply evidence.Reply, segment int) {
	if c := reply.Carry; c != nil && c.Data == nil {
		if before, seen := d.unstored[c.SHA256]; !seen || segment < before {
			d.unstored[c.SHA256] = segment
		}
	}
	switch d.first.Purpose {
	case evidence.PurposeUser:
		if d.User == nil || strings.Contains(reply.Text, d.User.Stop) {
			d.ended = evidence.EndingFinished
		} else if d.add(evidence.Message{Role: "user", Content: reply.Text}); isBlank(reply.Text) {
			d.ended = evidence.EndingFailed
		}
		return
	case evidence.PurposeSummary:
		d.summary = &line{Message: evidence.Message{Role: "user", Content: "Summary of the earlier conversation:\n" + reply.Text}}
		d.covers, d.summarized = d.first.Covers, d.step
	default:
		d.hearModel(reply)
	}
	if reply.Overflow && d.aside() == "" {
		d.ended = evidence.EndingOverflow
	}
}

func (d *dialogue) hearModel(reply evidence.Reply) {
	var calls []evidence.ToolCall
	if reply.Tools != nil {
		calls = reply.Tools.Calls
	}
	d.add(evidence.Message{Role: "assistant", Content: reply.Text, ToolCalls: calls, Carry: reply.Carry})
	wellFormed := len(calls) > 0 || reply.Finish != evidence.FinishToolCall
	for _, call := range calls {
		wellFormed = wellFormed && jsontext.Value(call.Arguments).IsValid() && strings.HasPrefix(strings.TrimSpace(call.Arguments), "{")
	}
	if d.malformed = !wellFormed && d.aside() == ""; d.aside() != "" {
		return
	}
	if !wellFormed || reply.Overflow {
		reply.Tools = nil
	}
	d.answer, d.replies = reply.Text, append(d.replies, reply)
	switch {
	case d.Agent != "" || reply.Overflow:
	case !wellFormed:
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
	switch i := slices.IndexFunc(d.Tools, func(t evidence.Tool) bool { return t.Name == d.open[0].Name }); {
	case i < 0:
		d.result("Error: there is no tool named "+d.open[0].Name+".", true)
	case d.Tools[i].Returns != nil:
		d.result(*d.Tools[i].Returns, false)
	}
}

func (d *dialogue) result(text string, isError bool) {
	d.add(evidence.Message{Role: "tool", Content: text, ToolCallID: d.open[0].ID, IsError: isError})
	d.open, d.answered = d.open[1:], d.answered+1
	d.answerFromPlan()
}

func ending(e evidence.Ending) move { return move{kind: finish, ending: e} }

// move is given the attempts of the latest step.
func (d *dialogue) move(p evidence.Protocol, tries []try, segment int) move {
	m := move{kind: send, step: d.step + 1}
	if len(tries) > 0 && !tries[len(tries)-1].responded() {
		last := tries[len(tries)-1]
		switch m = afterTries(p, tries, segment); {
		case last.result != nil && last.result.Overflow && d.first.Role == "" && d.first.Purpose != evidence.PurposeUser:
			return ending(evidence.EndingOverflow)
		case m.kind == over && last.segment == segment:
			return ending(evidence.EndingFailed)
		case m.kind == over:
			return ending(evidence.EndingInterrupted)
		case m.kind != send:
			return m
		}
		m.step = d.step
	}
	userSpeaks := len(d.lines) == 0 || slices.Contains([]string{"system", "assistant"}, d.lines[len(d.lines)-1].Role)
	switch {
	case d.ended != "":
		return ending(d.ended)
	case d.Agent != "" && (m.retry == 0 || tries[len(tries)-1].segment != segment):
		return move{kind: agentsTurn, step: m.step, retry: m.retry}
	case d.Agent != "":
		return d.show(m, d.used(d.first.Given), 0, segment)
	case len(d.open) > 0:
		return move{kind: observe, step: d.step}
	case userSpeaks && d.User == nil:
		return ending(evidence.EndingFinished)
	case m.step > d.MaxCalls:
		return ending(evidence.EndingMaxCalls)
	case userSpeaks:
		m.purpose, m.shown = evidence.PurposeUser, d.asTheUserSeesIt()
		return m
	}
	return d.show(m, d.lines, d.opening, segment)
}

// used returns the lines of an agent's request. A range outside the transcript gives none.
func (d *dialogue) used(given *evidence.Given) (lines []*line) {
	if given == nil {
		return nil
	}
	for _, span := range given.Use {
		if span[0] < 0 || span[0] >= span[1] || span[1] > len(d.lines) || len(lines) > len(d.lines) {
			return nil
		}
		lines = append(lines, d.lines[span[0]:span[1]]...)
	}
	return lines
}

func (d *dialogue) asTheUserSeesIt() (shown []*line) {
	for _, m := range d.User.Messages {
		shown = append(shown, &line{Message: m})
	}
	for i, l := range d.lines {
		switch {
		case l.Role == "user" && i >= d.opening-1:
			shown = append(shown, &line{Message: evidence.Message{Role: "assistant", Content: l.Content}})
		case l.Role == "assistant" && i >= d.opening && len(l.ToolCalls) == 0:
			shown = append(shown, &line{Message: evidence.Message{Role: "user", Content: l.Content}})
		}
	}
	return shown
}

// show completes a send to the model under test, or in an aside, unless the context policy prevents it.
func (d *dialogue) show(m move, lines []*line, opening, segment int) move {
	if m.shown = lines; d.aside() == "" {
		m = d.applyPolicy(m, lines, opening)
	}
	m.lacksReasoning = len(d.unstored) > 0 && slices.ContainsFunc(m.shown, func(l *line) bool {
		held, unstored := d.unstored[carryOf(l.Carry)]
		return unstored && held != segment
	})
	return m
}
