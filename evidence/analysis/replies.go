package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/rules"
	"github.com/labspec/labspec/evidence/text"
)

// examinedWrong is enough of a condition's wrong replies to see a pattern, and keeps the check cheap.
const examinedWrong = 200

// A replyReader looks at the text behind the marks of a score that is right or wrong: for the label
// that it gives, and for signs that the scorer and not the model made the result.
type replyReader struct {
	*table
	labelled *Confusion
	// examined counts wrong replies by condition, and misread those that an option would make right.
	examined map[string]int
	misread  map[remedy]sighting
	right    int
	echoes   sighting
}

type remedy struct{ condition, option string }

type sighting struct {
	count int
	// first is a block's id.
	first string
}

func (s sighting) and(block string) sighting { return sighting{s.count + 1, cmp.Or(s.first, block)} }

func readersOf(run *audit.Run, tables []*table) ([]*replyReader, error) {
	labels, err := labelsOf(run, tables)
	if err != nil {
		return nil, err
	}
	readers := make([]*replyReader, len(tables))
	for i, t := range tables {
		readers[i] = &replyReader{table: t, labelled: newConfusion(t.conditions, labels[i]), examined: map[string]int{}, misread: map[remedy]sighting{}}
	}
	return readers, nil
}

// add follows the table's add of the same block.
func (r *replyReader) add(run evidence.BlockRun) {
	if r.numeric {
		return
	}
	for i, job := range run.Block.Jobs {
		column, mark := r.column(job.Condition), r.adapter.mark(run, i)
		if column < 0 || mark.Value == nil {
			continue
		}
		s, reply := r.adapter.scoring(run.Block, i), run.Jobs[i].Response().Reply
		if s.State {
			reply.Text = run.Jobs[i].Done.State
		}
		if r.labelled != nil && r.rows[len(r.rows)-1].usable {
			r.labelled.count(column, s, reply, mark.Outcome)
		}
		if s.State || s.Kind == evidence.ScoreToolCalls {
			continue // the wording of a reply has no part in these
		}
		if isSuccess(mark.Outcome) {
			if r.right++; onlyEchoes(s, job.Messages[len(job.Messages)-1].Content, reply.Text) {
				r.echoes = r.echoes.and(run.Block.ID)
			}
		} else if r.examined[job.Condition] < examinedWrong {
			r.examined[job.Condition]++
			if found := (remedy{job.Condition, rules.Remedy(s, reply.Text)}); found.option != "" {
				r.misread[found] = r.misread[found].and(run.Block.ID)
			}
		}
	}
}

// onlyEchoes reports whether a right reply repeats the prompt, or most of it before breaking off, and
// has no right answer beside that.
func onlyEchoes(s evidence.Scoring, prompt, reply string) bool {
	prompt, reply = strings.TrimSpace(prompt), strings.TrimSpace(reply)
	if 2*len(reply) < len(prompt) || reply == strings.TrimSpace(s.Expected) {
		return false
	}
	if strings.HasPrefix(prompt, reply) {
		return rules.PassesEcho(s, reply)
	}
	before, after, repeats := strings.Cut(reply, prompt)
	return repeats && rules.PassesEcho(s, prompt) && !rules.PassesEcho(s, before+"\n"+after)
}

// confusion is nil unless the cases share their labels.
func (r *replyReader) confusion() *Confusion {
	if r.labelled == nil || len(r.cases.list) < 2*len(r.labelled.Labels) || r.blocksLeftOut() == len(r.rows) {
		return nil
	}
	return r.labelled
}

func (r *replyReader) warnings() (list []Warning) {
	under := ""
	if r.declared {
		under = " for " + r.id
	}
	if best, found := r.bestRemedy(); found {
		seen := r.misread[best]
		list = append(list, warn("answer_form", "Under %s, %d of the %d wrong replies that were examined%s hold the right answer in another form, such as in block %s. "+
			"They would be right with %s. To score the same replies again for nothing, change the score and run with --reuse.",
			best.condition, seen.count, r.examined[best.condition], under, seen.first, best.option))
	}
	if r.echoes.count > 0 {
		list = append(list, warn("echo", "An echo of the prompt, with no answer beside it, is %s of the %s scored right%s, such as in block %s. Ask for the answer in a set form, and score that with extract or exact.",
			text.Thousands(r.echoes.count), text.Count(r.right, "response"), under, r.echoes.first))
	}
	return list
}

// bestRemedy mends the most replies, if that is three or more and a fifth of one condition's wrong ones.
// Conditions are kept apart because one that answers in another form looks worse than it is.
func (r *replyReader) bestRemedy() (best remedy, found bool) {
	inOrder := func(a, b remedy) int {
		return cmp.Or(r.column(a.condition)-r.column(b.condition), strings.Compare(a.option, b.option))
	}
	for _, candidate := range slices.SortedFunc(maps.Keys(r.misread), inOrder) {
		if n := r.misread[candidate].count; n >= 3 && 5*n >= r.examined[candidate.condition] && n > r.misread[best].count {
			best, found = candidate, true
		}
	}
	return best, found
}
