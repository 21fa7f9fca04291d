// Package trend holds the statistics that ask whether drift grows with the length of a dialogue.
package trend

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

// ranks returns average ranks from 1, and the sum of t³-t over groups of t tied values. It rounds
// to 12 decimals first, so that the order in which a mean was summed breaks no tie.
func ranks(values []float64) (ranked []float64, ties float64) {
	type entry struct {
		value float64
		index int
	}
	sorted := make([]entry, len(values))
	for i, v := range values {
		sorted[i] = entry{math.RoundToEven(v * 1e12), i}
	}
	slices.SortFunc(sorted, func(a, b entry) int { return cmp.Compare(a.value, b.value) })
	ranked = make([]float64, len(values))
	for from, to := 0, 0; from < len(sorted); from = to {
		for to++; to < len(sorted) && sorted[to].value == sorted[from].value; {
			to++
		}
		for _, e := range sorted[from:to] {
			ranked[e.index] = float64(from+1+to) / 2
		}
		t := float64(to - from)
		ties += t*t*t - t
	}
	return ranked, ties
}

// MannWhitney returns x's U and the two-sided p, as SciPy does by default.
// That is exact when a group has at most 8 values and nothing is tied; otherwise it is normal, with
// tie and continuity corrections. It is NaN when a group is empty or all values are equal.
func MannWhitney(x, y []float64) (u, p float64, exact bool) {
	if len(x) == 0 || len(y) == 0 {
		return 0, math.NaN(), false
	}
	ranked, ties := ranks(slices.Concat(x, y))
	m, n := float64(len(x)), float64(len(y))
	for _, r := range ranked[:len(x)] {
		u += r
	}
	u -= m * (m + 1) / 2
	tail := min(u, m*n-u)
	if ties == 0 && min(m, n) <= 8 {
		return u, min(1, 2*uAtMost(int(tail), min(len(x), len(y)), max(len(x), len(y)))), true
	}
	total := m + n
	if !slices.ContainsFunc(ranked, func(r float64) bool { return r != ranked[0] }) {
		return u, math.NaN(), false
	}
	variance := m * n / 12 * (total + 1 - ties/(total*(total-1)))
	return u, min(1, math.Erfc((m*n/2-tail-0.5)/math.Sqrt(2*variance))), false
}

// uAtMost is P(U ≤ u) without ties. The counts of each U are the coefficients of the Gaussian
// binomial, the product over i of (1-q^(n+i)) / (1-q^i).
func uAtMost(u, m, n int) float64 {
	counts := make([]float64, u+1)
	counts[0] = 1
	orders := 1.0
	for i := 1; i <= m; i++ {
		for k := u; k >= n+i; k-- {
			counts[k] -= counts[k-n-i]
		}
		for k := i; k <= u; k++ {
			counts[k] += counts[k-i]
		}
		orders = orders * float64(n+i) / float64(i)
	}
	sum := 0.0
	for _, count := range counts {
		sum += count
	}
	return sum / orders
}

// Spearman returns the correlation of average ranks and its two-sided p by the t approximation.
// x and y must be equally long. It reports false for fewer than three pairs, or when x or y is constant.
func Spearman(x, y []float64) (rho, p float64, ok bool) {
	rx, _ := ranks(x)
	ry, _ := ranks(y)
	n := float64(len(x))
	if n < 3 {
		return 0, 0, false
	}
	if rho = max(-1, min(1, stat.Correlation(rx, ry, nil))); math.IsNaN(rho) {
		return 0, 0, false
	}
	// Both tails of Student's t with n-2 degrees of freedom, in a form that keeps small p accurate.
	return rho, mathext.RegIncBeta((n-2)/2, 0.5, (1-rho)*(1+rho)), true
}
