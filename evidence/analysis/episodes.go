package analysis

import (
	"fmt"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// Episodes says how one condition's episodes went, whether or not their blocks are complete.
type Episodes struct {
	Condition string `json:"condition"`
	// Endings counts every planned episode by its [Job.Ending].
	Endings map[string]int `json:"endings"`
	// Scored counts those whose ending is scored. The means are over these.
	Scored int `json:"scored"`
	// Calls counts requests as [Job.Calls] does.
	Calls *float64 `json:"mean_calls"`
	// The means of tokens leave out an episode with a response that reported none.
	InputTokens  *float64 `json:"mean_input_tokens"`
	OutputTokens *float64 `json:"mean_output_tokens"`
}

// episodeTallies are by condition.
type episodeTallies map[string]*episodeTally

type episodeTally struct {
	endings                map[string]int
	calls, inputs, outputs []float64
}

func (e episodeTallies) add(run evidence.BlockRun) {
	for i, job := range run.Block.Jobs {
		if job.Episode == nil || job.Condition == "" {
			continue
		}
		if e[job.Condition] == nil {
			e[job.Condition] = &episodeTally{endings: map[string]int{}}
		}
		tally, ran := e[job.Condition], run.Jobs[i]
		if tally.endings[endingOf(ran)]++; ran.Response() == nil {
			continue
		}
		tally.calls = append(tally.calls, float64(len(ran.Attempts)))
		if input, output, known := tokensOf(ran); known {
			tally.inputs, tally.outputs = append(tally.inputs, input), append(tally.outputs, output)
		}
	}
}

func tokensOf(ran evidence.JobRun) (input, output float64, known bool) {
	for _, try := range ran.Attempts {
		if !responded(try) {
			continue
		}
		usage := try.Result.Usage
		if usage.Input == nil || usage.Output == nil {
			return 0, 0, false
		}
		input, output = input+float64(*usage.Input), output+float64(*usage.Output)
	}
	return input, output, true
}

func responded(try *evidence.AttemptRun) bool {
	return try.Result != nil && try.Result.Class == evidence.ClassResponse
}

func (e episodeTallies) summary(conditions []string) (list []Episodes) {
	for _, condition := range conditions {
		if tally := e[condition]; tally != nil {
			list = append(list, Episodes{
				Condition: condition, Endings: tally.endings, Scored: len(tally.calls),
				Calls: defined(mean(tally.calls)), InputTokens: defined(mean(tally.inputs)), OutputTokens: defined(mean(tally.outputs)),
			})
		}
	}
	return list
}

// explainEpisode sets the cause and the message for an episode that was begun and has no scored ending.
func (g *Gap) explainEpisode(job evidence.Job, ran evidence.JobRun) {
	calls := text.Count(len(ran.Attempts), "call")
	if g.Cause = endingOf(ran); ran.Done != nil {
		g.Message = fmt.Sprintf("the episode of %s ended as %s after %s: %s", job.Name, g.Cause, calls, bothEnds(ran.Done.Error))
		return
	}
	g.Message = fmt.Sprintf("the episode of %s is unfinished: the run stopped after %s of it", job.Name, calls)
	if last := ran.Attempts[len(ran.Attempts)-1]; last.Result == nil {
		g.Message += ", with the last in flight"
	} else if !responded(last) {
		g.Message += ", and the last failed with " + failureInWords(last.Result.Reply)
	}
}

// A requestSize is in bytes.
type requestSize struct{ messages, tools int }

// stepBytes returns the size of each request of an episode that was answered. It leaves out those whose
// size is not that of the dialogue: a simulated user's, a summary, and any that a context policy may have shortened.
func stepBytes(run evidence.BlockRun, job int) map[*evidence.AttemptRun]requestSize {
	episode, transcript := run.Block.Jobs[job].Episode, run.Transcript(job)
	// before has the size of the transcript before each of its turns.
	before, turnOf := make([]int, len(transcript)+1), map[*evidence.AttemptRun]int{}
	for i, turn := range transcript {
		before[i+1], turnOf[turn.From] = before[i]+messageBytes(turn.Message), i
	}
	sizes, tools := map[*evidence.AttemptRun]requestSize{}, map[int]int{}
	planned := toolBytes(episode.Tools)
	var given *evidence.AttemptRun
	for _, try := range run.Jobs[job].Attempts {
		if try.Given != nil {
			given, tools[try.N] = try, toolBytes(try.Given.Tools)+tools[try.Given.ToolsOf]
		}
		if !responded(try) || try.Purpose != "" || try.Result.Overflow {
			continue
		}
		messages, offered := before[turnOf[try]], planned
		if given != nil {
			messages, offered = 0, tools[given.N]
			for _, span := range given.Given.Use {
				messages += before[span[1]] - before[span[0]]
			}
		}
		// A text has at least as many bytes as the code points that a policy counts.
		if episode.Context.Policy == "" || messages <= episode.Context.Chars {
			sizes[try] = requestSize{messages, offered}
		}
	}
	return sizes
}

func messageBytes(m evidence.Message) int {
	size := len(m.Content)
	for _, call := range m.ToolCalls {
		size += len(call.Arguments)
	}
	return size
}

func toolBytes(tools []evidence.Tool) (size int) {
	for _, tool := range tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	return size
}

// onlyLacksWrites is true if a score leaves out blocks, and for no other reason than that an episode
// made no write.
func (t *table) onlyLacksWrites() bool {
	blocks := map[string]bool{}
	for _, gap := range t.gaps {
		blocks[gap.Block] = true
	}
	return len(blocks) > 0 && len(blocks) == t.blocksLeftOut() && !slices.ContainsFunc(t.gaps, func(g Gap) bool { return g.Cause != NoWrite })
}
