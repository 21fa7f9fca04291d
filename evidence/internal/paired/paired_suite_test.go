package paired_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestPaired(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "paired")
}
