package analysis

import (
	"fmt"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
)

// An Assessment is a [Result], and whether its run counts as a success. The exit status of the commands and the live
// suite both go by it.
type Assessment struct {
	*Result
	// Failure says why the run is no success even if it reached its end. Wrong answers are no reason.
	Failure string
	// LostRatings is a warning with its remedy, or empty if every reply of a judge has a rating.
	LostRatings string
}

// Assess is [Of] for a run that a script waits for.
func Assess(run *audit.Run) (Assessment, error) {
	judged := ratings{replies: map[string]int{}, lost: map[string]int{}}
	result, err := Of(run, judged.add)
	if err != nil {
		return Assessment{}, err
	}
	a := Assessment{Result: result, Failure: Shortfall(run)}
	replies, lost, mostLost := judged.totals()
	switch {
	case result.Worthless():
		a.Failure = result.Conclusion
	case a.Failure == "" && mostLost:
		a.Failure = "the run does not count as a success: most of the judge's ratings are missing"
	}
	if lost > 0 {
		a.LostRatings = fmt.Sprintf("the judge refused or gave no rating in %d of its %d replies, so those scores are "+
			"missing. Change the judge's model or what it is asked: "+
			"a new run that reuses this one pays only for the judge", lost, replies)
	}
	return a, nil
}

// ratings counts the judges' replies, by score. One without a rating is a response, so min_complete does not miss it.
type ratings struct{ replies, lost map[string]int }

func (r ratings) add(run evidence.BlockRun) error {
	for i, ran := range run.Jobs {
		marks := ran.Marks()
		if ran.Response() == nil || len(marks) == 0 || marks[0].Job == run.Block.Jobs[i].Name {
			continue
		}
		r.replies[marks[0].Score]++
		if marks[0].Value == nil {
			r.lost[marks[0].Score]++
		}
	}
	return nil
}

// totals does not let one judge that works make up for another that does not.
func (r ratings) totals() (replies, lost int, mostLost bool) {
	for score, n := range r.replies {
		replies, lost = replies+n, lost+r.lost[score]
		mostLost = mostLost || 2*r.lost[score] > n
	}
	return replies, lost, mostLost
}
