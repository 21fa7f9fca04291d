package prompts

import (
	"bytes"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

func (s *study) invariants() []harness.Invariant {
	// Blocks know no fields or lines, so three invariants share one more reading of the cases.
	reviewing := func(name string, part func(review) findings) harness.Invariant {
		return harness.WholePlan(name, func(harness.Design, iter.Seq[harness.Block]) error {
			r, err := s.reviews.get(s)
			if err != nil {
				return err
			}
			return part(r).err()
		})
	}
	all := []harness.Invariant{
		reviewing("every case has the fields that the templates use", func(r review) findings { return r.fields }),
		reviewing("no two cases share an id", func(r review) findings { return r.ids }),
		reviewing("no template gives an expected answer away", func(r review) findings { return r.leaks }),
		harness.WholePlan("no two conditions send the same requests", checkDistinct),
		harness.WholePlan("each condition takes each place in the order equally often", checkBalance),
	}
	if slices.ContainsFunc(s.scorers, func(s scorer) bool { return s.Kind == evidence.ScoreJudge }) {
		all = append(all, harness.WholePlan("a judge gets the same request under every condition, but for the reply", checkBlind))
	}
	return all
}

// checkDistinct compares requests and not templates, so that a setting which only repeats the
// protocol's, or a field which is always empty, makes no difference.
func checkDistinct(design harness.Design, blocks iter.Seq[harness.Block]) error {
	var alike [][2]string
	for i, a := range design.Conditions {
		for _, b := range design.Conditions[i+1:] {
			alike = append(alike, [2]string{a, b})
		}
	}
	setup := evidence.Setup{Design: design}
	for block := range blocks {
		jobs := map[string]harness.Job{}
		for _, job := range block.Jobs {
			jobs[job.Condition] = job
		}
		alike = slices.DeleteFunc(alike, func(pair [2]string) bool { return !sameRequest(setup, jobs[pair[0]], jobs[pair[1]]) })
		if len(alike) == 0 {
			return nil
		}
	}
	var found findings
	for _, pair := range alike {
		found.add("conditions %s and %s are identical in every case; give one its own template, parameters or role, or use repeats to ask twice", pair[0], pair[1])
	}
	return found.err()
}

// sameRequest sets aside the outputs of other jobs that the two show.
func sameRequest(setup evidence.Setup, a, b harness.Job) bool {
	return reflect.DeepEqual(setup.Request(a, nil), setup.Request(b, nil)) && bytes.Equal(a.Schema, b.Schema) && reflect.DeepEqual(a.Episode, b.Episode)
}

func checkBalance(design harness.Design, blocks iter.Seq[harness.Block]) error {
	type seat struct {
		condition string
		place     int
	}
	counts, total := map[seat]int{}, 0
	for block := range blocks {
		total++
		for place, job := range block.Jobs {
			counts[seat{job.Condition, place}]++
		}
	}
	n := len(design.Conditions)
	for _, condition := range design.Conditions {
		for place := range n {
			if got := counts[seat{condition, place}]; got < total/n || got > (total+n-1)/n {
				return fmt.Errorf("condition %s is in place %d in %d of %d blocks, want %d to %d", condition, place+1, got, total, total/n, (total+n-1)/n)
			}
		}
	}
	return nil
}
