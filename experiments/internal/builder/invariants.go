package builder

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/workspace"
)

func (p *planner) invariants() []harness.Invariant {
	all := []harness.Invariant{
		p.ofCases("every case has the fields that the templates use", p.checkFields),
		p.ofCases("no two cases share an id", checkIDs),
		p.ofCases("no template gives an expected answer away", p.checkLeaks),
		harness.WholePlan("no two conditions send the same requests", checkDistinct),
		harness.WholePlan("each condition takes each place in the order equally often", checkBalance),
	}
	mayJudge := func(s scorer) bool { return s.traits.Source == score.FromJudge || s.isChecks() }
	if slices.ContainsFunc(p.scorers, mayJudge) {
		const blind = "a judge gets the same request under every condition, but for the reply"
		all = append(all, harness.WholePlan(blind, checkBlind))
	}
	return all
}

// ofCases makes an invariant that reads the cases for itself, since a block does not know its file and line.
func (p *planner) ofCases(name string, check func(iter.Seq[input.Case], *findings)) harness.Invariant {
	return harness.WholePlan(name, func(harness.Design, iter.Seq[harness.Block]) error {
		found := findings{cases: p.cases}
		var unread error
		check(func(yield func(input.Case) bool) {
			for c, err := range p.cases.all {
				unread = err
				if err != nil || !yield(c) {
					return
				}
			}
		}, &found)
		return cmp.Or(unread, found.err())
	})
}

// shownFailures keeps a long list of mistakes from burying the first.
const shownFailures = 5

// findings gathers what an invariant found. Each text is given once, for the first case that raised it.
type findings struct {
	cases              caseSource
	failures, warnings []finding
}

type finding struct {
	text        string
	first, last input.Case
	moreCases   int
}

func (f *findings) fail(c input.Case, format string, args ...any) {
	f.failures = noted(f.failures, c, fmt.Sprintf(format, args...))
	f.failures = f.failures[:min(len(f.failures), shownFailures)]
}

func (f *findings) warn(c input.Case, format string, args ...any) {
	f.warnings = noted(f.warnings, c, fmt.Sprintf(format, args...))
}

func noted(all []finding, c input.Case, text string) []finding {
	i := slices.IndexFunc(all, func(f finding) bool { return f.text == text })
	if i < 0 {
		return append(all, finding{text: text, first: c, last: c})
	}
	if all[i].last.ID != c.ID {
		all[i].last = c
		all[i].moreCases++
	}
	return all
}

func (f *findings) err() error {
	switch {
	case len(f.failures) > 0:
		return errors.New(f.join(f.failures, "\n  "))
	case len(f.warnings) > 0:
		return harness.Warning(f.join(f.warnings, ". Also, "))
	}
	return nil
}

func (f *findings) join(all []finding, separator string) string {
	lines := make([]string, len(all))
	for i, each := range all {
		lines[i] = f.cases.title(each.first) + ": " + each.text
		if each.moreCases > 0 {
			lines[i] += " (and " + text.Count(each.moreCases, "more case") + ")"
		}
	}
	return strings.Join(lines, separator)
}

func checkIDs(cases iter.Seq[input.Case], found *findings) {
	// Memory need not hold every id.
	type fingerprint [12]byte
	lineOf := map[fingerprint]int32{}
	for c := range cases {
		sum := sha256.Sum256([]byte(c.ID))
		if first, seen := lineOf[fingerprint(sum[:])]; seen {
			found.fail(c, "its id is also that of %s; give each case its own", found.cases.place(int(first)))
		} else {
			lineOf[fingerprint(sum[:])] = int32(c.Line)
		}
	}
}

// checkDistinct compares requests and not templates, so that a setting which only repeats the
// protocol's, or a field which is always empty, makes no difference.
func checkDistinct(design harness.Design, blocks iter.Seq[harness.Block]) error {
	type pair struct{ a, b string }
	var alike []pair
	for i, a := range design.Conditions {
		for _, b := range design.Conditions[i+1:] {
			alike = append(alike, pair{a, b})
		}
	}
	for block := range blocks {
		jobs := map[string]harness.Job{}
		for _, job := range block.Jobs {
			jobs[job.Condition] = job
		}
		alike = slices.DeleteFunc(alike, func(p pair) bool {
			a, b := jobs[p.a], jobs[p.b]
			// A Go agent is told its condition, and may be another version of the code under each.
			isCode := a.Episode != nil && a.Episode.Agent != "" && a.Episode.Agent != workspace.Name
			return isCode || a.Recorded != nil || b.Recorded != nil || !sameRequest(design, a, b)
		})
		if len(alike) == 0 {
			break
		}
	}
	if len(alike) == 0 {
		return nil
	}
	return fmt.Errorf("conditions %s and %s are identical in every case; "+
		"give one its own template, parameters or role, or use repeats to ask twice", alike[0].a, alike[0].b)
}

// sameRequest sets aside the outputs of other jobs that the two show.
func sameRequest(design harness.Design, a, b harness.Job) bool {
	setup := evidence.Setup{Design: design}
	a.Messages, b.Messages = evidence.WithoutLoads(a.Messages), evidence.WithoutLoads(b.Messages)
	return reflect.DeepEqual(setup.Request(a, nil), setup.Request(b, nil)) &&
		bytes.Equal(a.Schema, b.Schema) &&
		reflect.DeepEqual(a.Episode, b.Episode)
}

func checkBalance(design harness.Design, blocks iter.Seq[harness.Block]) error {
	n := len(design.Conditions)
	counts := map[string][]int{}
	for _, condition := range design.Conditions {
		counts[condition] = make([]int, n)
	}
	for block := range blocks {
		for place, job := range block.Jobs {
			if places := counts[job.Condition]; place < len(places) {
				places[place]++
			}
		}
	}
	for _, condition := range design.Conditions {
		if places := counts[condition]; slices.Max(places)-slices.Min(places) > 1 {
			return fmt.Errorf("condition %s takes the places %v times, want no more than 1 apart", condition, places)
		}
	}
	return nil
}

// checkBlind holds that nothing in a judge's request can tell which condition wrote the reply.
func checkBlind(design harness.Design, blocks iter.Seq[harness.Block]) error {
	for block := range blocks {
		previous := map[string]harness.Job{}
		for _, job := range block.Jobs {
			for name := range job.Scores {
				other := previous[name]
				if (other.Judges != "" || other.JudgesPair()) && !sameRequest(design, other, job) {
					return fmt.Errorf("block %s: the judge of %s gets one request for %s and another for %s; "+
						"show it the same under every condition",
						block.ID, name, cmp.Or(other.Judges, other.Name), cmp.Or(job.Judges, job.Name))
				}
				previous[name] = job
			}
		}
	}
	return nil
}
