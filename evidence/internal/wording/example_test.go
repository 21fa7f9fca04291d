package wording_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence/internal/marks"
	"github.com/labspec/labspec/evidence/internal/wording"
)

func ExampleConclusion() {
	contrast := marks.Contrast{
		A: "plain", B: "terse", Conclusion: marks.Lower,
		Difference: new(-0.25), Low: new(-0.4), High: new(-0.1), HolmP: new(0.002),
	}
	fmt.Println(wording.Conclusion([]marks.Contrast{contrast}, 60, 0.05))
	// Output:
	// Over 60 cases, terse scores lower than plain (-0.25, 95% interval -0.40 to -0.10, p = 0.002).
}
