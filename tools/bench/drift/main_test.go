package main

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestBench(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Drift benchmark")
}

var _ = Describe("the targets", func() {
	rows := func(small, large cost) (row, row) {
		return row{labspec: small, python: cost{wall: 20}}, row{bytes: 1000 * mebibyte, labspec: large}
	}

	It("are met at their limits", func() {
		Expect(judge(rows(cost{wall: 10, peak: 100 * mebibyte}, cost{wall: 130, peak: 250 * mebibyte}))).To(Succeed())
	})

	It("are each named when missed", func() {
		Expect(judge(rows(cost{wall: 11, peak: 101 * mebibyte}, cost{wall: 144, peak: 251 * mebibyte}))).To(
			MatchError(MatchRegexp(`(?s)0.55 times as long as json.load.*101 MiB.*times as long.*follows the file`)))
	})
})
