package flow_test

import (
	"fmt"

	"github.com/labspec/labspec/tools/cluster/internal/flow"
)

func ExampleParseSlot() {
	id := flow.Slot{Shard: 2, Try: 1, Worker: "gpu-a"}.ID()
	fmt.Printf("%s is %+v\n", id, flow.ParseSlot(id))
	// Output: 2.1@gpu-a is {Shard:2 Try:1 Worker:gpu-a}
}
