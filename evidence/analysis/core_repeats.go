package analysis

import (
	"math"
	"slices"

	"github.com/labspec/labspec/evidence/stats"
)

// A PassK says how reliably a condition succeeds over K trials of a task. A task is a case in one group,
// and its trials are its blocks that count for the score.
type PassK struct {
	// Group is empty for all groups together, where a case's tasks are averaged.
	Group     string `json:"group,omitempty"`
	Condition string `json:"condition"`
	K         int    `json:"k"`
	// Cases counts those that have a task with at least K trials.
	Cases int `json:"cases"`
	// All is pass^k, the chance that all K trials succeed. Any is pass@k, the chance that one or more do.
	All PassRate `json:"pass_hat_k"`
	Any PassRate `json:"pass_at_k"`
}

// A PassRate is a rate with its interval.
type PassRate struct {
	Rate float64 `json:"rate"`
	Range
}

// A task has its successes in the order of the conditions.
type task struct {
	caseIndex, trials int
	successes         []int
}

// passK is nil unless the score is right or wrong, and some task has several trials.
func (t *table) passK() (list []PassK) {
	if t.numeric || len(t.rows) == len(t.cases.list) {
		return nil
	}
	all := t.tasks(t.rows)
	most := 0
	for _, task := range all {
		most = max(most, task.trials)
	}
	if most < 2 {
		return nil
	}
	list = t.passKOf(all, "", most)
	if len(t.groups.list) > 1 {
		for group, rows := range t.byGroup() {
			list = append(list, t.passKOf(t.tasks(rows), t.groupName(group), most)...)
		}
	}
	return list
}

func (t *table) tasks(rows []row) (list []*task) {
	known := map[[2]int]*task{}
	for _, r := range rows {
		if !r.usable || slices.ContainsFunc(r.values, math.IsNaN) {
			continue
		}
		key := [2]int{r.caseIndex, r.group}
		if known[key] == nil {
			known[key] = &task{caseIndex: r.caseIndex, successes: make([]int, len(t.conditions))}
			list = append(list, known[key])
		}
		known[key].trials++
		for column, value := range r.values {
			known[key].successes[column] += int(value)
		}
	}
	return list
}

func (t *table) passKOf(tasks []*task, group string, most int) (list []PassK) {
	ks := []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 20, 50, 100}
	ks = append(slices.DeleteFunc(ks, func(k int) bool { return k >= most }), most)
	for column, condition := range t.conditions {
		for _, k := range ks {
			rows := make([]row, len(tasks))
			for i, task := range tasks {
				rows[i] = row{caseIndex: task.caseIndex, usable: task.trials >= k, values: []float64{
					stats.PassHat(task.successes[column], task.trials, k), stats.PassAt(task.successes[column], task.trials, k),
				}}
			}
			all, some := caseMeans(rows, func(r row) float64 { return r.values[0] }), caseMeans(rows, func(r row) float64 { return r.values[1] })
			if len(all) > 0 {
				list = append(list, PassK{Group: group, Condition: condition, K: k, Cases: len(all), All: t.estimate(all), Any: t.estimate(some)})
			}
		}
	}
	return list
}

func (t *table) estimate(rates []float64) PassRate {
	low, high := stats.RateInterval(rates, t.drawnAt())
	return PassRate{mean(rates), Range{low, high}}
}
