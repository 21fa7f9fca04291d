package spec

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/relay"
)

// T is a test: a *testing.T, or GinkgoT().
type T interface {
	Cleanup(func())
	Errorf(format string, args ...any)
	Failed() bool
	Fatalf(format string, args ...any)
	Helper()
	Logf(format string, args ...any)
	Name() string
	Skipped() bool
}

// Client returns an HTTP client for the code under test to call its models with:
//
//	client := openai.NewClient(option.WithHTTPClient(spec.Client(t)))
//
// Under go test it replays the test's recording from testdata/labspec, needs no key, and reaches no network. A request
// that the recording lacks fails the test, with a diff from the nearest one that it has. For libraries that insist on
// a key, OPENAI_API_KEY and ANTHROPIC_API_KEY hold a stand-in during the test, if they were empty.
//
// Under go test -tags live it sends those requests, with the code's own address, key and model, and replaces the
// recording if the test passes. LABSPEC_FRESH=1 sends them all again. A test may make 500 calls, and spend $2 and a
// million tokens: see [MaxCalls] and [MaxCost].
//
// So that the cap holds, a live call with no output limit is given one of 16,000 tokens. A stream arrives whole. A
// replayed reply has a placeholder for its reasoning, so record a new step after it on the same machine within 30
// days, or afresh.
//
// It serves Chat Completions, Responses, Messages and embeddings. The clients of one test share its recording.
func Client(t T, options ...Option) *http.Client {
	t.Helper()
	var set clientOptions
	for _, option := range options {
		if err := option(&set); err != nil {
			t.Fatalf("spec.Client: %v", err)
		}
	}
	if set.fake != nil || !liveTag {
		t.Cleanup(lendKeys())
	}
	if set.fake != nil {
		return fakeClient(t, set.fake)
	}
	r, err := recorderOf(t, set.limits)
	if err != nil {
		t.Fatalf("spec.Client: %v", err)
	}
	return relay.DirectClient(r.mask(set.masks, r.call), r.fail)
}

// An Option changes a [Client].
type Option func(*clientOptions) error

type clientOptions struct {
	limits
	masks []*regexp.Regexp
	fake  harness.Transport
}

// limits are those of a live test. A zero is the default.
type limits struct {
	calls  int
	cost   float64
	prices map[string]harness.Price
}

// Mask names text that varies from run to run, such as a date or an id, by a regular expression. The model is sent
// that text, but the recording neither stores it with the request nor compares it.
func Mask(pattern string) Option {
	return func(o *clientOptions) error {
		mask, err := regexp.Compile(pattern)
		if err != nil {
			return fmt.Errorf("Mask needs a regular expression: %w", err)
		}
		if mask.MatchString("") {
			return fmt.Errorf("Mask(%q) matches an empty text, and so everywhere; write + in place of *", pattern)
		}
		o.masks = append(o.masks, mask)
		return nil
	}
}

// MaxCalls is the most calls that a live test may make, up to 10,000.
func MaxCalls(calls int) Option {
	return func(o *clientOptions) error {
		if calls < 1 || calls > mostCalls {
			return fmt.Errorf("MaxCalls is %d; give 1 to %d", calls, mostCalls)
		}
		o.calls = calls
		return nil
	}
}

// MaxCost is the most dollars that a live test may spend, in place of the default limits on money and tokens. A model
// whose price is not known then needs a [Price].
func MaxCost(dollars float64) Option {
	return func(o *clientOptions) error {
		if !(dollars > 0) {
			return fmt.Errorf("MaxCost is %v; give an amount above 0", dollars)
		}
		o.cost = dollars
		return nil
	}
}

// Price gives a model's price, in dollars for a million tokens, in place of the known one.
func Price(model string, price harness.Price) Option {
	return func(o *clientOptions) error {
		if o.prices == nil {
			o.prices = map[string]harness.Price{}
		}
		o.prices[model] = price
		return nil
	}
}

// Fake has a fake answer every call, with or without the tag live. Nothing is recorded or retried, so the code itself
// meets each fault:
//
//	spec.Client(t, spec.Fake(fakes.Script(fakes.Status(429), fakes.Say("billing"))))
func Fake(fake harness.Transport) Option {
	return func(o *clientOptions) error {
		if fake == nil {
			return fmt.Errorf("Fake was given nil; give it one such as fakes.Script(...)")
		}
		o.fake = fake
		return nil
	}
}

func fakeClient(t T, fake harness.Transport) *http.Client {
	server := fakes.NewServer(fake)
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL) // httptest wrote it
	return &http.Client{Transport: toHost{address.Host, &http.Transport{DisableKeepAlives: true}}}
}

// toHost sends every request to one server on loopback.
type toHost struct {
	host string
	next http.RoundTripper
}

func (t toHost) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", t.host
	return t.next.RoundTrip(r)
}
