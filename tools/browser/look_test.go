//go:build browser

package browser

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/experiments/blindab"
	"github.com/labspec/labspec/fakes"
)

// colours defines WCAG's luminance, of a list of colours painted over one another.
const colours = `
const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const luminance = (layers) => {
	for (canvas.fillStyle of ["white", ...layers]) canvas.fillRect(0, 0, 1, 1);
	const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v / 255).map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
	return 0.2126 * r + 0.7152 * g + 0.0722 * b;
};
const behind = (node) => node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
`

// faintText lists the text whose contrast is under 4.5 to 1.
func (t *tab) faintText() []string {
	GinkgoHelper()
	return value[[]string](t, `(() => {%s
		return [...document.querySelectorAll("main *:not(:disabled, svg *)")].filter((node) => {
			if (!node.checkVisibility() || ![...node.childNodes].some((child) => child.data?.trim())) return false;
			const [a, b] = [luminance(behind(node)), luminance([getComputedStyle(node).color])].map((l) => l + 0.05);
			return Math.max(a / b, b / a) < 4.5;
		}).map((node) => node.outerHTML.slice(0, 100));
	})()`, colours)
}

func (t *tab) expectReadable() {
	GinkgoHelper()
	for scheme, brightness := range map[string]OmegaMatcher{"light": BeNumerically(">", 0.9), "dark": BeNumerically("<", 0.05)} {
		t.prefer(scheme)
		Expect(value[float64](t, `(() => {%s return luminance(behind(document.body)); })()`, colours)).To(brightness, scheme)
		Expect(t.faintText()).To(BeEmpty(), scheme)
	}
	Expect(value[int](t, `document.documentElement.scrollWidth`)).To(BeNumerically("<=", 390))
}

var _ = Describe("every page", func() {
	pages := []TableEntry{
		Entry("a reply without spaces", func() string { return pageOf(run(sums("", upTo(2)), fakes.Always(strings.Repeat("long", 200)))) }),
		Entry("a judged run", func() string { return pageOf(run(blindab.New(blindab.Config{}), fakes.Simulated())) }),
		Entry("four conditions", func() string { return pageOf(run(fourWays(12), failing(4, 6))) }),
		Entry("a workspace", func() string { return pageOf(run(repairs())) }),
		Entry("episodes", func() string { return pageOf(run(refunds())) }),
		Entry("a comparison", func() string {
			return comparisonOf(run(sums("", upTo(12)), failing(4, 6)), run(sums("", upTo(12)), failing(1, 5)))
		}),
	}
	recorded, _ := filepath.Glob("../../evidence/runs/2*") // the pattern is valid
	for _, dir := range append(recorded, "../../evidence/runs/format-1/live") {
		pages = append(pages, Entry(filepath.Base(dir), func() string { return pageOf(dir) }))
	}

	DescribeTable("is readable at 390 px, light and dark, and makes no request", func(page func() string) {
		t := open(page())
		t.resize(390)
		t.expectReadable()
		t.click("#list li:last-child a")
		value[bool](t, `document.querySelectorAll("details").forEach((node) => node.open = true), true`)
		t.resize(390)
		t.expectReadable()
	}, pages)

	It("has a table's conclusion in view at 390 px", func() {
		t := open(pageOf(run(sums("", upTo(12)), failing(4, 6))))
		t.resize(390)
		Expect(t.texts(".worded td:last-child")).To(ContainElement("inconclusive"))
		Expect(value[bool](t, `[...document.querySelectorAll(".worded td:last-child")].every((cell) => cell.getBoundingClientRect().right <= 390)`)).To(BeTrue())
	})

	It("is joined by a list of runs that is as readable", func() {
		site := filepath.Join(GinkgoT().TempDir(), "site")
		Expect(report.WriteSite(GinkgoT().Context(), "../../evidence/runs", site)).Error().NotTo(HaveOccurred())
		t := open(filepath.Join(site, "index.html"))
		t.resize(390)
		t.expectReadable()
	})
})

var _ = Describe("the checks of a page", func() {
	It("notice a request, an error and faint text", func() {
		server := httptest.NewServer(http.NotFoundHandler())
		DeferCleanup(server.Close)
		t := newTab()
		t.do(chromedp.Navigate(addressOf(saved(`<main><p style="color: #999">Faint</p><img src="` + server.URL + `/pixel"><script>broken()</script></main>`))))
		Eventually(t.troubles).Should(ContainElements(server.URL+"/pixel", ContainSubstring("broken is not defined")))
		Expect(t.faintText()).To(HaveLen(1))
	})
})
