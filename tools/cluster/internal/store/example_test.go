package store_test

import (
	"fmt"

	"github.com/labspec/labspec/tools/cluster/internal/store"
)

func ExampleTry_Earlier() {
	for _, lost := range (store.Try{Shard: 2, Number: 3}).Earlier() {
		fmt.Println(lost.Archive())
	}
	// Output:
	// shards/2.1.tar.gz
	// shards/2.2.tar.gz
}
