package text_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence/text"
)

func ExampleLine() {
	fmt.Println(text.Line("red\x1b[31m\n\u202egnp.exe \xff 中文"))
	// Output: red\x1b[31m\n\u202egnp.exe � 中文
}

func ExampleCell() {
	for _, reply := range []string{"=1+1", "＝1+1", " @A1", "-2.5", "a=b", "\x1b[2J"} {
		fmt.Println(text.Cell(reply))
	}
	// Output:
	// '=1+1
	// '＝1+1
	// ' @A1
	// -2.5
	// a=b
	// \x1b[2J
}

func ExampleJSON() {
	fmt.Printf("%s", text.JSON([]byte("\"a\u009bb\u202ec\"")))
	// Output: "a\u009bb\u202ec"
}

func ExampleCount() {
	fmt.Println(text.Count(1, "case"), text.Count(0, "case"), text.Count(1200, "block"), text.Thousands(-100_000))
	// Output: 1 case 0 cases 1,200 blocks -100,000
}
