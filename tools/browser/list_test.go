//go:build browser

package browser

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence/report"
)

// Of 60 cases, plain fails the 15 multiples of 4 and terse the 10 of 6. They share the 5 of 12.
var _ = Describe("the list of cases", Ordered, ContinueOnFailure, func() {
	var page string
	var t *tab
	BeforeAll(func() { page = pageOf(run(sums("", upTo(60)), failing(4, 6))) })
	BeforeEach(func() { t = open(page) })
	broken := []string{id(6), id(18), id(30), id(42), id(54)}

	It("counts and filters what a condition fixed, broke and shares with the other", func() {
		Expect(t.text("#change button")).To(Equal("All 60 | Fixed 10 | Broke 5 | Both right 40 | Both wrong 5"))
		t.click("#change-worse")
		Expect(t.texts("#list a")).To(Equal(broken))
		Expect(t.focus()).To(Equal("change-worse"))
		t.pick("#b", "plain")
		Expect(t.text("#a :checked")).To(Equal("terse"))
		Expect(t.text("#found")).To(Equal("10 of 60 cases"))
	})

	It("counts each filter's choices under the other filters, and clears them all", func() {
		t.pick("#outcome", "incorrect")
		Expect(t.text("#under option")).To(Equal("any (20) | plain (15) | terse (10)"))
		t.pick("#under", "terse")
		Expect(t.text("#outcome option")).To(Equal("any (60) | correct (50) | incorrect (10)"))
		Expect(t.text("#change button")).To(Equal("All 10 | Fixed 0 | Broke 5 | Both right 0 | Both wrong 5"))
		t.search("problem-001")
		Expect(t.texts("#list a")).To(Equal([]string{id(12), id(18)}))
		Expect(t.text("#outcome option")).To(Equal("any (10) | correct (8) | incorrect (2)"))
		t.click("#clear")
		Expect(t.text("#found")).To(Equal("60 cases, showing 1 to 25"))
		Expect(t.text("#outcome :checked, #under :checked")).To(Equal("any (60) | any (60)"))
		Expect(t.focus()).To(Equal("search"))
	})

	DescribeTable("search finds", func(words, found string) {
		t.search(words)
		Expect(t.text("#found")).To(Equal(found))
	},
		Entry("the question", "what IS 17 plus", "1 of 60 cases"),
		Entry("a job's name", "0017/terse", "1 of 60 cases"),
		Entry("a reply", "perhaps seven.", "20 of 60 cases"),
		Entry("an outcome", "incorrect", "20 of 60 cases"),
		Entry("an outcome under a condition", "terse incorrect", "10 of 60 cases"),
		Entry("a reply under a condition", "plain perhaps", "15 of 60 cases"),
		Entry("no pattern", "What.*", "0 of 60 cases"),
	)

	It("shows the list that its filters name after Back from another page", func() {
		t.pick("#outcome", "incorrect")
		t.search("problem-001")
		t.do(chromedp.Navigate(addressOf(saved("<title>Elsewhere</title>"))))
		t.do(chromedp.NavigateBack())
		Expect(t.text("#outcome :checked")).To(Equal("incorrect (3)"))
		Expect(value[string](t, `document.getElementById("search").value`)).To(Equal("problem-001"))
		Expect(t.texts("#list a")).To(Equal([]string{id(12), id(16), id(18)}))
	})

	It("undoes a filter with Back, and a search as a whole", func() {
		t.click("#change-worse")
		t.search("problem-001")
		t.back()
		Expect(t.texts("#list a")).To(Equal(broken))
		t.back()
		Expect(t.text("#found")).To(HavePrefix("60 cases"))
		Expect(t.texts("#counting, #swap, #change-disagree")).To(BeEmpty())
	})

	It("takes the focus into a case, through the cases, and with Back to the last one's row", func() {
		t.click("#change-worse")
		t.do(chromedp.Focus(chromedp.CSS("#list li:nth-child(2) a")))
		t.press(kb.Enter)
		Expect(t.focus()).To(Equal("case-name"))
		t.click("#case-next")
		t.press(kb.Enter)
		Expect(t.text("#case-name")).To(Equal(id(42) + " broke"))
		Expect(t.focus()).To(Equal("case-next"))
		t.back()
		Expect(t.texts("#list a")).To(Equal(broken))
		Expect(t.focus()).To(Equal(id(42)))
	})

	It("takes the focus and the view to the top of the next page", func() {
		t.click("#page-next")
		Expect(t.focus()).To(Equal("found"))
		t.press(kb.Tab)
		Expect(t.focus()).To(Equal(id(26)))
	})

	It("opens a case from its address, and survives an address that names nothing", func() {
		t.click("#list li:nth-child(3) a")
		t.do(chromedp.Reload())
		Expect(t.text("#case-name")).To(Equal(id(3)))
		value[string](t, `location.hash = "cases&case=gone&a=9&b=x&score=-1&page=99&change=worse"`)
		Eventually(t.texts).WithArguments("#list a").Should(Equal(broken))
	})

	It("cuts no id and no condition's name, however narrow", func() {
		for _, width := range []int64{1100, 700, 390} {
			t.resize(width)
			Expect(t.text("#list li:first-child :is(a, .condition)")).To(Equal(id(1) + " | plain | terse"))
			Expect(value[int](t, `[...document.querySelectorAll("#list :is(.about, .cell)")].filter((node) => node.scrollWidth > node.clientWidth).length`)).To(BeZero())
		}
	})
})

var _ = Describe("four conditions", func() {
	It("have the chosen two side by side, filters over all, and a baseline that stays", func() {
		t := open(pageOf(run(fourWays(12), failing(4, 6))))
		Expect(t.text("#change-all-wrong, #change-disagree")).To(Equal("All 4 wrong 1 | Any disagree 3"))
		t.click("#change-all-wrong")
		Expect(t.texts("#list a")).To(Equal([]string{id(12)}))
		t.pick("#a", "plain2")
		t.do(chromedp.Focus(chromedp.CSS("#b")))
		t.press(kb.ArrowDown)
		Expect(t.text("#list .condition")).To(Equal("plain2 | terse2 | plain | terse"))
		t.click("#swap")
		t.click("#list a")
		Expect(t.text(".side h5")).To(Equal("terse2 | plain2 | plain | terse"))
	})
})

var _ = Describe("a large page", func() {
	It("searches and opens a case that is packed", func() {
		t := open(pageOf(run(sums(strings.Repeat("A line.\n", 2000), upTo(300)), failing(4, 6))))
		Expect(value[string](t, `typeof runs[0].chunks.at(-1).body`)).To(Equal("string"))
		t.search("It is 1299.")
		t.click("#list a")
		Expect(t.text("#case-name, .prompt .fold")).To(Equal(id(299) + " | Show 1,999 more lines"))
	})
})

var _ = Describe("a comparison", func() {
	It("is one click from a fall in the index, and links the first few cases that broke", func() {
		runs, site := GinkgoT().TempDir(), GinkgoT().TempDir()
		Expect(simulate(sums("", upTo(30)), failing(4, 6), filepath.Join(runs, "monday"))).To(Succeed())
		Expect(simulate(sums("", upTo(30)), failing(4, 1), filepath.Join(runs, "tuesday"))).To(Succeed())
		Expect(report.WriteSite(GinkgoT().Context(), runs, site)).To(HaveLen(2))
		t := open(filepath.Join(site, "index.html"))
		t.do(chromedp.Navigate(value[string](t, `document.querySelector(".trend small a").href`)))
		Expect(t.text("#b :checked, #found")).To(Equal("terse (B) against terse (A) | 25 cases"))
		Expect(t.texts("td a")).To(HaveLen(10))
		t.click("tr:nth-child(6) td a")
		Expect(t.text("#case-name")).To(Equal(id(7) + " broke"))
		Expect(t.focus()).To(Equal("case-name"))
	})

	It("sets each case against its partner, wherever that is in the other run", func() {
		later := append(upTo(12)[1:], 13)
		slices.Reverse(later)
		t := open(comparisonOf(run(sums("", upTo(12)), failing(4, 6)), run(sums("Think.\n", later), failing(4, 5))))
		Expect(t.text("#b :checked")).To(Equal("terse (B) against terse (A)"))
		Expect(t.text("#change button")).To(Equal("All 11 | Fixed 2 | Broke 2 | Both right 7 | Both wrong 0"))
		t.click("#change-worse")
		t.click("#list a")
		Expect(t.text("#case-name, .only, .side :is(h5, pre)")).To(Equal(id(10) + " broke | only terse (B) Think. | terse (A) | It is 1010. | terse (B) | Perhaps seven."))
		t.click("#to-list")
		t.pick("#b", "plain")
		Expect(t.text("#change button")).To(Equal("All 11 | Fixed 0 | Broke 0 | Both right 8 | Both wrong 3"))
	})
})
