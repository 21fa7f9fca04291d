package audit

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// applyPolicy fills in what a send shows, or makes it a summary or an overflow.
func (d *dialogue) applyPolicy(m move, lines []*line, opening int) move {
	policy, limit := d.Context.Policy, d.Context.Chars
	if m.shown = lines; policy == "" {
		return m
	}
	head := 0
	for i, l := range lines {
		if policy == evidence.PolicyDropOldest && l.Role != "system" {
			break
		}
		if policy == evidence.PolicyDropOldest || l.Role == "user" {
			head = i + 1
		}
		if l.Role == "user" {
			break
		}
	}
	if policy != evidence.PolicyDropOldest {
		head = max(head, opening)
	}
	kept, rest := lines[:head:head], lines[head:]
	if d.summary != nil && d.covers >= head && d.covers <= len(lines) {
		kept, rest = append(kept, d.summary), lines[d.covers:]
		m.shown = slices.Concat(kept, rest)
	}
	if chars(m.shown) <= limit || d.summary != nil && d.summarized == m.step-1 {
		return m
	}

	switch policy {
	case evidence.PolicyOverflow:
		return ending(evidence.EndingOverflow)
	case evidence.PolicyMaskResults:
		m.shown = maskOldest(lines, limit)
	case evidence.PolicySummarize:
		stay := dropOldest(rest, (limit-chars(lines[:head]))/2)
		if old := slices.Concat(kept[head:], rest[:len(rest)-len(stay)]); len(stay) < len(rest) {
			m.purpose, m.covers = evidence.PurposeSummary, len(lines)-len(stay)
			m.shown = []*line{{Message: evidence.Message{Role: "system", Content: d.Context.Prompt}}, {Message: evidence.Message{Role: "user", Content: setOut(old)}}}
		}
	default:
		m.shown = slices.Concat(kept, dropOldest(rest, limit-chars(kept)))
	}
	return m
}

func chars(lines []*line) (sum int) {
	for _, l := range lines {
		sum += l.chars()
	}
	return sum
}

// dropOldest takes turns off the front until the rest fit, or only one is left.
func dropOldest(lines []*line, room int) []*line {
	for size := chars(lines); size > room && len(lines) > 0; {
		next := slices.IndexFunc(lines[1:], func(l *line) bool { return l.Role != "tool" })
		if next < 0 {
			break
		}
		size, lines = size-chars(lines[:next+1]), lines[next+1:]
	}
	return lines
}

func maskOldest(lines []*line, limit int) []*line {
	shown, size := slices.Clone(lines), chars(lines)
	for i, l := range lines[:len(lines)-len(dropOldest(lines, -1))] {
		mask := &line{Message: l.Message}
		if mask.Content = "[result omitted]"; size > limit && l.Role == "tool" && mask.chars() < l.chars() {
			shown[i], size = mask, size-l.chars()+mask.chars()
		}
	}
	return shown
}

// setOut writes a dialogue for a judge or a summary.
func setOut(lines []*line) string {
	quote := func(text string) string {
		quoted, _ := jsontext.AppendQuote(nil, text) // it was read from JSON
		return string(quoted)
	}
	var written []string
	for _, l := range lines {
		members := []string{`"role":` + quote(l.Role)}
		if l.Content != "" {
			members = append(members, `"content":`+quote(l.Content))
		}
		var calls []string
		for _, call := range l.ToolCalls {
			calls = append(calls, `{"arguments":`+quote(call.Arguments)+`,"name":`+quote(call.Name)+`}`)
		}
		if calls != nil {
			members = append(members, `"tool_calls":[`+strings.Join(calls, ",")+`]`)
		}
		if l.Role != "system" {
			written = append(written, "{"+strings.Join(members, ",")+"}")
		}
	}
	return strings.Join(written, "\n")
}
