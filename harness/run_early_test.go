package harness_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/gate"
)

// behindGate is a transport that can be started during a sync, as one to a server on loopback can.
type behindGate struct {
	sendFunc
	early, heldBack atomic.Int64
}

func (b *behindGate) SendBehind(ctx context.Context, g *gate.Gate, r harness.Request) harness.Reply {
	if b.early.Add(1); !g.Opens() {
		b.heldBack.Add(1)
		return harness.Reply{Class: evidence.ClassTransportError, Error: "held back"}
	}
	return b.Send(ctx, r)
}

var _ = Describe("a request that is made ready during its sync", func() {
	var dir, journal string
	var sent int
	var afterSending func()
	var transport *behindGate
	BeforeEach(func() {
		dir, sent, afterSending = newDir(), 0, func() {}
		journal = filepath.Join(dir, "journal-0001.open.jsonl")
		transport = &behindGate{sendFunc: func(context.Context, harness.Request) harness.Reply {
			defer GinkgoRecover()
			sent++
			recorded, err := os.ReadFile(journal)
			Expect(strings.Count(string(recorded), `"attempt":`), err).To(Equal(sent))
			afterSending()
			return yes
		}}
	})
	start := func(protocol harness.Protocol) (harness.Summary, error) {
		return harness.Run(context.Background(), experiment(protocol, pairs(5)), dir, on(transport))
	}

	It("leaves once, after its attempt is recorded", func() {
		summary, err := start(harness.Protocol{})
		Expect(err).NotTo(HaveOccurred())
		Expect(agreed(dir, summary)).To(And(HaveField("Attempts", 10), HaveField("Responses", 10)))
		Expect(sent).To(Equal(10))
		Expect(transport.early.Load()).To(BeEquivalentTo(10))
	})

	It("is started again, as the same attempt, if the sync takes a noticeable part of its time", func() {
		summary, err := start(harness.Protocol{Timeout: harness.Duration(time.Nanosecond)})
		Expect(err).NotTo(HaveOccurred())
		Expect(agreed(dir, summary)).To(And(HaveField("Attempts", 10), HaveField("Responses", 10)))
		Expect(sent).To(Equal(10))
		Expect(transport.heldBack.Load()).To(BeEquivalentTo(10))
	})

	It("never leaves if its attempt cannot be recorded", func() {
		afterSending = func() {
			if sent == 3 {
				Expect(os.Truncate(journal, 0)).To(Succeed())
			}
		}
		summary, err := start(harness.Protocol{})
		Expect(err).To(MatchError(harness.ErrFolderMoved))
		Expect(summary).To(And(HaveField("Stop", evidence.StopUnfinished), HaveField("Attempts", 3)))
		Expect(sent).To(Equal(3))
		Expect(transport.early.Load()).To(BeEquivalentTo(4))
		Expect(audit.Folder(dir, audit.Options{}).Problems).To(BeEmpty())
	})
})
