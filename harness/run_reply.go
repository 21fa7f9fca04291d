package harness

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/policy"
	"github.com/labspec/labspec/harness/internal/reasoning"
	"github.com/labspec/labspec/harness/internal/secret"
)

const (
	// maxText keeps any transport's reply within what the evidence reader accepts.
	maxText = 32 << 20
	// maxCount is the largest token count believed. It keeps every sum from overflowing.
	maxCount = 1 << 40
)

// withoutReasoning applies a design's own tags to any transport's reply.
func withoutReasoning(r Reply, named []evidence.ReasoningTag) Reply {
	if len(named) == 0 {
		return r
	}
	tags := make([]reasoning.Tag, len(named))
	for i, tag := range named {
		tags[i] = reasoning.Tag(tag)
	}
	answer, dropped := reasoning.Drop(r.Text, tags...)
	r.Text, r.Error, r.Reasoning = answer, reasoning.Scrub(r.Error, tags...), r.Reasoning || dropped
	return r
}

// storable makes any transport's reply one that the format can hold and the audit accepts.
func storable(r Reply, format int) Reply {
	if format == evidence.Format {
		r.Tools, r.Carry, r.Overflow, r.Usage = nil, nil, false, evidence.Usage{Input: r.Usage.Input, Output: r.Usage.Output, Total: r.Usage.Total}
	}
	if r.Carry != nil && len(r.Carry.Data) > 0 {
		r.Carry = &evidence.Carry{Data: r.Carry.Data, SHA256: fmt.Sprintf("%x", sha256.Sum256(r.Carry.Data))}
	}
	for _, text := range []*string{&r.Text, &r.Error, &r.ErrorCode, &r.ServedModel, &r.BodySHA256, (*string)(&r.Finish)} {
		*text = strings.ToValidUTF8(*text, "\uFFFD")
	}
	u := &r.Usage
	for _, count := range []**int64{&u.Input, &u.Output, &u.Total, &u.Cached, &u.CacheWrite, &u.CacheWriteLong, &u.Reasoning, &r.RetryAfterMS} {
		if *count != nil && (**count < 0 || **count > maxCount) {
			*count = nil
		}
	}
	succeeded := r.InnerStatus == 0 && (r.Status == 0 || r.Status/100 == 2)
	switch r.Class {
	case evidence.ClassHTTPError, evidence.ClassProtocolError, evidence.ClassTransportError:
		return failed(r, r.Class, r.Error)
	case evidence.ClassResponse:
		if !succeeded {
			return failed(r, evidence.ClassProtocolError, "the transport called an error status a response")
		}
		if len(r.Text)+policy.Size([]Message{{ToolCalls: r.ToolCalls()}}) > maxText {
			return failed(r, evidence.ClassProtocolError, fmt.Sprintf("the reply is over the limit of %d MiB", maxText>>20))
		}
		return r
	default:
		return failed(r, evidence.ClassTransportError, fmt.Sprintf("the transport returned the class %q; set Reply.Class", r.Class))
	}
}

func failed(r Reply, class evidence.Class, why string) Reply {
	r.Class, r.Error, r.Text, r.Finish, r.Tools, r.Carry = class, storableError(why), "", "", nil, nil
	return r
}

func storableError(why string) string {
	const longest = 2000
	why = secret.Held().Redact(why) // a user's own function may quote its client's key
	if len(why) > longest {
		return strings.ToValidUTF8(why[:longest], "") + "..."
	}
	return strings.ToValidUTF8(why, "\uFFFD")
}

// usedIDs are those of the tool calls in a job's first so many attempts.
type usedIDs struct {
	ids      map[string]bool
	attempts int
}

func (u *usedIDs) catchUp(earlier []*evidence.AttemptRun) {
	if u.ids == nil {
		u.ids = map[string]bool{}
	}
	for _, attempt := range earlier[u.attempts:] {
		if attempt.Result != nil {
			for _, call := range attempt.Result.ToolCalls() {
				u.ids[call.ID] = true
			}
		}
	}
	u.attempts = len(earlier)
}

// withUniqueIDs lets a call be paired with its result by id, which some servers leave empty or repeat.
// The reply is that of the last attempt.
func withUniqueIDs(r Reply, attempts []*evidence.AttemptRun, used *usedIDs) Reply {
	calls := slices.Clone(r.ToolCalls())
	if r.Tools = nil; len(calls) == 0 {
		return r
	}
	used.catchUp(attempts[:len(attempts)-1])
	for i := range calls {
		call := &calls[i]
		for _, text := range []*string{&call.ID, &call.Name, &call.Arguments} {
			*text = strings.ToValidUTF8(*text, "\uFFFD")
		}
		same := func(other ToolCall) bool { return other.ID == call.ID }
		// A program that gets the reply as it came will send the server's own ids back.
		if r.Native == nil && (call.ID == "" || slices.ContainsFunc(calls[:i], same) || used.ids[call.ID]) {
			call.ID = fmt.Sprintf("labspec_%d_%d", attempts[len(attempts)-1].Step, i+1)
		}
	}
	r.Tools = &evidence.ToolUse{Calls: calls}
	return r
}
