//go:build live

package window_test

import (
	"github.com/labspec/labspec/experiments/window"
	"github.com/labspec/labspec/harness/spec"
)

var _ = spec.Live(window.New(window.Config{}))
