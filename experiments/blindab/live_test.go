//go:build live

package blindab_test

import (
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/harness/spec"
)

var _ = spec.Live(blindab.Load("example/labspec.yaml"))
