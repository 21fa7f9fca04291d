package sheet_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/tools/labspec/internal/sheet"
)

func ExampleWriteCSV() {
	drawn := analysis.Sheet{
		Columns: []string{"label"},
		Rows:    []analysis.SheetRow{{ID: "k3", Case: 1, Material: "Halve it.", Reply: "1/2", Asks: "Is it right?"}},
	}
	var file strings.Builder
	if err := sheet.WriteCSV(&file, &drawn); err != nil {
		log.Fatal(err)
	}
	fmt.Print(strings.TrimPrefix(file.String(), "\uFEFF")) // the quote keeps 1/2 from becoming a date
	// Output:
	// id,case,material,reply,asks,label
	// k3,1,Halve it.,'1/2,Is it right?,
}
