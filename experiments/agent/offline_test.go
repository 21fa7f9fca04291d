package agent_test

import (
	"github.com/labspec/labspec/experiments/agent"
	"github.com/labspec/labspec/harness/spec"
)

var _ = spec.Offline(agent.Load("example/labspec.yaml"))
