//go:build browser

package browser

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestBrowser(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Second)
	RunSpecs(t, "browser")
}

var chromium context.Context

var _ = BeforeSuite(func() {
	var stop context.CancelFunc
	var err error
	chromium, stop, err = startChromium()
	DeferCleanup(stop)
	Expect(err).NotTo(HaveOccurred(), "Install Chromium, or name a browser in LABSPEC_CHROMIUM")
})

func startChromium() (context.Context, context.CancelFunc, error) {
	options := []chromedp.ExecAllocatorOption{
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		// Neither a page nor the browser can reach another machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// Back then builds the page again and restores its controls, as it does after a while or for a large page.
		chromedp.Flag("disable-back-forward-cache", true),
	}
	if program := os.Getenv("LABSPEC_CHROMIUM"); program != "" {
		options = append(options, chromedp.ExecPath(program))
	}
	ctx, stop := chromedp.NewContext(context.Background(), chromedp.WithAllocatorOptions(options...))
	return ctx, stop, chromedp.Do(ctx)
}

// A tab records what its pages ask for, and their errors.
type tab struct {
	ctx context.Context

	mu               sync.Mutex
	requests, faults []string
}

func newTab() *tab {
	GinkgoHelper()
	t := &tab{}
	ctx, closeTab := chromedp.NewContext(chromium, chromedp.WithListener(t.record))
	DeferCleanup(closeTab)
	Expect(chromedp.Do(ctx)).To(Succeed())
	var cancel context.CancelFunc
	t.ctx, cancel = context.WithTimeout(ctx, 3*time.Minute)
	DeferCleanup(cancel)
	t.resize(1100)
	return t
}

func (t *tab) record(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		// The browser's own controls have their icons as data.
		if event.Type != network.ResourceTypeDocument && !strings.HasPrefix(event.Request.URL, "data:") || strings.HasPrefix(event.Request.URL, "http") {
			t.requests = append(t.requests, event.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		t.faults = append(t.faults, (&chromedp.ExceptionError{ExceptionDetails: event.ExceptionDetails}).Error())
	case *log.EventEntryAdded:
		t.faults = append(t.faults, event.Entry.Text)
	}
}

// troubles lists the requests for anything but the page, and the errors.
func (t *tab) troubles() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Concat(t.requests, t.faults)
}

func addressOf(file string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/")}).String()
}

// open shows a report in a new tab. The spec fails if the page ever makes a request or an error.
func open(file string) *tab {
	GinkgoHelper()
	t := newTab()
	DeferCleanup(func() { Expect(t.troubles()).To(BeEmpty(), file) })
	t.do(chromedp.Navigate(addressOf(file)))
	return t
}

// drawn waits for the events that are due, and then for the cases.
const drawn = `new Promise((done) => {
	const check = () => document.querySelector("#cases:not([aria-busy=false])") ? setTimeout(check, 5) : done(true);
	requestAnimationFrame(() => setTimeout(check));
})`

func (t *tab) do(action chromedp.Action[chromedp.Void]) {
	GinkgoHelper()
	Expect(chromedp.Do(t.ctx, action)).To(Succeed())
	value[bool](t, drawn)
}

func value[T any](t *tab, expression string, args ...any) T {
	GinkgoHelper()
	result, err := chromedp.Run(t.ctx, chromedp.Evaluate[T](fmt.Sprintf(expression, args...), chromedp.EvalAwaitPromise))
	Expect(err).NotTo(HaveOccurred())
	return result
}

func (t *tab) click(selector string) { GinkgoHelper(); t.do(chromedp.Click(chromedp.CSS(selector))) }

func (t *tab) press(keys string) { GinkgoHelper(); t.do(chromedp.KeyEvent(keys)) }

func (t *tab) search(words string) {
	GinkgoHelper()
	t.click("#search")
	value[bool](t, `document.activeElement.select(), true`)
	t.press(words)
}

// pick chooses the option that starts with a label. A headless browser has no menu to click in.
func (t *tab) pick(selector, label string) {
	GinkgoHelper()
	value[bool](t, `(() => {
		const select = document.querySelector(%q);
		select.value = [...select.options].find((option) => option.text.startsWith(%q)).value;
		return select.dispatchEvent(new Event("change"));
	})()`, selector, label)
	value[bool](t, drawn)
}

// back goes back within the page.
func (t *tab) back() {
	GinkgoHelper()
	value[bool](t, `new Promise((done) => { addEventListener("hashchange", () => done(true)); history.back(); })`)
	value[bool](t, drawn)
}

// texts gives what a reader sees of each element that is shown, on one line.
func (t *tab) texts(selector string) []string {
	GinkgoHelper()
	return value[[]string](t, `[...document.querySelectorAll(%q)].filter((node) => (node.closest("select") ?? node).checkVisibility())
		.map((node) => node.innerText.replace(/\s+/g, " ").trim())`, selector)
}

func (t *tab) text(selector string) string {
	GinkgoHelper()
	return strings.Join(t.texts(selector), " | ")
}

// focus is the id of the element that has it, or else its text. That element must be within the window.
func (t *tab) focus() string {
	GinkgoHelper()
	Expect(value[bool](t, `(({ top, bottom }) => top >= 0 && bottom <= innerHeight)(document.activeElement.getBoundingClientRect())`)).To(BeTrue(), "the focus is in view")
	return value[string](t, `document.activeElement.id || document.activeElement.innerText`)
}

func (t *tab) resize(width int64) { GinkgoHelper(); t.do(chromedp.EmulateViewport(width, 700)) }

func (t *tab) prefer(scheme string) {
	GinkgoHelper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	Expect(chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})).Error().NotTo(HaveOccurred())
}
