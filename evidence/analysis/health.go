package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// health watches every attempted job, also in incomplete blocks, for signs that the endpoint and
// not the condition made the results.
type health struct {
	// failures are by condition, and cutOff by condition or else role.
	failures, cutOff map[string]int
	prompts          map[promptKind]promptSizes
	// judgesCutOff is true if a cut-off reply had no checks to keep it from its judge.
	judgesCutOff bool
	// stepsCutOff counts the cut-off replies that were in an episode.
	stepsCutOff int
	hasEpisodes bool
}

// A promptKind keeps requests with other tools apart, since servers differ in what they count for them.
type promptKind struct {
	role      string
	toolBytes int
}

func newHealth() *health {
	return &health{failures: map[string]int{}, cutOff: map[string]int{}, prompts: map[promptKind]promptSizes{}}
}

func (h *health) add(run evidence.BlockRun) {
	for i, job := range run.Block.Jobs {
		response := run.Jobs[i].Response()
		if begun(run.Jobs[i]) && job.Condition != "" && (response == nil || response.Finding != nil) {
			h.failures[job.Condition]++
		}
		if job.Episode != nil {
			h.addEpisode(run, i)
			continue
		}
		if response == nil {
			continue
		}
		if response.Finish == evidence.FinishLength {
			h.cutOff[cmp.Or(job.Condition, job.Role)]++
			h.judgesCutOff = h.judgesCutOff || response.Finding == nil && slices.ContainsFunc(run.Block.Jobs, func(j evidence.Job) bool { return j.Judges == job.Name })
		}
		h.addPrompt(promptKind{role: job.Role}, promptBytes(job, run), response.Usage)
	}
}

func (h *health) addEpisode(run evidence.BlockRun, i int) {
	job, sizes := run.Block.Jobs[i], stepBytes(run, i)
	h.hasEpisodes = true
	for _, try := range run.Jobs[i].Attempts {
		// A higher max_tokens would not help a reply that filled the context.
		if responded(try) && try.Result.Finish == evidence.FinishLength && !try.Result.Overflow {
			h.cutOff[cmp.Or(try.Role, job.Condition, job.Role)]++
			h.stepsCutOff++
		}
		if size, known := sizes[try]; known {
			h.addPrompt(promptKind{cmp.Or(try.Role, job.Role), size.tools}, size.messages, try.Result.Usage)
		}
	}
}

func (h *health) addPrompt(kind promptKind, bytes int, usage evidence.Usage) {
	// Gateways that do not count report 0.
	if usage.Input == nil || *usage.Input <= 0 {
		return
	}
	if h.prompts[kind] == nil {
		h.prompts[kind] = promptSizes{}
	}
	h.prompts[kind].add(bytes, *usage.Input)
}

func promptBytes(job evidence.Job, run evidence.BlockRun) int {
	size := 0
	for _, message := range job.Messages {
		size += len(message.Content)
		for _, part := range message.Parts {
			size += len(part.Text)
			shown := slices.IndexFunc(run.Block.Jobs, func(other evidence.Job) bool { return other.Name == part.Output })
			switch {
			case shown < 0:
			case part.Transcript:
				for _, turn := range run.Transcript(shown)[len(run.Block.Jobs[shown].Messages):] {
					if turn.Aside == "" && turn.Role != "system" {
						size += messageBytes(turn.Message)
					}
				}
			case part.State:
				size += len(run.Jobs[shown].Done.State)
			case run.Jobs[shown].Response() != nil:
				size += len(run.Jobs[shown].Response().Text)
			}
		}
	}
	return size
}

func (h *health) warnings(conditions []string) []Warning {
	list := h.unevenFailures(conditions)
	signs := map[string]string{}
	for kind, sizes := range h.prompts {
		signs[kind.role] = max(signs[kind.role], sizes.truncation()) // any one, and always the same
	}
	for _, role := range slices.Sorted(maps.Keys(signs)) {
		if signs[role] != "" {
			list = append(list, warn("prompt_truncated", "The %s's input tokens do not grow with the prompt: %s. The server may be cutting prompts short; check its context size.", role, signs[role]))
		}
	}
	var cut []string
	total := 0
	for _, name := range slices.Sorted(maps.Keys(h.cutOff)) {
		cut, total = append(cut, fmt.Sprintf("%d under %s", h.cutOff[name], name)), total+h.cutOff[name]
	}
	if total > 0 {
		effect := "A cut-off reply is scored as it stands, and is never sent to a judge"
		if h.stepsCutOff > 0 {
			effect = "An episode goes on with a cut-off reply as it stands, and a call that is cut short ends it as malformed_call"
		} else if h.judgesCutOff {
			effect = "A cut-off reply is scored as it stands, and so is judged unfinished"
		}
		list = append(list, warn("cut_off", "The token limit cut off %s (%s). %s; consider a higher max_tokens.", text.Count(total, "response"), listed(cut), effect))
	}
	return list
}

func (h *health) unevenFailures(conditions []string) []Warning {
	worst, total := concentrated(h.failures, conditions)
	if worst == "" {
		return nil
	}
	lost := "Failures"
	if h.hasEpisodes {
		lost = "Episodes that were lost to the comparison"
	}
	return []Warning{warn("uneven_failures", "%s are concentrated in one condition: %s has %d of %d. The blocks that remain may flatter it.", lost, worst, h.failures[worst], total)}
}

// concentrated names the condition, if any, that has all of a count of two or more, or more of it than
// chance explains.
func concentrated(counts map[string]int, conditions []string) (worst string, total int) {
	for _, condition := range conditions {
		total += counts[condition]
		if counts[condition] > counts[worst] {
			worst = condition
		}
	}
	most, ways := counts[worst], float64(len(conditions))
	if most < 2 || ways < 2 {
		return "", total
	}
	if chance := ways * (distuv.Binomial{N: float64(total), P: 1 / ways}).Survival(float64(most-1)); most < total && chance > 0.05 {
		return "", total
	}
	return worst, total
}

// promptSizes groups prompts into bands of size, four to each doubling.
type promptSizes map[int]*sizeBand

type sizeBand struct {
	prompts, bytes, tokens  float64
	leastBytes, mostBytes   int
	leastTokens, mostTokens int64
}

func (p promptSizes) add(bytes int, tokens int64) {
	key := int(4 * math.Log2(float64(bytes+1)))
	band := p[key]
	if band == nil {
		band = &sizeBand{leastBytes: bytes, leastTokens: tokens}
		p[key] = band
	}
	band.prompts, band.bytes, band.tokens = band.prompts+1, band.bytes+float64(bytes), band.tokens+float64(tokens)
	band.leastBytes, band.mostBytes = min(band.leastBytes, bytes), max(band.mostBytes, bytes)
	band.leastTokens, band.mostTokens = min(band.leastTokens, tokens), max(band.mostTokens, tokens)
}

// truncation describes the evidence that the longest prompts were cut, if there is any. It looks at
// tokens per added byte, so that a gateway's own fixed preamble raises no alarm.
func (p promptSizes) truncation() string {
	const (
		// Tokenizers give prose about one token in 4 bytes.
		leastTokensPerByte = 1.0 / 14
		leastAddedBytes    = 1000
	)
	keys := slices.Sorted(maps.Keys(p))
	long := p[keys[len(keys)-1]]
	longBytes, longTokens := long.bytes/long.prompts, long.tokens/long.prompts
	capped := long.prompts > 1 && long.leastTokens == long.mostTokens && (long.mostBytes-long.leastBytes >= 8 || long.mostTokens%256 == 0)
	for _, key := range keys {
		bytes, tokens := p[key].bytes/p[key].prompts, p[key].tokens/p[key].prompts
		if longBytes < 1.5*bytes || longBytes-bytes < leastAddedBytes {
			break
		}
		added := (longTokens - tokens) / (longBytes - bytes)
		if added < leastTokensPerByte || (capped && bytes >= leastAddedBytes && added < 0.85*tokens/bytes) {
			return fmt.Sprintf("prompts of about %.0f bytes report %.0f, and those of about %.0f bytes only %.0f", bytes, tokens, longBytes, longTokens)
		}
	}
	if longBytes >= leastAddedBytes && longTokens/longBytes < leastTokensPerByte {
		return fmt.Sprintf("prompts of about %.0f bytes report only %.0f", longBytes, longTokens)
	}
	// A design with one length has nothing shorter to compare with. Context sizes are multiples of
	// 1024, of which some servers keep a token back.
	if long.leastTokens == long.mostTokens && long.leastBytes < long.mostBytes && (long.mostTokens+1)%1024 <= 1 {
		return fmt.Sprintf("prompts of %d to %d bytes all report exactly %d", long.leastBytes, long.mostBytes, long.mostTokens)
	}
	return ""
}
