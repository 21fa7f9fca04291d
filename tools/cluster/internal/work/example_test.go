package work_test

import (
	"context"
	"fmt"

	"github.com/labspec/labspec/tools/cluster/internal/work"
)

// A config is checked before the store or Temporal is reached.
func ExampleServe() {
	fmt.Println(work.Serve(context.Background(), work.Config{}))
	// Output: a worker needs a folder for its shards; name one that outlasts a restart
}
