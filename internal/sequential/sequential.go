// Package sequential holds the statistics of stopping early: for the plan, which fixes the bounds, and for the
// analysis, which holds each look against them.
package sequential

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// Looks spaces some looks evenly over all the cases. It returns the cases that each covers, and the z that a
// two-sided test must pass there. With no effect, the chance of having passed one by the share t of all cases is
// alpha·t². The bounds have three decimals, so that every machine finds the same ones.
func Looks(all, looks int, alpha float64) (cases []int, bounds []float64) {
	const points = 201
	cases, bounds = make([]int, looks), make([]float64, looks)
	// A sum of differences is a random walk. mass is its chance of being at each place, and not yet stopped.
	places, mass, before := []float64{0}, []float64{1}, 0.0
	for k := range looks {
		cases[k] = (k + 1) * all / looks
		share := float64(cases[k]) / float64(all)
		step, spend := distuv.Normal{Sigma: math.Sqrt(share - before)}, alpha*(share*share-before*before)
		low, high := 0.0, 10.0
		for range 40 {
			z, crossing := (low+high)/2, 0.0
			for i, place := range places {
				crossing += 2 * mass[i] * step.CDF(place-z*math.Sqrt(share))
			}
			if crossing > spend {
				low = z
			} else {
				high = z
			}
		}
		bounds[k] = math.Round(high*1000) / 1000

		edge := high * math.Sqrt(share)
		next, nextMass := floats.Span(make([]float64, points), -edge, edge), make([]float64, points)
		for j, to := range next {
			for i, from := range places {
				nextMass[j] += mass[i] * step.Prob(to-from)
			}
			simpson := float64(2 + 2*(j%2))
			if j == 0 || j == points-1 {
				simpson = 1
			}
			nextMass[j] *= simpson * (next[1] - next[0]) / 3
		}
		places, mass, before = next, nextMass, share
	}
	return cases, bounds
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
