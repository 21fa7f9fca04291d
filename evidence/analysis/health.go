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
	prompts          map[string]promptSizes
	// judgesCutOff is true if a cut-off reply had no checks to keep it from its judge.
	judgesCutOff bool
}

func newHealth() *health {
	return &health{failures: map[string]int{}, cutOff: map[string]int{}, prompts: map[string]promptSizes{}}
}

func (h *health) add(run evidence.BlockRun) {
	for i, job := range run.Block.Jobs {
		response := run.Jobs[i].Response()
		if len(run.Jobs[i].Attempts) > 0 && job.Condition != "" && (response == nil || response.Finding != nil) {
			h.failures[job.Condition]++
		}
		if response == nil {
			continue
		}
		if response.Finish == evidence.FinishLength {
			h.cutOff[cmp.Or(job.Condition, job.Role)]++
			h.judgesCutOff = h.judgesCutOff || response.Finding == nil && slices.ContainsFunc(run.Block.Jobs, func(j evidence.Job) bool { return j.Judges == job.Name })
		}
		// Gateways that do not count report 0.
		if input := response.Usage.Input; input != nil && *input > 0 {
			if h.prompts[job.Role] == nil {
				h.prompts[job.Role] = promptSizes{}
			}
			h.prompts[job.Role].add(promptBytes(job, run), *input)
		}
	}
}

func promptBytes(job evidence.Job, run evidence.BlockRun) int {
	size := 0
	for _, message := range job.Messages {
		size += len(message.Content)
		for _, part := range message.Parts {
			size += len(part.Text)
			shown := slices.IndexFunc(run.Block.Jobs, func(other evidence.Job) bool { return other.Name == part.Output })
			if shown >= 0 && run.Jobs[shown].Response() != nil {
				size += len(run.Jobs[shown].Response().Text)
			}
		}
	}
	return size
}

func (h *health) warnings(conditions []string) []Warning {
	list := h.unevenFailures(conditions)
	for _, role := range slices.Sorted(maps.Keys(h.prompts)) {
		if sign := h.prompts[role].truncation(); sign != "" {
			list = append(list, warn("prompt_truncated", "The %s's input tokens do not grow with the prompt: %s. The server may be cutting prompts short; check its context size.", role, sign))
		}
	}
	var cut []string
	total := 0
	for _, name := range slices.Sorted(maps.Keys(h.cutOff)) {
		cut, total = append(cut, fmt.Sprintf("%d under %s", h.cutOff[name], name)), total+h.cutOff[name]
	}
	if total > 0 {
		judging := "is never sent to a judge"
		if h.judgesCutOff {
			judging = "so is judged unfinished"
		}
		list = append(list, warn("cut_off", "The token limit cut off %s (%s). A cut-off reply is scored as it stands, and %s; consider a higher max_tokens.",
			text.Count(total, "response"), listed(cut), judging))
	}
	return list
}

func (h *health) unevenFailures(conditions []string) []Warning {
	worst, total := concentrated(h.failures, conditions)
	if worst == "" {
		return nil
	}
	return []Warning{warn("uneven_failures", "Failures are concentrated in one condition: %s has %d of %d. The blocks that remain may flatter it.", worst, h.failures[worst], total)}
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
