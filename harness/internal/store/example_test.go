package store_test

import (
	"fmt"
	"log"
	"os"

	"github.com/labspec/labspec/harness/internal/store"
)

// Only one process at a time adds to a run.
func ExampleLock() {
	dir, err := store.Scratch()
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	unlock, err := store.Lock(dir)
	fmt.Println(store.IsLocked(dir), err)
	unlock()
	fmt.Println(store.IsLocked(dir))
	// Output:
	// true <nil>
	// false
}
