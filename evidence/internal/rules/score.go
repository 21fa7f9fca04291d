package rules

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
)

// A Response is all that the built-in scores read of a job.
type Response struct {
	// Text and Finish are those of the reply. An episode's text is its answer.
	Text   string
	Finish evidence.Finish
	// Extra is the JSON of a service's reply.
	Extra json.RawMessage
	// State is the final one of an episode's environment, and Transcript is its whole dialogue.
	State      string
	Transcript []evidence.Turn
	// Offered are the tools that an agent with its own loop gave the model under test.
	Offered []evidence.Tool
	// Crashed says that an episode's agent did.
	Crashed bool
	// Outputs are those that a judge was shown, and may quote, as [evidence.BlockRun.Outputs] gives them.
	Outputs map[string]string
}

// ResponseOf reads that of a job. One without a response has no text.
func ResponseOf(job evidence.Job, ran evidence.JobRun) Response {
	reply := cmp.Or(ran.Response(), &evidence.Result{})
	response := Response{Text: reply.Text, Finish: reply.Finish, Extra: reply.Extra}
	if ran.Done != nil {
		response.State, response.Crashed = ran.Done.State, ran.Done.Ending == evidence.EndingCrashed
	}
	if job.Episode == nil {
		return response
	}
	response.Transcript = ran.Transcript(job)
	for _, attempt := range ran.Attempts {
		if attempt.Given != nil && attempt.Role == "" {
			response.Offered = append(response.Offered, attempt.Given.Tools...)
		}
	}
	return response
}

// A subject is what a kind's function is given to score.
type subject struct {
	Response
	measure evidence.Measure
	tools   []evidence.Tool
	// rubric, labels and label are for a judge of several outputs: all that it was shown, and the one to mark.
	rubric evidence.Rubric
	labels []string
	label  string
	// empty is parallel to the labels.
	empty []bool
	// instructions are the rest of a judge's request.
	instructions []string
	// judged is the reply that a judge of one was shown.
	judged string
}

// Marks returns those that the job's response gives, in the order of [evidence.Design.Scorings]. The package cannot
// run a score that is a Go function, so it asks external for that mark. It is safe for concurrent use.
func (r Response) Marks(
	design evidence.Design, job evidence.Job, external func(evidence.NamedScoring) evidence.Mark,
) []evidence.Mark {
	var marks []evidence.Mark
	for _, named := range design.Scorings(job) {
		in := subject{Response: r, measure: named.Measure}
		if job.Episode != nil {
			in.tools = job.Episode.Tools
		}
		if kinds[named.Scoring.Kind].Source == FromJudge {
			in.instructions, in.judged = instructionsOf(job), r.Outputs[job.Judges]
		}
		receivers := []evidence.Part{{Output: cmp.Or(job.Judges, job.Name)}}
		if rubric, ofPair := rubricOf(design, named.Scoring); ofPair {
			receivers, in.rubric = job.Shown(), rubric
			for _, part := range receivers {
				in.labels = append(in.labels, part.Label)
				in.empty = append(in.empty, r.showsNothingOf(job, part.Output))
			}
		}
		for _, receiver := range receivers {
			in.label = receiver.Label
			var mark evidence.Mark
			switch {
			case r.Crashed:
				mark = worstMark(named)
			case named.Scoring.Kind == evidence.ScoreJudge && r.showsNothingOf(job, job.Judges):
				mark = worstMark(named)
				mark.Outcome = evidence.Rated
				mark.Note = "an empty reply gets the worst rating, whatever the judge says"
			case kinds[named.Scoring.Kind].Source == FromFunction:
				mark = external(named)
			default:
				mark = markOne(named.Scoring, in)
			}
			mark.Doubt = doubt(named.Scoring, in, mark)
			mark.Job, mark.Score, mark.Label = receiver.Output, named.Measure.Name, receiver.Label
			marks = append(marks, mark)
		}
	}
	return marks
}

// showsNothingOf is true of a judge that was shown an empty reply, and nothing else that its writer did.
func (r Response) showsNothingOf(job evidence.Job, writer string) bool {
	reply, shown := r.Outputs[writer]
	showsWork := func(m evidence.Message) bool {
		return slices.ContainsFunc(m.Parts, func(part evidence.Part) bool { return part.State || part.Transcript })
	}
	return shown && isEmpty(reply) && !slices.ContainsFunc(job.Messages, showsWork)
}

func isEmpty(text string) bool { return strings.TrimFunc(text, invisible) == "" }

func worstMark(named evidence.NamedScoring) evidence.Mark {
	switch {
	case kinds[named.Scoring.Kind].RightOrWrong:
		return evidence.Incorrect.Mark()
	case named.Measure.LowerIsBetter || kinds[named.Scoring.Kind].LowerIsBetter:
		return evidence.Mark{Value: &named.Measure.Max}
	}
	return evidence.Mark{Value: &named.Measure.Min}
}

func markOne(s evidence.Scoring, in subject) evidence.Mark {
	kind := kinds[s.Kind]
	if kind.mark == nil {
		return evidence.Mark{}
	}
	if kind.Source != FromText {
		return kind.mark(s, in)
	}
	found := true
	if s.State {
		in.Text = in.State
	} else if s.From != "" {
		in.Text, found = evidence.Member(in.Extra, s.From)
	}
	if endsInMidThought(s, in) {
		in.Text = ""
	}
	in.Text = readAnswer(s, in.Text)
	mark := kind.mark(withExpectationsRead(s), in)
	if !found {
		mark.Note = strings.TrimSpace(mark.Note + "\nthe reply has no member " + s.From)
	}
	return mark
}

// endsInMidThought is true where the last number of a reply is only the one at which it was cut off.
func endsInMidThought(s evidence.Scoring, in subject) bool {
	if s.Extract == nil || s.Extract.Kind != evidence.ExtractLastNumber || s.State || !in.cutOff() {
		return false
	}
	return readReply(in.Text, lastNumber(in.Text), 0, true).verdict != right
}

// MarkText scores a text by a kind that reads one. For any other kind, the mark is missing.
func MarkText(s evidence.Scoring, text string) evidence.Mark {
	if kinds[s.Kind].Source != FromText {
		return evidence.Mark{}
	}
	s.State, s.From = false, ""
	return markOne(s, subject{Response: Response{Text: text}})
}

// PassesEcho reports whether a reply that only repeats the prompt would be right. It cannot tell for a
// Go function or a judge.
func PassesEcho(s evidence.Scoring, prompt string) bool {
	return s.From == "" && MarkText(s, prompt).Outcome == evidence.Correct
}

// Finding returns the first of the job's output checks that the response fails, or nil.
func (r Response) Finding(job evidence.Job) *evidence.Finding {
	// A custom scorer alone decides what its reply is worth.
	checked := job.Score.Kind == evidence.ScoreOutput || job.Checks != nil && job.Score.Kind != evidence.ScoreCustom
	if !checked {
		return nil
	}
	if job.Episode != nil {
		r.Text += "\n" + r.State
	}
	if job.Score.Kind == "" { // it has checks for a preference
		switch {
		case r.cutOff():
			return finding("cut_off", r.Text, len(r.Text))
		case isEmpty(r.Text): // it is shown, and loses
			return nil
		}
	}
	return checkOutput(r.Text, r.Finish, cmp.Or(job.Checks, &evidence.OutputChecks{}).Names)
}
