package judged

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// A Ranking is what a preference shows, over the blocks in which every pair was judged in both orders.
type Ranking struct {
	// Standings have the highest share first.
	Standings []Standing `json:"standings"`
	Orders
}

// A Standing is one condition's record. Wins, Ties and Losses count judgings, of which a pair has two.
type Standing struct {
	Condition string `json:"condition"`
	// Share counts a tie as half a win, and weighs the cases equally. The range is its interval.
	Share float64 `json:"share"`
	marks.Range
	Wins   int `json:"wins"`
	Ties   int `json:"ties"`
	Losses int `json:"losses"`
	// Length is the mean of its replies, in characters. Judges tend to favour long ones.
	Length float64 `json:"length"`

	replies int
}

// A Ranker gathers what the table of a preference leaves out.
type Ranker struct {
	Table *marks.Table

	orders    Orders
	standings map[string]*Standing
	// leads has, for each of the table's rows, the mean lead of the output that was shown first.
	leads []float64
}

// Add follows the table's Add of the same block.
func (r *Ranker) Add(run evidence.BlockRun) {
	t := r.Table
	if !t.Preference {
		return
	}
	var byPair []float64
	if t.Rows[len(r.leads)].Usable {
		byPair = r.read(run)
	}
	r.leads = append(r.leads, marks.Mean(byPair))
}

func (r *Ranker) read(run evidence.BlockRun) (byPair []float64) {
	leadOf := map[[2]string]float64{} // by the jobs, in the order shown
	for i, job := range run.Block.Jobs {
		ran := run.Jobs[i]
		if job.Condition != "" && ran.Response() != nil {
			s := r.standing(job.Condition)
			s.Length, s.replies = s.Length+float64(utf8.RuneCountInString(ran.Response().Text)), s.replies+1
		}
		if job.Scores[r.Table.Name].Kind != evidence.ScorePreference || ran.Dropped {
			continue
		}
		first, second := ran.Marks()[0], ran.Marks()[1]
		lead := *first.Value - *second.Value
		r.standing(run.Block.Jobs[marks.JobNamed(run.Block, first.Job)].Condition).add(lead)
		r.standing(run.Block.Jobs[marks.JobNamed(run.Block, second.Job)].Condition).add(-lead)
		leadOf[[2]string{first.Job, second.Job}] = lead
		if other, both := leadOf[[2]string{second.Job, first.Job}]; both {
			byPair = append(byPair, r.orders.count(r.Table, leads{{lead}, {other}}))
		}
	}
	return byPair
}

func (r *Ranker) standing(condition string) *Standing {
	if r.standings == nil {
		r.standings = map[string]*Standing{}
	}
	if r.standings[condition] == nil {
		r.standings[condition] = &Standing{Condition: condition}
	}
	return r.standings[condition]
}

func (s *Standing) add(lead float64) {
	switch {
	case lead > 0:
		s.Wins++
	case lead < 0:
		s.Losses++
	default:
		s.Ties++
	}
}

// Result follows the table's Finish. It is nil for another kind of score, or if no block is complete.
func (r *Ranker) Result() *Ranking {
	t := r.Table
	if r.standings == nil {
		return nil
	}
	ranking := &Ranking{Orders: r.orders}
	for _, condition := range t.Conditions {
		share, byCase := t.Level(t.Rows, condition)
		if s := *r.standing(condition); len(byCase) > 0 {
			s.Share, s.Range, s.Length = share, t.LevelInterval(share, byCase), s.Length/float64(s.replies)
			ranking.Standings = append(ranking.Standings, s)
		}
	}
	slices.SortStableFunc(ranking.Standings, func(a, b Standing) int { return cmp.Compare(t.Snap(b.Share-a.Share), 0) })
	ranking.judgeSway(t, t.ByCase(func(row int) float64 { return r.leads[row] }))
	return ranking
}
