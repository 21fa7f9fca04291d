//go:build unix

package process_test

import (
	"context"
	"fmt"
	"log"

	"github.com/labspec/labspec/harness/internal/process"
)

func ExampleProgram_Run() {
	env, _ := process.Inherited(nil) // PATH and the like, and no secret
	program, err := process.Find([]string{"tr", "a-z", "A-Z"}, ".", env)
	if err != nil {
		log.Fatal(err)
	}
	output, err := program.Run(context.Background(), "hello", 1<<10)
	fmt.Println(output.Stdout, err)
	// Output: HELLO <nil>
}
