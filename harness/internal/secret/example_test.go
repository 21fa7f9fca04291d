package secret_test

import (
	"fmt"

	"github.com/labspec/labspec/harness/internal/secret"
)

// A key is found also where a server has escaped it.
func ExampleKeys_Line() {
	fmt.Println(secret.NewKeys("sk-demo/1234").Line("bad key:\n\tsk-demo%2F1234"))
	// Output: bad key: [REDACTED]
}
