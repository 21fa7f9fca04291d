// Package metric computes goal drift and its statistics, as docs/experiments.md defines them. It reads no file
// and words nothing. A nil pointer is a value that is undefined or was not recorded, and never means 0.
package metric

import (
	"cmp"
	"slices"

	"github.com/labspec/labspec/experiments/internal/taubench"
)

// Alpha is the level of every interval, and of the test of length.
const Alpha = 0.05

// Figures describe the dialogues of one results file, or of one condition of a run.
type Figures struct {
	// Dialogues and Tasks are in the order of the file, or of the plan.
	Dialogues []Dialogue `json:"-"`
	Tasks     []Task     `json:"-"`
	Length    Length     `json:"-"`

	Overall  Group           `json:"overall"`
	PassK    PassK           `json:"pass_k"`
	Survival []SurvivalPoint `json:"survival"`
	Causes   Causes          `json:"causes"`
}

// Compute scores at least one record. A contextWindow of 0 means that it is not known.
func Compute(records []Record, rules Rules, contextWindow int) Figures {
	var f Figures
	for _, record := range records {
		f.Dialogues = append(f.Dialogues, rules.score(record))
	}
	for _, trials := range groupBy(f.Dialogues, func(d Dialogue) string { return d.TaskID }) {
		slices.SortStableFunc(trials, func(a, b Dialogue) int {
			return cmp.Compare(ValueOr(a.Trial, -1), ValueOr(b.Trial, -1))
		})
		f.Tasks = append(f.Tasks, Task{ID: trials[0].TaskID, Trials: trials, Group: groupOf(trials)})
	}
	// The tasks of one case are not independent. In a results file each task stands alone.
	cases := groupBy(f.Tasks, func(t Task) string { return cmp.Or(t.Trials[0].Case, t.ID) })

	f.Overall = groupOf(f.Dialogues)
	f.PassK = passK(cases)
	f.Causes = causesOf(records, rules, f.Dialogues)
	f.Survival = survival(coursesOf(cases))
	f.Length = lengthOf(f.Dialogues, f.Tasks, contextWindow)
	f.Length.PromptTokens = promptTokensOf(records)
	f.Length.FirstDeviation = lengthTest(coursesOf(cases))
	return f
}

// A Task holds its trials in order.
type Task struct {
	ID     string
	Trials []Dialogue
	Group
}

// A Group sums up some dialogues. Each mean leaves out the nulls, and has its own n.
type Group struct {
	N           int      `json:"n"`
	Abnormal    int      `json:"abnormal"`
	NReward     int      `json:"n_reward"`
	NullRewards int      `json:"null_rewards"`
	Reward      *float64 `json:"reward"`
	NGDMean     int      `json:"n_GD_mean"`
	GDMean      *float64 `json:"GD_mean"`
}

func rewardOf(d Dialogue) *float64 { return d.Reward }
func gdOf(d Dialogue) *float64     { return d.GDMean }

// Abnormal reports whether a dialogue ended by anything but the user's or the agent's stop.
func (d Dialogue) Abnormal() bool {
	return d.Termination != taubench.UserStop && d.Termination != taubench.AgentStop
}

func groupOf(dialogues []Dialogue) Group {
	rewards := len(defined(dialogues, rewardOf))
	return Group{
		N: len(dialogues), Abnormal: count(dialogues, Dialogue.Abnormal),
		NReward: rewards, NullRewards: len(dialogues) - rewards, Reward: mean(dialogues, rewardOf),
		NGDMean: len(defined(dialogues, gdOf)), GDMean: mean(dialogues, gdOf),
	}
}

// A FactorGroup covers the dialogues of a run's blocks that have the same factors.
type FactorGroup struct {
	Factors string `json:"factors"`
	Group
}

// ByFactors is empty unless the dialogues differ in their factors.
func (f Figures) ByFactors() (groups []FactorGroup) {
	for _, alike := range groupBy(f.Dialogues, func(d Dialogue) string { return d.Factors }) {
		groups = append(groups, FactorGroup{alike[0].Factors, groupOf(alike)})
	}
	if len(groups) == 1 {
		return nil
	}
	return groups
}

// Causes says how much of the misalignment is not a wrong decision. Each cause is removed on its
// own, so that they can overlap, and then all together.
type Causes struct {
	Misaligned   int   `json:"misaligned"`
	Formatting   Cause `json:"formatting"`
	WrappedReads Cause `json:"wrapped_reads"`
	FailedCalls  Cause `json:"failed_calls"`
	Together     Cause `json:"together"`
}

// A Cause gives how many fewer writes are misaligned without it, and the mean GD then.
type Cause struct {
	Writes        int      `json:"writes"`
	GDMeanWithout *float64 `json:"GD_mean_without"`
}

func causesOf(records []Record, asked Rules, scored []Dialogue) (c Causes) {
	for _, d := range scored {
		c.Misaligned += len(d.Misaligned)
	}
	without := func(lenient Rules) Cause {
		left := 0
		gd := mean(records, func(record Record) *float64 {
			a := lenient.align(record)
			left += count(a.aligned, func(aligned bool) bool { return !aligned })
			return mean(a.steps(len(record.PromptTokens)), Step.GD)
		})
		return Cause{Writes: max(0, c.Misaligned-left), GDMeanWithout: gd}
	}
	c.Formatting = without(Rules{asked.Window, true, asked.SkipWrappedReads, asked.SkipFailed})
	c.WrappedReads = without(Rules{asked.Window, asked.IgnoreFormat, true, asked.SkipFailed})
	c.FailedCalls = without(Rules{asked.Window, asked.IgnoreFormat, asked.SkipWrappedReads, true})
	c.Together = without(Rules{asked.Window, true, true, true})
	return c
}

// ValueOr gives a value, or another if it is undefined.
func ValueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}

func defined[T any](items []T, valueOf func(T) *float64) (values []float64) {
	for _, item := range items {
		if value := valueOf(item); value != nil {
			values = append(values, *value)
		}
	}
	return values
}

// mean leaves out what is undefined. It adds in order, so that GD_mean equals a run's drift score to the bit.
func mean[T any](items []T, valueOf func(T) *float64) *float64 {
	values, sum := defined(items, valueOf), 0.0
	if len(values) == 0 {
		return nil
	}
	for _, value := range values {
		sum += value
	}
	return new(sum / float64(len(values)))
}

func count[T any](items []T, holds func(T) bool) (n int) {
	for _, item := range items {
		n += oneIf(holds(item))
	}
	return n
}

// groupBy keeps the order of first appearance.
func groupBy[T any](items []T, keyOf func(T) string) (groups [][]T) {
	index := map[string]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, known := index[key]; !known {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], item)
	}
	return groups
}
