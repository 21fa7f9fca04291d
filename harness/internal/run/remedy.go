package run

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
)

// A Rerun is how a new run must differ from one with gaps, to fill them.
type Rerun struct {
	// Reuse says that it takes that run's replies.
	Reuse bool
	// Variable, if set, is the LABSPEC_ variable that must have this Value.
	Variable, Value string
}

// Rerun carries the remedy for the run's stop, or for its failures, where a setting is that.
func (r Remainder) Rerun(stop evidence.Stop) Rerun {
	const roomToThink = 16_000
	c := r.causes
	switch {
	case stop == evidence.StopPromptCut:
		return Rerun{}
	case stop == evidence.StopCutOff:
		return Rerun{Variable: maxTokensVariable, Value: strconv.Itoa(max(2*c.cutOff().limit, roomToThink))}
	case c.remedy.Variable != "":
		remedy := c.remedy
		remedy.Reuse = c.hasReplies() // a run on another API could take none, and would be refused for trying
		return remedy
	}
	return Rerun{Reuse: true}
}

const (
	maxTokensVariable   = "LABSPEC_MAX_TOKENS"
	temperatureVariable = "LABSPEC_TEMPERATURE"
)

// settingHint matches the end of a transport's hint. A server writes the rest of an error, so it allows no setting
// that could send a request elsewhere.
var settingHint = regexp.MustCompile(
	`set (LABSPEC_(?:MAX_TOKENS|(?:[A-Z0-9_]+_)?(?:TOKEN_FIELD|API)))(?: \([a-z-]+\))? to ` +
		`([1-9]\d{0,7}|max_tokens|max_completion_tokens|openai|responses|anthropic)$`)

// gapCauses is what a run's records say of why it has gaps.
type gapCauses struct {
	setup evidence.Setup
	roles map[string]*roleRecord
	// sent counts the requests that were not reused, and answered their responses.
	sent, answered int
	// remedy is the first that a lost job's failure names, and isOwn says that a flag could not apply it.
	remedy Rerun
	isOwn  bool
	// rejected counts the lost jobs that the server found fault with, and overflowed those of them that were too long.
	rejected, overflowed int
}

type roleRecord struct {
	// replies counts the responses, of which empty ones were cut off before they said anything.
	replies, empty int
	// limit is the highest that cut one off, and ownLimit says that a job or an agent set it.
	limit    int
	ownLimit bool
	// atMost says that the model allows no higher one.
	atMost bool
	// notServed says that some request found no such model or API at the address.
	notServed bool
}

func newGapCauses(setup evidence.Setup) gapCauses {
	return gapCauses{setup: setup, roles: map[string]*roleRecord{}}
}

func (c *gapCauses) role(job evidence.Job, try *evidence.AttemptRun) *roleRecord {
	name := cmp.Or(try.Role, job.Role)
	c.roles[name] = cmp.Or(c.roles[name], &roleRecord{})
	return c.roles[name]
}

// ownParams are those of a request that stand over the protocol's, and so over any deviation.
func ownParams(job evidence.Job, ran evidence.JobRun, try *evidence.AttemptRun) evidence.Params {
	if try.Purpose == evidence.PurposeUser {
		return evidence.Params{MaxTokens: job.Episode.User.MaxTokens}
	}
	own := job.Params
	for _, step := range ran.Attempts { // a retry does not repeat what the agent gave
		if step.Given != nil && step.Step == try.Step {
			own = step.Given.Params.Over(own)
		}
	}
	return own
}

func (c *gapCauses) addReplies(job evidence.Job, ran evidence.JobRun) {
	for _, try := range ran.Attempts {
		if try.From == nil {
			c.sent++
		}
		if try.Class() != evidence.ClassResponse {
			continue
		}
		role, result := c.role(job, try), try.Result
		role.replies++
		if try.From == nil {
			c.answered++
		}
		if result.Finish == evidence.FinishLength && strings.TrimSpace(result.Text) == "" {
			own := ownParams(job, ran, try)
			limit := c.setup.Request(evidence.Job{Role: cmp.Or(try.Role, job.Role), Params: own}, nil).MaxTokens
			role.empty++
			role.atMost = role.atMost || result.MaxTokens > 0
			role.limit, role.ownLimit = max(role.limit, limit), role.ownLimit || own.MaxTokens != 0
		}
	}
}

func (c *gapCauses) addLost(job evidence.Job, ran evidence.JobRun) {
	if len(ran.Attempts) == 0 {
		return
	}
	last := ran.Attempts[len(ran.Attempts)-1]
	if last.Result == nil || last.Class() == evidence.ClassResponse {
		return
	}
	status := statusOf(last.Result.Reply)
	switch {
	case status == 404 || status == 405 || status/100 == 3:
		c.role(job, last).notServed = true
	case last.Result.Overflow:
		c.rejected++
		c.overflowed++
	case status == 400 || status == 422:
		c.rejected++
	}
	if c.remedy.Variable == "" {
		own := ownParams(job, ran, last)
		c.remedy = remedyFor(last, c.setup)
		c.isOwn = c.remedy.Variable == temperatureVariable && own.Temperature != nil ||
			c.remedy.Variable == maxTokensVariable && own.MaxTokens != 0
	}
}

func remedyFor(failed *evidence.AttemptRun, setup evidence.Setup) Rerun {
	if hint := settingHint.FindStringSubmatch(failed.Result.Error); hint != nil {
		return Rerun{Variable: hint[1], Value: hint[2]}
	}
	if strings.Contains(failed.Result.Error, temperatureVariable+"=none") {
		return Rerun{Variable: temperatureVariable, Value: "none"}
	}
	timeout := time.Duration(setup.Protocol().Timeout)
	if !setup.Batch && failed.Class() == evidence.ClassTransportError && failed.Ended.Sub(failed.Started) >= timeout {
		return Rerun{Variable: "LABSPEC_TIMEOUT", Value: max(2*timeout, 10*time.Minute).String()}
	}
	return Rerun{}
}

// hasReplies counts those that the run could have taken from its own sources.
func (c gapCauses) hasReplies() bool { return c.answered > 0 || len(c.setup.Reuses) > 0 }

// cutOff returns the role with the most empty replies.
func (c gapCauses) cutOff() (most roleRecord) {
	for _, name := range slices.Sorted(maps.Keys(c.roles)) {
		if c.roles[name].empty > most.empty {
			most = *c.roles[name]
		}
	}
	return most
}

// ownSetting names the one that must change, if a job or an agent sets it for itself.
func (c gapCauses) ownSetting(stop evidence.Stop) string {
	switch {
	case stop == evidence.StopCutOff && c.cutOff().ownLimit:
		return "max_tokens"
	case c.isOwn && stop != evidence.StopCutOff:
		return strings.ToLower(strings.TrimPrefix(c.remedy.Variable, "LABSPEC_"))
	}
	return ""
}

// misdirected names a role whose requests never found their model, where no hint says what would.
func (c gapCauses) misdirected() string {
	for _, name := range slices.Sorted(maps.Keys(c.roles)) {
		if role := c.roles[name]; role.notServed && role.replies == 0 && c.remedy.Variable == "" {
			return name
		}
	}
	return ""
}

// areLasting is true if the lost jobs were all too long for the model, or were rejected again by a run that was to
// finish them.
func (c gapCauses) areLasting(lost int) bool {
	rejectedAgain := len(c.setup.Reuses) > 0 && c.answered == 0 && c.rejected == lost
	return lost > 0 && (c.overflowed == lost || rejectedAgain)
}
