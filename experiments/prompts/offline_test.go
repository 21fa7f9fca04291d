package prompts_test

import (
	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/harness/spec"
)

var _ = spec.Offline(prompts.Load("example/labspec.yaml"))
