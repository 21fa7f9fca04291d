package submit_test

import (
	"context"
	"fmt"

	"github.com/labspec/labspec/tools/cluster/internal/submit"
)

// A request is checked before the store or Temporal is reached.
func ExampleRun() {
	fmt.Println(submit.Run(context.Background(), submit.Request{Shards: 4, Rerun: []int{5}}))
	// Output: --rerun 5 names no shard; they are 1 to 4
}
