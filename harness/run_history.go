package harness

import (
	"time"

	"github.com/labspec/labspec/evidence"
)

// A history is what earlier segments did. For a new run it is empty.
type history struct {
	// handled counts, by block, the jobs that were attempted or skipped: always the first ones.
	handled map[int]int
	// outputs holds, by block and job, the texts that later jobs may read.
	outputs  map[int]map[string]string
	jobs     int
	attempts int
	tokens   int64
	last     time.Time
	// inFlight says that an attempt has no result, so nobody knows when it ended.
	inFlight bool
}

func readHistory(folder *evidence.Folder) (history, error) {
	h := history{handled: map[int]int{}, outputs: map[int]map[string]string{}}
	segments, err := folder.Segments()
	if err != nil {
		return h, err
	}
	waiting := map[int]*evidence.Attempt{}
	for _, segment := range segments {
		for entry, err := range folder.Entries(segment) {
			if err != nil {
				return h, err
			}
			if !entry.Torn {
				h.last = entry.At
			}
			switch {
			case entry.Attempt != nil:
				h.attempts++
				h.inFlight = true
				waiting[entry.Attempt.N] = entry.Attempt
				if entry.Attempt.Retry == 0 {
					h.handled[entry.Attempt.Block]++
					h.jobs++
				}
			case entry.Skip != nil:
				h.handled[entry.Skip.Block]++
				h.jobs++
			case entry.Result != nil && waiting[entry.Result.N] != nil:
				h.add(*waiting[entry.Result.N], entry.Result)
				delete(waiting, entry.Result.N)
			}
		}
	}
	return h, nil
}

func (h *history) add(attempt evidence.Attempt, result *evidence.Result) {
	h.inFlight = false
	h.tokens += totalTokens(result.Usage)
	if result.Outcome == evidence.PassedChecks {
		if h.outputs[attempt.Block] == nil {
			h.outputs[attempt.Block] = map[string]string{}
		}
		h.outputs[attempt.Block][attempt.Job] = result.Text
	}
}

func tokens(count *int64) int64 {
	if count == nil {
		return 0
	}
	return *count
}

// totalTokens never counts less than input plus output, whatever total a server reports.
func totalTokens(u evidence.Usage) int64 {
	return max(tokens(u.Total), tokens(u.Input)+tokens(u.Output))
}
