package text_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence/text"
)

// A model's reply can neither clear the terminal nor run in a spreadsheet.
func Example() {
	fmt.Println(text.Line("done\x1b[2J\nall passed"))
	fmt.Println(text.Cell("=SUM(A1:A9)"))
	// Output:
	// done\x1b[2J\nall passed
	// '=SUM(A1:A9)
}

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

func ExampleCost() {
	fmt.Println(text.Cost(12.5, 0))
	fmt.Println(text.Cost(0.000001, 0))
	fmt.Println(text.Cost(0, 2))
	fmt.Println(text.Cost(3, 1))
	// Output:
	// $12.50
	// $0.000001
	// unknown, for want of the usage or the price of 2 requests
	// unknown, for want of the usage or the price of 1 request; the others cost $3.00
}
