// Package recording shows the calls that spec.Client recorded for a test, as a reviewer reads them.
//
// A recording is a run's folder. [Calls] reads its requests and replies, [Transcript] writes them as text that changes
// only where they do, and [CheckTranscript] finds a stored transcript that was edited.
package recording

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// TranscriptFile is the file of a recording that holds its [Transcript].
const TranscriptFile = "transcript.txt"

// A Call is a request that got a response.
type Call struct {
	// Hash is the request's.
	Hash string
	// shown has the request's paragraphs, and then the reply's.
	shown []string
}

// Calls returns a recording's calls, in an order that does not depend on their timing.
func Calls(folder *evidence.Folder) (calls []Call, _ error) {
	for run, err := range folder.BlockRuns() {
		if err != nil {
			return nil, err
		}
		turns, tools := run.Transcript(0), map[int][]evidence.Tool{}
		var request evidence.Request
		byStep := map[int]evidence.Request{} // a retry does not store its request again
		for _, attempt := range run.Jobs[0].Attempts {
			if given := attempt.Given; given != nil {
				tools[attempt.N] = slices.Concat(given.Tools, tools[given.ToolsOf])
				request = evidence.Request{Params: given.Params, Schema: given.Schema, Tools: tools[attempt.N]}
				request.Rest = given.Rest
				if given.Target != nil {
					request.Model = given.Target.Model
				}
				for _, use := range given.Use {
					for _, turn := range turns[use[0]:use[1]] {
						request.Messages = append(request.Messages, turn.Message)
					}
				}
				byStep[attempt.Step] = request
			}
			if attempt.Class() == evidence.ClassResponse {
				shown := append(paragraphs(byStep[attempt.Step]), replyParagraph(attempt))
				calls = append(calls, Call{attempt.RequestHash, shown})
			}
		}
	}
	slices.SortStableFunc(calls, func(a, b Call) int {
		return slices.Compare(a.shown[:len(a.shown)-1], b.shown[:len(b.shown)-1])
	})
	return calls, nil
}

// Transcript writes calls for a reviewer. It has no times or costs, and says once what calls begin with, so that it
// changes only where they do. Recordings store it, and so its form cannot change.
func Transcript(calls []Call) string {
	var out strings.Builder
	out.WriteString("The calls of this recording, sorted by request. labspec writes this file from the journal.\n")
	var before []string
	for _, call := range calls {
		last, same := len(call.shown)-1, 0
		for same < min(last-1, len(before)) && call.shown[same] == before[same] {
			same++
		}
		out.WriteString("\n--- request\n")
		if same > 1 {
			out.WriteString("(it begins as above, with that model and " + text.Count(same-1, "message") + ")\n")
		} else {
			same = 0
		}
		out.WriteString(strings.Join(call.shown[same:last], "") + "--- reply\n" + call.shown[last])
		before = call.shown
	}
	return out.String()
}

// CheckTranscript fails if a recording has a transcript which is not that of its calls.
func CheckTranscript(folder *evidence.Folder, calls []Call) error {
	stored, err := fs.ReadFile(folder, TranscriptFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && string(bytes.ReplaceAll(stored, []byte("\r\n"), []byte("\n"))) != Transcript(calls) {
		return fmt.Errorf("%s is not what the journal holds, and editing it changes no reply", TranscriptFile)
	}
	return err
}

// Describe writes a request as a transcript does.
func Describe(request evidence.Request) string { return strings.Join(paragraphs(request), "") }

// paragraphs returns one for the model with its settings and tools, and one for each message.
func paragraphs(r evidence.Request) []string {
	settings := "model: " + text.Line(r.Model) + "\n"
	if r.Named != "" {
		settings += "model in the code: " + text.Line(r.Named) + "\n"
	}
	if r.Temperature != nil && !r.Temperature.Omit {
		settings += fmt.Sprintln("temperature:", r.Temperature)
	}
	if r.MaxTokens > 0 {
		settings += fmt.Sprintln("max_tokens:", r.MaxTokens)
	}
	settings += jsonSection("parameters", r.ExtraBody) + jsonSection("schema", r.Schema)
	if r.Rest != "" {
		settings += "also shown: " + text.Line(r.Rest) + "\n"
	}
	for _, tool := range r.Tools {
		settings += section("tool "+tool.Name, tool.Description)
		settings += jsonSection("arguments of "+tool.Name, tool.Parameters)
	}
	all := []string{settings}
	for _, m := range r.Messages {
		all = append(all, messageParagraph(m))
	}
	return all
}

func replyParagraph(attempt *evidence.AttemptRun) string {
	if attempt.Purpose == evidence.PurposeEmbedding {
		return "(vectors)\n"
	}
	paragraph := messageParagraph(attempt.Result.Message())
	if attempt.Result.Finish == evidence.FinishLength {
		paragraph += "(cut off at the output limit)\n"
	}
	return paragraph
}

func messageParagraph(m evidence.Message) (paragraph string) {
	label := m.Role
	if m.ToolCallID != "" {
		label += " (" + m.ToolCallID + ")"
	}
	if m.IsError {
		label += ", an error"
	}
	if m.Content != "" || len(m.ToolCalls) == 0 {
		paragraph = section(label, m.Content)
	}
	for _, a := range m.Attachments {
		paragraph += section(label+" attaches", fmt.Sprintf("%s %.12s", a.MediaType, a.SHA256))
	}
	for _, call := range m.ToolCalls {
		paragraph += section(label+" calls "+call.Name+" ("+call.ID+")", call.Arguments)
	}
	return paragraph
}

func jsonSection(label string, value []byte) string {
	if value == nil {
		return ""
	}
	form := jsontext.Value(value).Clone()
	_ = form.Canonicalize(jsontext.WithIndent("  ")) // it has been hashed, so it is valid
	return section(label, string(form))
}

// section indents a text, so that it cannot pose as a label.
func section(label, content string) string {
	var out strings.Builder
	out.WriteString(text.Line(label) + ":\n")
	for line := range strings.SplitSeq(text.Lines(content), "\n") {
		if line != "" {
			out.WriteString("    " + line)
		}
		out.WriteString("\n")
	}
	return out.String()
}
