//go:build live

package meetings_test

import "github.com/labspec/labspec/harness/spec"

var _ = spec.Live(experiment)
