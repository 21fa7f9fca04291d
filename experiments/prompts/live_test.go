//go:build live

package prompts_test

import (
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness/spec"
)

var _ = spec.Live(prompts.Load("example/labspec.yaml"))
