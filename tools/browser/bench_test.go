//go:build browser

package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence/report"
)

// BenchmarkPage times a page until its cases are listed, and a search of all their text.
func BenchmarkPage(b *testing.B) {
	g := NewWithT(b)
	ctx, stop, err := startChromium()
	defer stop()
	g.Expect(err).NotTo(HaveOccurred())
	for _, attempts := range []int{50, 5_000, 100_000} {
		b.Run(fmt.Sprint("attempts=", attempts), func(b *testing.B) {
			g, dir := NewWithT(b), filepath.Join(b.TempDir(), "run")
			exp := sums("", upTo(attempts/2))
			exp.Design.Protocol.Concurrency = 64
			g.Expect(simulate(exp, failing(4, 6), dir)).To(Succeed())
			page, err := os.Create(dir + ".html")
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(report.Write(page, dir, report.HTML)).To(Succeed())
			g.Expect(page.Close()).To(Succeed())
			info, err := os.Stat(page.Name())
			g.Expect(err).NotTo(HaveOccurred())

			milliseconds := func(expression string) float64 {
				took, err := chromedp.Run(ctx, chromedp.Evaluate[float64](expression, chromedp.EvalAwaitPromise))
				g.Expect(err).NotTo(HaveOccurred())
				return took
			}
			var opening, searching float64
			for b.Loop() {
				g.Expect(chromedp.Do(ctx, chromedp.Navigate("about:blank"), chromedp.Navigate(addressOf(page.Name())))).To(Succeed())
				opening += milliseconds(drawn + `.then(() => performance.now())`)
				searching += milliseconds(`((start) => choose({ search: "perhaps" }).then(() => performance.now() - start))(performance.now())`)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(opening/float64(b.N), "ms/open")
			b.ReportMetric(searching/float64(b.N), "ms/search")
			b.ReportMetric(float64(info.Size())/1e6, "MB")
		})
	}
}
