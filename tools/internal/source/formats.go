package source

// The commands read every format of cases. A user's program imports those it needs.
import (
	_ "github.com/labspec/labspec/harness/input/parquet"
	_ "github.com/labspec/labspec/harness/input/xlsx"
)
