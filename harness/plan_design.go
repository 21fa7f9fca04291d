package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// maxConcurrency is far above any provider's limit, and keeps a typo from opening a million sockets.
const maxConcurrency = 4096

var (
	experimentName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)
	retryable      = regexp.MustCompile(`^(408|409|425|429|5\d\d|5xx|transport_error|protocol_error)$`)
	// The protocol owns these: set in extra_body they would make the plan lie about the request.
	reservedFields = []string{"model", "messages", "system", "stream", "n", "temperature", "max_tokens", "max_completion_tokens"}
)

// completeDesign fills in the defaults and refuses what cannot be run. The default budget waits for
// the number of jobs.
func completeDesign(d Design) (Design, error) {
	d.Version = cmp.Or(d.Version, 1)
	d.Analysis.Alpha = cmp.Or(d.Analysis.Alpha, 0.05)
	switch {
	case !experimentName.MatchString(d.Experiment) || utf8.RuneCountInString(d.Experiment) > 64:
		return d, fmt.Errorf("the experiment's name %q becomes part of folder names; use up to 64 letters, digits, dots, dashes and underscores", d.Experiment)
	case d.Version < 1:
		return d, fmt.Errorf("version is %d; versions count from 1", d.Version)
	case len(d.Conditions) == 0:
		return d, errors.New("the design has no conditions; list them in Design.Conditions")
	case !(d.Analysis.Alpha > 0 && d.Analysis.Alpha <= 0.5):
		return d, fmt.Errorf("alpha is %v; give a level above 0 and at most 0.5, such as 0.05", d.Analysis.Alpha)
	}
	for i, condition := range d.Conditions {
		if condition == "" || slices.Contains(d.Conditions[:i], condition) {
			return d, fmt.Errorf("condition %d is named %q; give each condition a name of its own", i+1, condition)
		}
	}
	for _, c := range d.Analysis.Contrasts {
		if c.A == c.B || !slices.Contains(d.Conditions, c.A) || !slices.Contains(d.Conditions, c.B) {
			return d, fmt.Errorf("cannot contrast %q with %q; name two of %s", c.A, c.B, strings.Join(d.Conditions, ", "))
		}
	}
	err := cmp.Or(checkLevelContrasts(d), checkLooks(d))
	if err != nil {
		return d, err
	}
	if d.Scores, err = completeMeasures(d.Scores); err != nil {
		return d, err
	}
	if d.Protocol, err = completeProtocol(d.Protocol); err != nil {
		return d, fmt.Errorf("protocol: %w", err)
	}
	return d, nil
}

func checkLevelContrasts(d Design) error {
	for i, c := range d.Analysis.LevelContrasts {
		switch {
		case d.Analysis.Judging != nil:
			return errors.New("a judged design has one contrast, on which its verdict rests; leave out Analysis.LevelContrasts")
		case c.Factor == "" || c.A.Level == "" || c.B.Level == "":
			return fmt.Errorf("level contrast %d needs a factor, and a level of it on each side", i+1)
		case !slices.Contains(d.Conditions, c.A.Condition) || !slices.Contains(d.Conditions, c.B.Condition):
			return fmt.Errorf("level contrast %d has the conditions %q and %q; choose from %s", i+1, c.A.Condition, c.B.Condition, strings.Join(d.Conditions, ", "))
		case (c.A.Condition == c.B.Condition) == (c.A.Level == c.B.Level):
			return fmt.Errorf("level contrast %d must change one thing; give it one condition at two levels, or two conditions at one level", i+1)
		}
	}
	return nil
}

func completeProtocol(p Protocol) (Protocol, error) {
	p.Temperature = cmp.Or(p.Temperature, new(Temperature))
	p.MaxTokens = cmp.Or(p.MaxTokens, 1024)
	p.Pause = cmp.Or(p.Pause, new(Duration))
	p.Concurrency = cmp.Or(p.Concurrency, 1)
	p.ConnectTimeout = cmp.Or(p.ConnectTimeout, Duration(10*time.Second))
	p.Timeout = cmp.Or(p.Timeout, Duration(90*time.Second))
	p.MaxFailures = cmp.Or(p.MaxFailures, 2)
	if p.Budget < 0 || p.TokenBudget < 0 || p.MaxFailures < 0 || p.ConnectTimeout < 0 || p.Timeout < 0 {
		return p, errors.New("a budget, timeout or max_failures is negative; leave it out for the default")
	}
	var err error
	if p.Params, err = completeParams(p.Params); err != nil {
		return p, err
	}
	if p.Retries != nil {
		retries := *p.Retries
		retries.MaxWait = cmp.Or(retries.MaxWait, Duration(time.Minute))
		if retries.PerJob < 1 || retries.PerJob > 100 || retries.MaxWait < 0 || len(retries.On) == 0 {
			return p, errors.New("retries needs the failures and from 1 to 100 tries, such as {on: [429, 5xx], per_job: 2}")
		}
		for _, failure := range retries.On {
			if !retryable.MatchString(failure) {
				return p, fmt.Errorf("cannot retry on %q; use 408, 409, 425, 429, a status from 500 up, 5xx, transport_error or protocol_error", failure)
			}
		}
		p.Retries = &retries
	}
	switch {
	case !(p.MaxCost == 0 || p.MaxCost >= 1e-6 && p.MaxCost <= 1e9):
		return p, fmt.Errorf("max_cost is %v; give dollars above 0, such as 5 or 0.25", p.MaxCost)
	case p.RPM < 0 || p.TPM < 0:
		return p, errors.New("rpm or tpm is negative; leave it out for no limit")
	case !(p.MinComplete >= 0 && p.MinComplete <= 1):
		return p, fmt.Errorf("min_complete is %v; give a share from 0 to 1, such as 0.95", p.MinComplete)
	}
	if p.Resend != nil && (*p.Resend < 0 || *p.Resend > 100) {
		return p, fmt.Errorf("resend is %d; give 0 to 100", *p.Resend)
	}
	for _, tag := range p.ReasoningTags {
		if strings.TrimSpace(tag.Open) == "" || strings.TrimSpace(tag.Close) == "" {
			return p, errors.New(`each of reasoning_tags needs both marks, such as {open: "<scratch>", close: "</scratch>"}`)
		}
	}
	return p, checkPacing(p)
}

func checkPrices(prices map[string]Price) error {
	for _, model := range slices.Sorted(maps.Keys(prices)) {
		p := prices[model]
		for _, dollars := range []*float64{&p.Input, &p.Output, p.CachedInput, p.CacheWrite, p.CacheWriteLong} {
			if dollars != nil && !(*dollars >= 0 && *dollars <= 5000) {
				return fmt.Errorf("a price of %s is %v; give dollars for a million tokens, from 0 to 5000", model, *dollars)
			}
		}
		// Many price lists are for one token. Taken as they are, they would let a run spend a million times its cap.
		if dearer := max(p.Input, p.Output); dearer > 0 && dearer < 0.001 {
			return fmt.Errorf("a price of %s is %v, which looks like that of one token; give dollars for a million tokens, such as %.6g", model, dearer, dearer*1e6)
		}
		if (p.Input == 0) != (p.Output == 0) {
			return fmt.Errorf("%s has a price for only one of input and output; give both, such as {input: 2, output: 8}", model)
		}
	}
	return nil
}

func checkPacing(p Protocol) error {
	switch {
	case *p.Pause < 0:
		return fmt.Errorf("the pause is %s; give 0s or more", p.Pause)
	case p.Concurrency < 1 || p.Concurrency > maxConcurrency:
		return fmt.Errorf("concurrency is %d; give 1 to %d", p.Concurrency, maxConcurrency)
	case *p.Pause > 0 && p.Concurrency > 1:
		return fmt.Errorf("a pause of %s cannot be kept with concurrency %d; set the pause to 0s (--pause, LABSPEC_PAUSE) or concurrency to 1", p.Pause, p.Concurrency)
	}
	return nil
}

// completeParams puts extra_body in canonical form, so that its spelling is not part of a hash.
func completeParams(p Params) (Params, error) {
	if p.MaxTokens < 0 {
		return p, fmt.Errorf("max_tokens is %d; give 1 or more", p.MaxTokens)
	}
	if p.Temperature != nil {
		if err := new(Temperature).UnmarshalText([]byte(p.Temperature.String())); err != nil {
			return p, err
		}
	}
	if len(p.ExtraBody) == 0 {
		p.ExtraBody = nil
		return p, nil
	}
	body := jsontext.Value(p.ExtraBody).Clone()
	var members map[string]json.RawMessage
	if body.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil || json.Unmarshal(body, &members) != nil {
		return p, errors.New(`extra_body is not a JSON object with unique names; write it like {"seed": 7}`)
	}
	for _, field := range reservedFields {
		if _, set := members[field]; set {
			return p, fmt.Errorf("extra_body sets %q, which labspec sends itself; remove it, and use the protocol's or the target's own setting", field)
		}
	}
	// Hashes use RFC 8785, which would round such a number and so hide a change to it.
	if rounded := body.Clone(); rounded.Canonicalize() != nil || string(rounded) != string(body) {
		return p, errors.New("extra_body holds an integer above 2^53, which JSON cannot carry exactly; use a smaller one")
	}
	p.ExtraBody = json.RawMessage(body)
	if len(members) == 0 {
		p.ExtraBody = nil
	}
	return p, nil
}

func hasMember(object json.RawMessage, name string) bool {
	var members map[string]json.RawMessage
	return name != "" && json.Unmarshal(object, &members) == nil && members[name] != nil
}

// DeviationsFromEnv reads LABSPEC_PAUSE, LABSPEC_CONCURRENCY, LABSPEC_TEMPERATURE,
// LABSPEC_MAX_TOKENS and LABSPEC_TIMEOUT through getenv.
func DeviationsFromEnv(getenv func(string) string) (Deviations, error) {
	var d Deviations
	count := func(into *int) func([]byte) error {
		return func(text []byte) (err error) {
			if *into, err = strconv.Atoi(string(text)); err != nil || *into < 1 {
				return fmt.Errorf("%q is not a count; write a whole number from 1 up", text)
			}
			return nil
		}
	}
	for _, setting := range []struct {
		variable, flag string
		parse          func([]byte) error
	}{
		{"LABSPEC_PAUSE", "--pause", func(text []byte) error { d.Pause = new(Duration); return d.Pause.UnmarshalText(text) }},
		{"LABSPEC_CONCURRENCY", "--concurrency", count(&d.Concurrency)},
		{"LABSPEC_TEMPERATURE", "--temperature", func(text []byte) error {
			d.Temperature = new(Temperature)
			return d.Temperature.UnmarshalText(text)
		}},
		{"LABSPEC_MAX_TOKENS", "--max-tokens", count(&d.MaxTokens)},
		{"LABSPEC_TIMEOUT", "--timeout", func(text []byte) error {
			if err := d.Timeout.UnmarshalText(text); err != nil || d.Timeout > 0 {
				return err
			}
			return errors.New("every request has a time limit; give a long one, such as 1h")
		}},
	} {
		if text := strings.TrimSpace(getenv(setting.variable)); text != "" {
			if err := setting.parse([]byte(text)); err != nil {
				return Deviations{}, fmt.Errorf("%s (%s): %w", setting.variable, setting.flag, err)
			}
		}
	}
	return d, nil
}

// deviate keeps the deviations that really differ from the design, and checks the result.
func deviate(design Design, d Deviations) (Deviations, error) {
	p := design.Protocol
	if d.Pause != nil && *d.Pause == *p.Pause {
		d.Pause = nil
	}
	if d.Temperature != nil && *d.Temperature == *p.Temperature {
		d.Temperature = nil
	}
	if d.Concurrency == p.Concurrency {
		d.Concurrency = 0
	}
	if d.MaxTokens == p.MaxTokens {
		d.MaxTokens = 0
	}
	if d.Timeout == p.Timeout {
		d.Timeout = 0
	}
	_, err := completeProtocol(evidence.Setup{Design: design, Deviations: d}.Protocol())
	return d, err
}
