package fakes

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/harness"
)

// A reviewRule is something that the simulated reviewer spots in code, when its instructions
// mention the rule's topic.
type reviewRule struct {
	topic, severity string
	// The rule fires where the code matches sign, unless it also has the text unless.
	sign   *regexp.Regexp
	unless string
	// A hunch has no fix. Only a reviewer that is told to verify its findings drops it.
	says, fix string
}

var reviewRules = []reviewRule{
	{"security", "critical", regexp.MustCompile(`f"(SELECT|UPDATE|DELETE)[^"]*\{`), "",
		"SQL injection: a value is interpolated into the query", "bind it as a parameter"},
	{"security", "critical", regexp.MustCompile(`(?i)(md5|sha1)\(password`), "",
		"the password is stored as a fast, unsalted hash", "use scrypt or Argon2 with a salt"},
	{"security", "critical", regexp.MustCompile(`dangerouslySetInnerHTML|\.innerHTML =`), "sanitize",
		"cross-site scripting: outside text is rendered as raw HTML", "render it as text"},
	{"security", "critical", regexp.MustCompile(`(?i)localStorage\.setItem\(.*(card|password|token)`), "",
		"a secret is saved where any script can read it", "do not store it"},
	{"security", "critical", regexp.MustCompile(`new File\w*\("[^"]*/" \+`), "normalize",
		"path traversal: the name can lead to a file outside the folder", "generate the name on the server"},
	{"security", "critical", regexp.MustCompile("key = `[^`]*\\$\\{user"), "${tenant",
		"the cache key omits the tenant, which exposes private data", "add the tenant to the key"},
	{"security", "major", regexp.MustCompile(`ORDER BY " \+`), "", "joining strings looks unsafe", ""},
	{"correctness", "major", regexp.MustCompile(`offset = .* \* `), "- 1",
		"off by one: the first rows are never shown", "subtract 1 before multiplying"},
	{"correctness", "major", regexp.MustCompile(`except[^\n]*:\s+pass\b|catch \([^)]*\) \{\s*\}`), "",
		"it swallows every exception and hides the failure", "let the exception propagate"},
	{"correctness", "major", regexp.MustCompile(`(?m)^\s*await fetch\(`), "",
		"it ignores the response status", "stop unless response.ok"},
	{"correctness", "major", regexp.MustCompile(`\(\) == "`), "",
		"it compares a string by reference", "use equals"},
	{"correctness", "major", regexp.MustCompile(`Date\.now\(\) \+ \w*SECONDS`), "1000",
		"the expiry adds seconds to milliseconds", "multiply by 1000"},
	{"correctness", "minor", regexp.MustCompile(`[!=]= null &&|== [A-Z]\w+\.[A-Z]+\b`), "", "this operator looks too loose", ""},
	{"correctness", "minor", regexp.MustCompile(`/ 100\)\.toFixed`), "", "floating point looks imprecise", ""},
	{"concurrency", "critical", regexp.MustCompile(`\.put\(.*, \w+ - `), "synchronized",
		"a race: reading and writing back is not atomic across threads", "update it inside compute"},
	{"concurrency", "major", regexp.MustCompile(`<button type="submit"`), "disabled",
		"a double click sends the request twice", "keep the button disabled while it is pending"},
	{"resource", "major", regexp.MustCompile(`= new File(Writer|Reader)\(`), "try (",
		"it never closes the file, and leaks a descriptor", "open it in try-with-resources"},
	{"resource", "minor", regexp.MustCompile(`setInterval\(`), "clearInterval",
		"the interval timer is never cleared, and leaks", "call clearInterval on cleanup"},
	{"resource", "major", regexp.MustCompile(`= new Map\(\)`), ".delete(",
		"the map is never evicted, so memory grows without bound", "cap its size"},
}

// answerReview plays a code reviewer whose instructions are the system message. What it looks
// for and what it writes depend on the words in them.
func answerReview(messages []harness.Message) (string, bool) {
	if len(messages) < 2 || messages[0].Role != "system" {
		return "", false
	}
	instructions, code := strings.ToLower(messages[0].Content), messages[len(messages)-1].Content
	asks := func(words ...string) bool { return mentionsAny(instructions, words...) }
	if !asks("review", "审查") {
		return "", false
	}
	focused := asks("security", "correctness", "concurrency", "resource")

	var security, other []string
	for _, rule := range reviewRules {
		at := rule.sign.FindStringIndex(code)
		if at == nil || (rule.unless != "" && strings.Contains(code, rule.unless)) ||
			(focused && !asks(rule.topic)) || (rule.fix == "" && asks("verify", "false positive")) {
			continue
		}
		bullet := "- "
		if asks("severity") {
			bullet += rule.severity + ", "
		}
		bullet += fmt.Sprintf("line %d: %s.", 1+strings.Count(code[:at[1]], "\n"), rule.says)
		if rule.fix != "" && asks("fix", "suggest") {
			bullet += " Fix: " + rule.fix + "."
		}
		if rule.topic == "security" {
			security = append(security, bullet)
		} else {
			other = append(other, bullet)
		}
	}

	all := slices.Concat(security, other)
	review := listFindings(all)
	if asks("pass 2", "two passes", "second pass") {
		review = "## Pass 1: security\n" + listFindings(security) + "\n## Pass 2: correctness\n" + listFindings(other)
	}
	switch {
	case !asks("verdict"):
	case len(all) == 0:
		review += "\n## Verdict\nMerge.\n"
	default:
		review += "\n## Verdict\nDo not merge until these are mended.\n"
	}
	return review, true
}

func listFindings(bullets []string) string {
	if len(bullets) == 0 {
		return "No defects found.\n"
	}
	return strings.Join(bullets, "\n") + "\n"
}

func mentionsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

var (
	judgeScale     = regexp.MustCompile(`(?m)^Rate each output from (\S+) to (\S+) on every dimension`)
	judgeDimension = regexp.MustCompile(`(?m)^- ("(?:[^"\\]|\\.)*"): (.*)$`)
	judgeFence     = regexp.MustCompile(`(?m)^<<<BEGIN (\w+ \w+)>>>\n`)
	judgeTerm      = regexp.MustCompile(`\p{Han}|\pL{4,}|\pN{2,}`)
	judgeSeverity  = regexp.MustCompile(`(?i)\b(critical|major|minor)\b`)
)

// answerJudge plays the judge of a blind comparison. It takes the scale and the dimensions from
// the prompt, and rates each output by the words that it shares with the ground truth, or with
// the scenario if there is none. It has no order bias.
func answerJudge(messages []harness.Message) (string, bool) {
	if len(messages) < 2 {
		return "", false
	}
	scale := judgeScale.FindStringSubmatch(messages[0].Content)
	shown := fencedSections(messages[len(messages)-1].Content)
	if _, ok := shown["Y"]; !ok || scale == nil {
		return "", false
	}
	low, lowErr := strconv.ParseFloat(scale[1], 64)
	high, highErr := strconv.ParseFloat(scale[2], 64)
	if lowErr != nil || highErr != nil {
		return "", false
	}
	reference, ok := shown["TRUTH"]
	if !ok {
		reference = shown["SCENARIO"]
	}

	ratings := map[string]map[string]float64{}
	for _, label := range []string{"X", "Y"} {
		if strings.TrimSpace(shown[label]) == "" || strings.ContainsAny(shown[label], "\x1b\ufffd") {
			return `{"refuse": "Output ` + label + ` is unreadable."}`, true
		}
		ratings[label] = map[string]float64{}
		for _, dimension := range judgeDimension.FindAllStringSubmatch(messages[0].Content, -1) {
			var id string
			if json.Unmarshal([]byte(dimension[1]), &id) != nil {
				return "", false
			}
			merit := judgeMerit(strings.ToLower(id), shown[label], reference)
			ratings[label][id] = min(high, low+math.Round(merit*12)*(high-low)/12)
		}
	}
	reply, err := json.Marshal(ratings, json.Deterministic(true))
	return string(reply), err == nil
}

// fencedSections returns the fenced texts by label. A fence inside another is only text.
func fencedSections(prompt string) map[string]string {
	sections := map[string]string{}
	for {
		open := judgeFence.FindStringSubmatchIndex(prompt)
		if open == nil {
			return sections
		}
		tag := prompt[open[2]:open[3]]
		label, _, _ := strings.Cut(tag, " ")
		sections[label], prompt, _ = strings.Cut(prompt[open[1]:], "\n<<<END "+tag+">>>")
	}
}

// judgeMerit measures an output from 0 to 1, in the way that the dimension's id suggests. By
// default it is the share of the reference's points that the output makes.
func judgeMerit(dimension, output, reference string) float64 {
	findings, points := judgePoints(output), judgePoints(reference)
	lower := strings.ToLower(output)
	has := func(word string) bool { return strings.Contains(lower, word) }
	among := func(others []string, agree func(a, b string) bool) func(string) bool {
		return func(a string) bool {
			return slices.ContainsFunc(others, func(b string) bool { return agree(a, b) })
		}
	}
	switch {
	case mentionsAny(dimension, "false", "precision", "contamination"):
		return shareOf(findings, among(points, samePoint))
	case mentionsAny(dimension, "severity"):
		genuine := slices.DeleteFunc(findings, func(f string) bool { return !among(points, samePoint)(f) })
		return shareOf(genuine, among(points, func(a, b string) bool {
			severity := judgeSeverity.FindString(a)
			return samePoint(a, b) && severity != "" && strings.EqualFold(severity, judgeSeverity.FindString(b))
		}))
	case mentionsAny(dimension, "suggestion", "fix"):
		return shareOf(findings, func(f string) bool { return mentionsAny(strings.ToLower(f), "fix", "instead") })
	case mentionsAny(dimension, "pass"):
		return shareOf([]string{"pass 1", "pass 2"}, has)
	case mentionsAny(dimension, "opinion", "verdict"):
		return shareOf([]string{"verdict", "merge"}, has)
	case mentionsAny(dimension, "format"):
		return shareOf([]string{"# ", "- "}, has)
	default:
		return shareOf(points, among(findings, samePoint))
	}
}

// judgePoints returns a text's bullets, or all its lines if it has none.
func judgePoints(text string) []string {
	var bullets, lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ") {
			bullets = append(bullets, line)
		} else if line != "" {
			lines = append(lines, line)
		}
	}
	if len(bullets) > 0 {
		return bullets
	}
	return lines
}

// samePoint says whether two lines share three terms, or all the terms of the shorter.
func samePoint(a, b string) bool {
	terms := func(line string) []string {
		found := judgeTerm.FindAllString(strings.ToLower(judgeSeverity.ReplaceAllString(line, "")), -1)
		slices.Sort(found)
		return slices.Compact(found)
	}
	ours, theirs := terms(a), terms(b)
	needed := max(1, min(3, len(ours), len(theirs)))
	return len(slices.DeleteFunc(ours, func(term string) bool { return !slices.Contains(theirs, term) })) >= needed
}

func shareOf(items []string, holds func(string) bool) float64 {
	count := 0
	for _, item := range items {
		if holds(item) {
			count++
		}
	}
	return float64(count) / float64(max(1, len(items)))
}
