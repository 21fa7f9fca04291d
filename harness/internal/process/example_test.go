package process_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/labspec/labspec/harness/internal/process"
)

// The command transport's specs cover the rest of this package.
func ExampleProgram_Run() {
	self, _ := os.Executable()
	program := process.Program{Path: self, Args: []string{"self", "-test.list=Example"}, MaxOutput: 1 << 10, Linger: time.Second}
	output, err := program.Run(context.Background(), "")
	line, _, _ := strings.Cut(string(output.Stdout), "\n")
	fmt.Println(line, err)
	// Output: ExampleProgram_Run <nil>
}
