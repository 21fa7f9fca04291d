package reasoning_test

import (
	"fmt"

	"github.com/labspec/labspec/harness/internal/reasoning"
)

func ExampleDrop() {
	fmt.Println(reasoning.Drop("<think>2 and 2</think>4"))
	fmt.Println(reasoning.Drop("<scratch>2 and 2</scratch>4", reasoning.Tag{Open: "<scratch>", Close: "</scratch>"}))
	fmt.Println(reasoning.Drop("Close it with `</think>`."))
	// Output:
	// 4 true
	// 4 true
	// Close it with `</think>`. false
}
