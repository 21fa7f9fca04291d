//go:build live

package position_test

import (
	"github.com/labspec/labspec/experiments/position"
	"github.com/labspec/labspec/harness/spec"
)

var _ = spec.Live(position.New(position.Config{}))
