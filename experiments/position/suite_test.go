package position_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/experiments/position"
	"github.com/labspec/labspec/harness/spec"
)

func TestPosition(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "context position")
}

var (
	_ = spec.Offline(position.New(position.Config{}))
	_ = spec.Offline(position.Load("zh/labspec.yaml"))
	_ = spec.Offline(position.Load("hard/labspec.yaml"))
)
