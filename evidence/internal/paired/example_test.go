package paired_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence/internal/paired"
)

// Twelve cases that all tie still leave room for a difference.
func Example() {
	low, high := paired.Interval(make([]float64, 12), 1, 0.05)
	fmt.Printf("%+.2f to %+.2f\n", low, high)
	// Output: -0.23 to +0.23
}
