package small_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/experiments/window"
	"github.com/labspec/labspec/harness/spec"
)

func TestSmall(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "context window, small")
}

var experiment = window.Load("labspec.yaml")

var _ = spec.Offline(experiment)
