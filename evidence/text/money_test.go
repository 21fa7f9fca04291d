package text_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence/text"
)

func ExampleCost() {
	fmt.Println(text.Cost(12.5, 0))
	fmt.Println(text.Cost(0.000001, 0))
	fmt.Println(text.Cost(0, 2))
	fmt.Println(text.Cost(3, 1))
	// Output:
	// $12.50
	// $0.000001
	// unknown, for want of the usage or the price of 2 requests
	// unknown, for want of the usage or the price of 1 request; the others cost $3.00
}
