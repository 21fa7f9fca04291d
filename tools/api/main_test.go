package main

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestARemovalFailsEvenWhenAdding(t *testing.T) {
	g := NewWithT(t)
	g.Expect(compare([]string{"a", "b"}, []string{"a", "b"}, false)).To(Succeed())
	g.Expect(compare([]string{"a"}, []string{"a", "b"}, false)).To(MatchError(ContainSubstring("run make api:\n  b")))
	g.Expect(compare([]string{"a"}, []string{"a", "b"}, true)).To(Succeed())
	g.Expect(compare([]string{"a", "b"}, []string{"a", "c"}, true)).To(MatchError(ContainSubstring("put them back:\n  b")))
}
