package trend

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/labspec/labspec/evidence/stats"
)

// A Trial is a dialogue up to its first deviation, which is its first wrong write. What follows is
// left out, because a mistake changes the rest of a dialogue, and its length too.
type Trial struct {
	// Lengths has an entry for each write up to and including the first wrong one: the size of the
	// prompt that it answered, or 0 if that is unknown.
	Lengths []float64
	// Deviated says that the last of those writes was wrong.
	Deviated bool
	// Variant tells apart the forms of one task, such as a short and a long one. They are not
	// independent of each other, and [LengthEffect] compares only trials of the same form.
	Variant string
}

func (t Trial) deviatesAt(write int) bool { return t.Deviated && write == len(t.Lengths)-1 }

// A SurvivalPoint is the state after one write.
type SurvivalPoint struct {
	// AtRisk counts the trials that made this write with none wrong before it, and Deviations those
	// in which it was wrong.
	AtRisk, Deviations int
	// Survival is the chance of no wrong write so far, with an interval from Low to High.
	Survival, Low, High float64
}

// Survival returns the Kaplan-Meier curve of the first deviation, with a point for each write. Each
// element of tasks holds the trials of one task.
//
// The variance is summed over tasks, since trials of one task are alike, and the interval is a t
// interval on the log-log scale. Where that has no width, as when no trial has deviated or all have,
// it is Wilson's over the tasks at risk.
func Survival(tasks [][]Trial, alpha float64) (curve []SurvivalPoint) {
	type tally struct{ atRisk, deviations int }
	var byTask [][]tally
	for _, trials := range tasks {
		var tallies []tally
		for _, trial := range trials {
			for write := range trial.Lengths {
				if write == len(tallies) {
					tallies = append(tallies, tally{})
				}
				if write == len(curve) {
					curve = append(curve, SurvivalPoint{})
				}
				tallies[write].atRisk++
				curve[write].AtRisk++
				if trial.deviatesAt(write) {
					tallies[write].deviations++
					curve[write].Deviations++
				}
			}
		}
		if len(tallies) > 0 {
			byTask = append(byTask, tallies)
		}
	}

	n := float64(len(byTask))
	t := distuv.StudentsT{Sigma: 1, Nu: max(1, n-1)}.Quantile(1 - alpha/2)
	influences := make([]float64, len(byTask)) // of each task on the log of survival
	before := SurvivalPoint{Survival: 1, High: 1}
	for write := range curve {
		p := &curve[write]
		r, d := float64(p.AtRisk), float64(p.Deviations)
		p.Survival = before.Survival * (1 - d/r)
		squares, tasksAtRisk := 0.0, 0
		for j, tallies := range byTask {
			if write < len(tallies) {
				tasksAtRisk++
				influences[j] += (float64(tallies[write].deviations) - float64(tallies[write].atRisk)*d/r) / (r - d)
			}
			squares += influences[j] * influences[j]
		}
		if p.Survival > 0 && squares > 1e-18 {
			spread := math.Exp(t * math.Sqrt(n/(n-1)*squares) / -math.Log(p.Survival))
			p.Low, p.High = math.Pow(p.Survival, spread), math.Pow(p.Survival, 1/spread)
		} else {
			p.Low, p.High = stats.Wilson(p.Survival, tasksAtRisk, alpha)
			p.High = min(p.High, before.High) // Survival cannot rise.
		}
		before = *p
	}
	return curve
}

// A LengthTest says whether first deviations follow longer prompts.
type LengthTest struct {
	// Tasks counts those that bear on it: at some write one trial deviated, and one with a prompt of
	// another size did not.
	Tasks int
	// Ratio is how many times as long the deviating trials' prompts were, as a geometric mean.
	Ratio float64
	Z, P  float64
}

// LengthEffect compares the prompt before each first deviation with those of the task's other trials
// at the same write. So neither a hard task nor a mistake that lengthens its dialogue can pass for an
// effect of length. It is a score test, with its variance summed over tasks. It reports false if no
// task bears on it.
func LengthEffect(tasks [][]Trial) (test LengthTest, ok bool) {
	var sum, squares, weight float64
	for _, trials := range tasks {
		score := 0.0
		for _, set := range riskSets(trials) {
			if d, others := set.count[1], set.count[0]; d > 0 && others > 0 {
				// This is the sum over the deviations of their distance from the set's mean.
				w := d * others / (d + others)
				score, weight = score+w*(set.logs[1]/d-set.logs[0]/others), weight+w
			}
		}
		if math.Abs(score) > 1e-12 {
			test.Tasks, sum, squares = test.Tasks+1, sum+score, squares+score*score
		}
	}
	if test.Tasks == 0 {
		return test, false
	}
	test.Ratio, test.Z = math.Exp(sum/weight), sum/math.Sqrt(squares)
	test.P = math.Erfc(math.Abs(test.Z) / math.Sqrt2)
	return test, true
}

// A riskSet counts the trials that reached a write, and sums the logs of their lengths. Index 1 is
// for those that deviated there.
type riskSet struct{ count, logs [2]float64 }

// riskSets has a set for each variant and write, in an order that is the same every time.
func riskSets(trials []Trial) (sets []riskSet) {
	type place struct {
		variant string
		write   int
	}
	index := map[place]int{}
	for _, trial := range trials {
		for write, length := range trial.Lengths {
			if length <= 0 {
				continue
			}
			i, known := index[place{trial.Variant, write}]
			if !known {
				i, sets = len(sets), append(sets, riskSet{})
				index[place{trial.Variant, write}] = i
			}
			side := 0
			if trial.deviatesAt(write) {
				side = 1
			}
			sets[i].count[side]++
			sets[i].logs[side] += math.Log(length)
		}
	}
	return sets
}
