package window_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/experiments/window"
	"github.com/labspec/labspec/harness/spec"
)

func TestWindow(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "context window")
}

var _ = spec.Offline(window.New(window.Config{}))
