package labels

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/rules"
)

// A judgedReply is a job's work, as the judge of one score is shown it.
type judgedReply struct {
	id, text string
	// job is its place in the block.
	job   int
	judge evidence.Job
}

func judgedReplies(t *marks.Table, run evidence.BlockRun) (replies []judgedReply) {
	for i, job := range run.Block.Jobs {
		if job.Condition == "" || run.Jobs[i].Response() == nil {
			continue
		}
		giver, scoring := t.Design.ScoringJob(run.Block, i, t.Name)
		if rules.JudgeDecides(scoring, run.Jobs[i].Response().Text) {
			judge := run.Block.Jobs[giver]
			shown := workShown(run, i, judge)
			replies = append(replies, judgedReply{replyID(t, run.Block.ID, job.Name, shown), shown, i, judge})
		}
	}
	return replies
}

func workShown(run evidence.BlockRun, i int, judge evidence.Job) string {
	job, ran := run.Block.Jobs[i], run.Jobs[i]
	var shown []string
	for _, message := range judge.Messages {
		for _, part := range message.Parts {
			switch {
			case part.Output != job.Name:
			case part.Transcript:
				shown = append(shown, dialogue(run.Transcript(i)[len(job.Messages):]))
			case part.State && job.Episode != nil:
				shown = append(shown, "[final state]\n"+ran.Done.State+"\n[end of state]")
			case part.From != "":
				member, _ := evidence.Member(ran.Response().Extra, part.From)
				shown = append(shown, "["+part.From+"]\n"+member)
			default:
				shown = append(shown, ran.Response().Text)
			}
		}
	}
	return strings.Join(shown, "\n\n")
}

// dialogue sets out for a person what a judge is shown as JSON.
func dialogue(turns []evidence.Turn) string {
	var shown []string
	for _, turn := range turns {
		if turn.Aside != "" || turn.Role == "system" {
			continue
		}
		said := turn.Content
		for _, call := range turn.ToolCalls {
			said += "\ncalls " + call.Name + " " + call.Arguments
		}
		shown = append(shown, "["+turn.Role+"] "+strings.TrimPrefix(said, "\n"))
	}
	return strings.Join(shown, "\n\n")
}

// The shipped judges' requests have these words, which users' frozen designs keep from changing.
const usualQuestion = "The question about the output: "

var forModelsOnly = regexp.MustCompile(`(?m:^<<<(?:BEGIN|END) [A-Z]+ [0-9a-f]{24}>>>\n)|` +
	`(?:Now rate X and Y on every dimension\. )?Reply with the JSON object only\.$`)

// questionOf returns what a judge is shown of the case, and what it is asked. A shipped judge's instructions are
// about the form of its reply, so a person gets only its question or its rubric.
func questionOf(t *marks.Table, judge evidence.Job) (material, asks string) {
	instructions, material, closing := splitRequest(judge)
	question, usual := strings.CutPrefix(closing, usualQuestion)
	if usual || t.Pair != nil {
		instructions = strings.Join(marks.Map(dimensionsOf(t), withAnchors), "\n")
	}
	return material, paragraphs(fmt.Sprintf("Rate from %g to %g.", t.Scale.Low, t.Scale.High), instructions, question)
}

func withAnchors(d evidence.Dimension) string {
	return strings.Join(append([]string{d.ID + ": " + strings.TrimSpace(d.Asks)}, d.Anchors...), "\n    ")
}

// splitRequest splits a judge's request, without the outputs in it, into its system messages, the rest up to
// the last output, and what follows that.
func splitRequest(judge evidence.Job) (instructions, material, closing string) {
	for _, message := range judge.Messages {
		if message.Role == "system" && len(message.Parts) == 0 {
			instructions = paragraphs(instructions, message.Content)
			continue
		}
		for i, a := range message.Attachments {
			const where = "\n\nAttached file %d (%s) is %s/%s in the run's folder."
			closing += fmt.Sprintf(where, i+1, a.MediaType, evidence.AttachmentsDir, a.SHA256)
		}
		closing += "\n\n" + message.Content
		for i, part := range message.Parts {
			if part.Output != "" {
				material, closing = material+closing, ""
			} else if !isCaption(message.Parts, i) {
				closing += part.Text
			}
		}
	}
	forPeople := func(words string) string { return strings.TrimSpace(forModelsOnly.ReplaceAllString(words, "")) }
	return instructions, forPeople(material), forPeople(closing)
}

// isCaption recognises text that only introduces one of the things that are shown of an episode.
func isCaption(parts []evidence.Part, i int) bool {
	if i == 0 || i == len(parts)-1 {
		return false
	}
	next := parts[i+1]
	return next.State || next.Transcript || next.Output != "" && next.Output == parts[i-1].Output
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(s string) bool { return s == "" }), "\n\n")
}
