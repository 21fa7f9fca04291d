//go:build live

package small_test

import "github.com/labspec/labspec/harness/spec"

var _ = spec.Live(experiment)
