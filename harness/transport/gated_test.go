package transport

import (
	"context"
	"io"
	"net"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/gate"
)

var _ = Describe("a request behind a gate", func() {
	begin := func(e *endpoint, g *gate.Gate) <-chan harness.Reply {
		reply := make(chan harness.Reply, 1)
		go func() { reply <- e.transport().(gatedSender).SendBehind(context.Background(), g, ask("hello")) }()
		return reply
	}

	It("connects at once, and is sent when the gate opens", func() {
		s, g := serve(answering(200, goodBody)), gate.New(time.Hour)
		reply := begin(endpointAt(s.URL), g)
		Eventually(s.opened.Load, "10s").Should(BeEquivalentTo(1))
		Consistently(s.requests, "30ms").Should(BeEmpty())
		g.Decide(true)
		Expect(<-reply).To(HaveField("Text", "QX-7319"))
		Expect(s.requests()).To(HaveLen(1))
	})

	It("arrives whole, and once, if it is longer than the write buffer", func() {
		s, g, long := serve(answering(200, goodBody)), gate.New(time.Hour), strings.Repeat("0123456789", 20_000)
		g.Decide(true)
		Expect(endpointAt(s.URL).sendBehind(context.Background(), g, ask(long))).To(HaveField("Text", "QX-7319"))
		Expect(s.requests()).To(HaveLen(1))
		Expect(s.requests()[0].body).To(And(ContainSubstring(`"`+long+`"`), HaveSuffix("}")))
	})

	DescribeTable("puts no byte on the connection", func(patience time.Duration, shut func(*gate.Gate)) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(listener.Close)
		g := gate.New(patience)
		reply := begin(endpointAt("http://"+listener.Addr().String()), g)
		conn, err := listener.Accept()
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(conn.Close)
		shut(g)
		Expect(conn.SetReadDeadline(time.Now().Add(10 * time.Second))).To(Succeed())
		Expect(io.ReadAll(conn)).To(BeEmpty())
		Expect(<-reply).To(HaveField("Class", evidence.ClassTransportError))
		g.Decide(true)
		Expect(g.Opens()).To(BeFalse())
	},
		Entry("if the gate is shut", time.Hour, func(g *gate.Gate) { g.Decide(false) }),
		Entry("if it is not opened in time", time.Millisecond, func(*gate.Gate) {}))

	It("leaves later requests their kept connections, if it was held back", func() {
		s := serve(answering(200, goodBody))
		e := endpointAt(s.URL)
		e.pool.IdleConnTimeout = time.Minute // a busy machine must not look like a pause
		Expect(e.send(context.Background(), ask("one")).Class).To(Equal(evidence.ClassResponse))
		Expect(<-begin(e, gate.New(0))).To(HaveField("Class", evidence.ClassTransportError))
		for range 2 {
			Expect(e.send(context.Background(), ask("more")).Class).To(Equal(evidence.ClassResponse))
		}
		Expect(s.requests()).To(HaveLen(3))
		Expect(s.opened.Load()).To(BeEquivalentTo(2))
	})

	DescribeTable("is not offered where requests may share a connection", func(address string) {
		Expect(endpointAt(address).transport()).To(BeAssignableToTypeOf(sender{}))
	}, Entry("over TLS", "https://127.0.0.1:1/v1"), Entry("where a proxy may be used", "http://models.example/v1"))
})
