package stats_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence/stats"
)

// Four wins of four are not enough, and an interval does not vanish because the cases agree.
func Example() {
	differences := []float64{1, 1, 1, 1}
	low, high := stats.PairedInterval(differences, 1, 0.05)
	fmt.Printf("p = %.3f, interval %.2f to %.2f\n", stats.SignFlip(differences, 1), low, high)
	fmt.Println("cases needed for 0.05:", stats.FewestCases(0.05))
	// Output:
	// p = 0.125, interval -0.19 to 1.00
	// cases needed for 0.05: 6
}
