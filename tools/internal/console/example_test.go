package console_test

import (
	"fmt"
	"os"

	"github.com/labspec/labspec/tools/internal/console"
)

func ExampleHideKeys() {
	args := []string{"run", "--model", "sk-abcdef"}
	fmt.Fprintln(console.HideKeys(os.Stdout, args), "there is no model sk-abcdef")
	// Output: there is no model [hidden: it may be a key]
}
