package spec_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
	"github.com/labspec/labspec/tools/slow"
)

var _ = It("drills a design of recorded replies, with a score that only a late case has", func() {
	exp := harness.Experiment{Design: harness.Design{
		Experiment: "log", Conditions: []string{"a"}, Scores: []harness.Measure{{Name: "all"}, {Name: "late"}},
	}}
	exp.Blocks = func(yield func(harness.Block, error) bool) {
		for i := range 120 {
			exact := harness.Scoring{Kind: "exact", Expected: "yes"}
			job := harness.Job{Condition: "a", Recorded: new("yes"), Scores: map[string]harness.Scoring{"all": exact}}
			job.Messages = []harness.Message{{Role: "user", Content: "Question " + strconv.Itoa(i)}}
			if i == 119 {
				job.Scores["late"] = exact
			}
			if !yield(harness.Block{ID: strconv.Itoa(i), Jobs: []harness.Job{job}}, nil) {
				return
			}
		}
	}
	Expect(spec.DrillFailures(exp, exp)).To(BeZero())
})

var _ = Describe("a live suite", func() {
	It("takes the split that LABSPEC_SPLIT names, under one frozen file", func() {
		const heldOut = "FIXTURE_FLAW=holdout"
		l := newLab()
		Expect(l.fails("LABSPEC_SPLIT=test")).To(ContainSubstring("there is no holdout"))
		Expect(harness.Freeze(liveExperiment(l.dir, "holdout"))).Error().NotTo(HaveOccurred())
		Expect(l.passes(heldOut, "LABSPEC_SPLIT=test")).To(ContainSubstring("took the split test"))
		Expect(l.received()).To(Equal(2))
		Expect(l.passes(heldOut)).To(ContainSubstring("took the split dev"))
		Expect(l.received()).To(Equal(2 + liveJobs))
	})

	It("fails when most of a judge's ratings are lost, also when it is run again", func() {
		l := newLab()
		Expect(harness.Freeze(liveExperiment(l.dir, "judged"))).Error().NotTo(HaveOccurred())
		for range 2 {
			Expect(l.fails("FIXTURE_FLAW=judged")).To(ContainSubstring("most of the judge's ratings are missing"))
		}
		Expect(l.received()).To(Equal(4))
	})

	It("passes on a service's earlier replies only under the same version", func() {
		slow.Only(GinkgoT())
		var received atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			received.Add(1)
			_, _ = io.WriteString(w, "right")
		}))
		DeferCleanup(server.Close)
		l, service := newLab(), "FIXTURE_SERVICE="+server.URL
		l.passes(service)
		Expect(l.fails(service)).To(ContainSubstring("may have changed since"))
		l.passes(service, "LABSPEC_SUBJECT_VERSION=v2")
		l.passes(service, "LABSPEC_SUBJECT_VERSION=v2")
		Expect(received.Load()).To(BeEquivalentTo(2 * liveJobs))
		Expect(l.received()).To(BeZero())
	})
})
