// Package paired holds the statistics of two values of each case: the intervals and tests of their difference, how
// they agree, and how the one corrects the other.
package paired

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/labspec/labspec/evidence/stats"
)

// Interval returns an interval for the mean of differences that lie between -span and span.
//
// It is the t interval after adding one case at each extreme, as Bonett and Price's interval does
// for paired proportions. The two stand for the rare case that a small sample misses, so the
// interval keeps its coverage, and its width, when every observed case agrees. It always contains
// the observed mean. With no differences it is the whole range.
func Interval(differences []float64, span, alpha float64) (low, high float64) {
	return paddedInterval(differences, span, alpha, 1)
}

// TypicalInterval is [Interval] with each added case weighing a quarter, which suits ratings and
// means of repeats. It assumes that there are no rare cases with a difference near the span. If
// there are, a 95% interval can cover as little as 71%.
func TypicalInterval(differences []float64, span, alpha float64) (low, high float64) {
	return paddedInterval(differences, span, alpha, 0.25)
}

func paddedInterval(differences []float64, span, alpha, weight float64) (low, high float64) {
	if len(differences) == 0 {
		return -span, span
	}
	var sum float64
	for _, d := range differences {
		sum += d
	}
	n := float64(len(differences)) + 2*weight
	centre, observed := sum/n, sum/float64(len(differences))
	squares := weight * ((span-centre)*(span-centre) + (span+centre)*(span+centre))
	for _, d := range differences {
		squares += (d - centre) * (d - centre)
	}
	half := critical(n-1, alpha) * math.Sqrt(squares/(n-1)/n)
	return min(observed, max(-span, centre-half)), max(observed, min(span, centre+half))
}

// criticals are kept because a simulation asks for the same few, thousands of times, and each is a search.
var criticals sync.Map

func critical(degrees, alpha float64) float64 {
	t, known := criticals.Load([2]float64{degrees, alpha})
	if !known {
		t = distuv.StudentsT{Sigma: 1, Nu: degrees}.Quantile(1 - alpha/2)
		criticals.Store([2]float64{degrees, alpha}, t)
	}
	return t.(float64)
}

// Tango returns Tango's score interval for the difference of two paired rates, from the cases that
// only the second gets right (gains) and that only the first does (losses). With no cases it is the
// whole of -1 to 1.
func Tango(gains, losses, cases int, alpha float64) (low, high float64) {
	if cases == 0 {
		return -1, 1
	}
	z := distuv.UnitNormal.Quantile(1 - alpha/2)
	g, l, n := float64(gains), float64(losses), float64(cases)
	return tangoLow(g, l, n, z), -tangoLow(l, g, n, z)
}

// tangoLow bisects for the lowest difference that the score test keeps.
func tangoLow(gains, losses, n, z float64) float64 {
	refused, kept := -1.0, (gains-losses)/n
	for range 60 {
		d := (refused + kept) / 2
		// lossRate is the likeliest chance of a loss, given that the difference is d.
		b := (2*n-gains+losses)*d - gains - losses
		lossRate := (math.Sqrt(max(0, b*b+8*n*losses*d*(1-d))) - b) / (4 * n)
		if gains-losses-n*d > z*math.Sqrt(max(0, n*(2*lossRate+d*(1-d)))) {
			refused = d
		} else {
			kept = d
		}
	}
	return kept
}

// WinsAndLosses counts the differences above 0, and those below it.
func WinsAndLosses(differences []float64) (wins, losses int) {
	for _, d := range differences {
		if d > 0 {
			wins++
		} else if d < 0 {
			losses++
		}
	}
	return wins, losses
}

// SignTest returns the exact two-sided p-value of wins against losses. Ties are left out.
func SignTest(wins, losses int) float64 {
	signs := slices.Concat(slices.Repeat([]float64{1}, wins), slices.Repeat([]float64{-1}, losses))
	return stats.SignFlip(signs, 0)
}

// Holm returns the p-values adjusted for being tested together, in the order given.
func Holm(p []float64) []float64 {
	order := make([]int, len(p))
	floats.Argsort(slices.Clone(p), order)
	adjusted := make([]float64, len(p))
	floor := 0.0
	for place, i := range order {
		floor = max(floor, min(1, float64(len(p)-place)*p[i]))
		adjusted[i] = floor
	}
	return adjusted
}

// LookLevel is the two-sided level at which an interval is drawn at a look with this bound.
func LookLevel(bound float64) float64 { return 2 * distuv.UnitNormal.CDF(-bound) }

// Futile reports whether the cases left have less than one chance in ten of taking a sum of differences past
// the last look's bound, even if they hold a useful effect in the direction that it leans.
//
// A useful effect is a twentieth of the span, or the least that the whole design finds four times in five if
// that is more. Without the second, a small design would give up at once, whatever the truth.
func Futile(differences []float64, span float64, left int, lastBound float64) bool {
	if len(differences) == 0 || left == 0 {
		return false
	}
	n, rest := float64(len(differences)), float64(left)
	variance := (floats.Dot(differences, differences) + 2*span*span) / n
	useful := max(span/20, (lastBound+distuv.UnitNormal.Quantile(0.8))*math.Sqrt(variance/(n+rest)))
	lacking := lastBound*math.Sqrt(variance*(n+rest)) - math.Abs(floats.Sum(differences)) - useful*rest
	return distuv.UnitNormal.CDF(-lacking/math.Sqrt(variance*rest)) < 0.1
}
