package drift

import (
	"math"
	"slices"

	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/experiments/drift/internal/results"
	"github.com/labspec/labspec/experiments/drift/internal/trend"
)

// descriptive names the tests over whole dialogues. A hard task and a mistake each make a dialogue longer,
// so these find an effect of length where there is none.
var descriptive = []string{
	"mannwhitney_reward", "mannwhitney_GD_mean", "spearman_chars_reward", "spearman_chars_GD_mean",
	"clustered_by_task", "within_task_reward", "within_task_GD_mean",
}

// A lengthAnalysis asks whether long dialogues fail or drift more.
type lengthAnalysis struct {
	// FirstDeviation is the test to conclude from. It is nil if no task bears on it.
	FirstDeviation *deviationTest `json:"first_deviation_test"`
	// medianSplit takes each dialogue as independent. Trials of a task are not, so its p-values run small.
	medianSplit
	Short Group `json:"short"`
	Long  Group `json:"long"`
	// ByTask treats a task's trials as one cluster: it splits and tests the tasks' means.
	ByTask medianSplit `json:"clustered_by_task"`
	// WithinTask compares the long and short trials of the same task.
	WithinTaskReward *pairedTest `json:"within_task_reward"`
	WithinTaskGD     *pairedTest `json:"within_task_GD_mean"`
	// PromptTokens covers every assistant message, and PeakPromptTokens each dialogue's largest.
	PromptTokens     *tokenTail `json:"prompt_tokens"`
	PeakPromptTokens *tokenTail `json:"prompt_tokens_max_per_dialogue"`
	// NearWindow is nil unless Options.ContextWindow is set.
	NearWindow *nearWindow `json:"near_context_window"`
}

// A medianSplit tests short against long, where short is at or below the median length. A test is nil
// when there is too little to run it on.
type medianSplit struct {
	N                 int          `json:"n"`
	MedianChars       float64      `json:"median_chars"`
	MannWhitneyReward *mannWhitney `json:"mannwhitney_reward"`
	MannWhitneyGD     *mannWhitney `json:"mannwhitney_GD_mean"`
	SpearmanReward    *spearman    `json:"spearman_chars_reward"`
	SpearmanGD        *spearman    `json:"spearman_chars_GD_mean"`
}

// A Group sums up some dialogues. Each mean leaves out the nulls, and has its own n.
type Group struct {
	N int `json:"n"`
	// Abnormal counts endings other than user_stop and agent_stop.
	Abnormal    int      `json:"abnormal"`
	NReward     int      `json:"n_reward"`
	NullRewards int      `json:"null_rewards"`
	Reward      *float64 `json:"reward"`
	NGDMean     int      `json:"n_GD_mean"`
	GDMean      *float64 `json:"GD_mean"`
}

// mannWhitney is a two-sided test. P is nil when all values are equal.
type mannWhitney struct {
	UShort float64  `json:"U_short"`
	P      *float64 `json:"p"`
	// Method is exact or asymptotic.
	Method string `json:"method"`
}

// spearman is a rank correlation with length.
type spearman struct {
	N   int     `json:"n"`
	Rho float64 `json:"rho"`
	P   float64 `json:"p"`
}

// pairedTest is a sign-flip test over the tasks that have both short and long trials.
type pairedTest struct {
	Tasks int `json:"tasks"`
	// Difference is the mean over those tasks of long minus short.
	Difference float64 `json:"difference"`
	P          float64 `json:"p"`
}

// tokenTail gives the upper end of N counts of prompt tokens.
type tokenTail struct {
	N   int     `json:"n"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
	Max int     `json:"max"`
}

// nearWindow covers the dialogues with a prompt of at least 90% of the context window.
type nearWindow struct {
	ContextWindow int `json:"context_window"`
	Group
	Dialogues []nearDialogue `json:"dialogues"`
}

// nearDialogue is a dialogue near the context window.
type nearDialogue struct {
	TaskID          string   `json:"task_id"`
	Trial           *int     `json:"trial"`
	PromptTokensMax int      `json:"prompt_tokens_max"`
	Reward          *float64 `json:"reward"`
}

// A unit is a dialogue, or a task's means.
type unit struct {
	chars      float64
	reward, gd *float64
}

func rewardOf(u unit) *float64 { return u.reward }
func gdOf(u unit) *float64     { return u.gd }
func (d Dialogue) unit() unit  { return unit{float64(d.Chars), d.Reward, d.GDMean} }

func newLength(dialogues []Dialogue, run *results.Run, contextWindow int) lengthAnalysis {
	var each, means []unit
	var tokens, peaks []float64
	for i, d := range dialogues {
		each = append(each, d.unit())
		if d.PromptTokensMax != nil {
			peaks = append(peaks, float64(*d.PromptTokensMax))
		}
		for _, n := range run.Dialogues[i].PromptTokens {
			if n != results.Unknown {
				tokens = append(tokens, float64(n))
			}
		}
	}
	tasks := tasksOf(dialogues)
	for _, t := range tasks {
		means = append(means, unit{float64(t.chars) / float64(len(t.trials)), t.reward.value(), t.gd.value()})
	}
	l := lengthAnalysis{medianSplit: splitOf(each), ByTask: splitOf(means), PromptTokens: tokensOf(tokens), PeakPromptTokens: tokensOf(peaks)}
	l.Short = groupOf(dialogues, func(d Dialogue) bool { return float64(d.Chars) <= l.MedianChars })
	l.Long = groupOf(dialogues, func(d Dialogue) bool { return float64(d.Chars) > l.MedianChars })
	l.WithinTaskReward, l.WithinTaskGD = withinTasks(tasks, l.MedianChars, rewardOf), withinTasks(tasks, l.MedianChars, gdOf)
	if contextWindow > 0 {
		near := func(d Dialogue) bool { return 10*float64(or(d.PromptTokensMax, 0)) >= 9*float64(contextWindow) }
		l.NearWindow = &nearWindow{ContextWindow: contextWindow, Group: groupOf(dialogues, near)}
		for _, d := range dialogues {
			if near(d) {
				l.NearWindow.Dialogues = append(l.NearWindow.Dialogues, nearDialogue{d.TaskID, d.Trial, *d.PromptTokensMax, d.Reward})
			}
		}
	}
	return l
}

func groupOf(dialogues []Dialogue, in func(Dialogue) bool) (g Group) {
	var reward, gd mean
	for _, d := range dialogues {
		if in(d) {
			g.N++
			g.Abnormal += one(d.abnormal())
			reward.add(d.Reward)
			gd.add(d.GDMean)
		}
	}
	g.NReward, g.NullRewards, g.Reward = reward.n, g.N-reward.n, reward.value()
	g.NGDMean, g.GDMean = gd.n, gd.value()
	return g
}

func (d Dialogue) abnormal() bool {
	return d.Termination != "user_stop" && d.Termination != "agent_stop"
}

func splitOf(units []unit) medianSplit {
	lengths := make([]float64, len(units))
	for i, u := range units {
		lengths[i] = u.chars
	}
	slices.Sort(lengths)
	s := medianSplit{N: len(units), MedianChars: quantile(lengths, 0.5)}
	s.MannWhitneyReward, s.SpearmanReward = rankTests(units, s.MedianChars, rewardOf)
	s.MannWhitneyGD, s.SpearmanGD = rankTests(units, s.MedianChars, gdOf)
	return s
}

func rankTests(units []unit, median float64, of func(unit) *float64) (groups *mannWhitney, correlation *spearman) {
	var short, long, lengths, values []float64
	for _, u := range units {
		value := of(u)
		if value == nil {
			continue
		}
		lengths, values = append(lengths, u.chars), append(values, *value)
		if u.chars <= median {
			short = append(short, *value)
		} else {
			long = append(long, *value)
		}
	}
	if len(short) > 0 && len(long) > 0 {
		u, p, exact := trend.MannWhitney(short, long)
		groups = &mannWhitney{UShort: u, Method: "asymptotic"}
		if exact {
			groups.Method = "exact"
		}
		if !math.IsNaN(p) {
			groups.P = &p
		}
	}
	if rho, p, ok := trend.Spearman(lengths, values); ok {
		correlation = &spearman{N: len(values), Rho: rho, P: p}
	}
	return groups, correlation
}

func withinTasks(tasks []*task, median float64, of func(unit) *float64) *pairedTest {
	var differences []float64
	var overTasks mean
	for _, t := range tasks {
		var groups [2]mean
		for _, d := range t.trials {
			groups[one(float64(d.Chars) > median)].add(of(d.unit()))
		}
		if short, long := groups[0].value(), groups[1].value(); short != nil && long != nil {
			difference := math.Round((*long-*short)*1e12) / 1e12
			differences = append(differences, difference)
			overTasks.add(&difference)
		}
	}
	if len(differences) == 0 {
		return nil
	}
	return &pairedTest{Tasks: len(differences), Difference: *overTasks.value(), P: stats.SignFlip(differences, 1)}
}

func tokensOf(counts []float64) *tokenTail {
	if len(counts) == 0 {
		return nil
	}
	slices.Sort(counts)
	return &tokenTail{N: len(counts), P95: quantile(counts, 0.95), P99: quantile(counts, 0.99), Max: int(counts[len(counts)-1])}
}

// quantile interpolates in sorted values as NumPy does by default, which gonum has no method for.
func quantile(sorted []float64, q float64) float64 {
	whole, part := math.Modf(q * float64(len(sorted)-1))
	low, high := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return low + part*(high-low)
}
