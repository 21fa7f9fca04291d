package packed_test

import (
	"fmt"

	"github.com/labspec/labspec/harness/input/internal/packed"
)

func ExampleLimit() {
	const mebibyte = 1 << 20
	fmt.Println("1 MiB may unpack to", packed.Limit(mebibyte)/mebibyte)
	// Output: 1 MiB may unpack to 164
}
