package audit_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

// An awkward source draws scoring and replies from pieces that sit on the edges of the rules.
type awkward struct{ *rand.Rand }

func (a awkward) of(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a awkward) run(most int, pieces ...string) (text string) {
	for range 1 + a.IntN(most) {
		text += a.of(pieces...)
	}
	return text
}

func (a awkward) padded(text string) string {
	return a.of("", "", "", " ", "\u3000\n", "\ufeff") + text + a.of("", "", "", "\r\n", "\u0085", ".")
}

func (a awkward) word() string {
	return a.of("a", "A", "ab", "σ", "ς", "Σ", "ß", "ss", "İ", "ı", "i", "\u212a", "k", " a", "true", "True", "null")
}

func (a awkward) number() string {
	return a.of("", "", "", "-", "+") + a.of("0", "1", "1.0", "01", "1.", ".3", "0.3", "0.4", "10", "1e0", "1E+1", "3e-1", "1e999", "1e1000", "1,0", "0x1")
}

func (a awkward) fenced(text string) string {
	return a.padded(fmt.Sprintf(a.of("%s", "%s", "%s", "```json\n%s\n```", "````%s```", "``` %s ```", "```%s", "%s %[1]s"), text))
}

func (a awkward) answer() (harness.Scoring, string) {
	s := harness.Scoring{Expected: a.word(), IgnoreCase: a.IntN(2) == 0, Lures: []evidence.Lure{{Answer: a.word(), Label: "one"}, {Answer: a.word(), Label: "two"}}}
	text := a.padded(a.of(a.word(), s.Expected, strings.ToUpper(s.Expected), a.word()+s.Expected, ""))
	switch s.Kind = evidence.ScoreKind(a.of("exact", "contains", "one_of", "regexp", "code", "number", "json_field", "json_field")); s.Kind {
	case evidence.ScoreOneOf:
		s.Expected, s.Accept = "", []string{a.word(), a.word()}
	case evidence.ScoreRegexp:
		s = harness.Scoring{Kind: s.Kind, Pattern: a.of("^a", "b$", "(?i)k", `\pL\pL`, `\Qa`)}
	case evidence.ScoreCode:
		s.IgnoreCase, s.Expected, s.Abstain, s.Pattern = false, a.of("", "a", "ab"), a.of("", "null", " i"), a.of("a|ab|k", `\pL+?`, `(?i)[a-z]{1,2}$`, `k|\Qa`)
		s.Lures, text = []evidence.Lure{{Answer: "k", Label: "one"}}, a.padded(a.of(a.word(), s.Expected, s.Abstain, "k"))
	case evidence.ScoreNumber:
		s.IgnoreCase, s.Expected, s.Tolerance = false, a.number(), []float64{0, 0.1, 0.7, 1e-300, 1e300}[a.IntN(5)]
		s.Lures, text = []evidence.Lure{{Answer: a.number(), Label: "one"}}, a.padded(a.number())
	case evidence.ScoreJSONField:
		value := a.of(a.number(), a.number(), strconv.Quote(a.number()), strconv.Quote(a.word()), `"\u0061"`, `"\ud800"`, "true", "null", "[]", "{}")
		s.Expected, s.Field = a.of(a.word(), a.number(), strings.Trim(value, `"`)), a.of("a", "a", "a.0", "a.1", "a.01", "0")
		text = a.fenced(fmt.Sprintf(a.of(`{"a":%s}`, `{"b":{"a":1},"\u0061": %s }`, `{"a":[%s]}`, `{"a":[[1],%s]}`, `{"a":{"01":%s}}`, `[%s]`, `{"a":1,"a":%s}`, "%s"), value))
	}
	return s, text
}

func (a awkward) output() string {
	return a.run(9, "x", " ", " ", "\n", "\r\n", "`", "见", "old", "OLD", ".md", "new\t", "one", "1", "İ", "]", "s]", ", 5m)", "[0m", "[1;31m", "[m", "[K", `\x1b[2J`, "^[[0m", "[?25l", "]0;",
		a.of("\r", "\x1b", "\x00", "\u0085", "\ufffd", "\u200b", "\u009b", "x", "x", "x"))
}

func (a awkward) ratings() string {
	side := func() string {
		rating := a.of("0", "1", "2.5", "3", "-0", "3.0000000000000000001", "1e-999", a.of("4", "1e999", `"2"`, "null", "-1"))
		return fmt.Sprintf(a.of(`{"d1":%s,"d2":1}`, `{ "d2" : 0 , "d1" : %s }`, a.of(`{"d1":%s}`, `{"d1":%s,"d2":1,"d3":1}`, `[%s]`, `{"d1":%s,"d2":2}`)), rating)
	}
	extra := a.of("", "", `,"why":[1e999]`, `,"refuse":`+a.of("true", "false", "null", `" "`, `"\u3000"`, `"no"`, "0", "[]"))
	return a.fenced(a.of(`{"X":`, `{"X":`, `{"X":`, `{"x":`) + side() + `,"Y":` + side() + extra + "}")
}

// replies answers the request whose system message is N with reply N.
type replies struct {
	fakes.Model
	all []harness.Reply
}

func (r *replies) Send(_ context.Context, request harness.Request) harness.Reply {
	n, _ := strconv.Atoi(request.Messages[0].Content)
	return r.all[n]
}

var _ = It("scores random replies as the executor does", func() {
	const seed, blockCount = 1, 400
	a, model := awkward{rand.New(rand.NewPCG(seed, seed))}, &replies{}
	job := func(name string, scoring harness.Scoring, text string) harness.Job {
		reply := fakes.Say(text)
		reply.Finish = evidence.Finish(a.of(append(strings.Fields(strings.Repeat("stop ", 20)), "", "length", "filtered", "tool_call")...))
		model.all = append(model.all, reply)
		return harness.Job{Name: name, Condition: name, Score: scoring, Messages: []harness.Message{{Role: "system", Content: strconv.Itoa(len(model.all) - 1)}}}
	}
	experiment := func(conditions []string, blocks ...harness.Block) harness.Experiment {
		return harness.Experiment{Design: harness.Design{Experiment: "random", Conditions: conditions}, Blocks: func(yield func(harness.Block, error) bool) {
			for i, block := range blocks {
				if block.ID = strconv.Itoa(i); !yield(block, nil) {
					return
				}
			}
		}}
	}
	var answered, judged []harness.Block
	for len(answered) < 3*blockCount {
		scoring, text := a.answer()
		block := harness.Block{Jobs: []harness.Job{job("a", scoring, text)}}
		if _, err := harness.Inspect(experiment([]string{"a"}, block)); err == nil { // only scoring that a plan may have
			answered = append(answered, block)
		}
	}
	for range blockCount {
		output := harness.Scoring{Kind: evidence.ScoreOutput}
		jobs := []harness.Job{job("a", output, a.output()), job("b", output, "Fine."), job("judge", harness.Scoring{Kind: evidence.ScoreRubric}, a.ratings())}
		jobs[0].Checks, jobs[1].Checks = &evidence.OutputChecks{Names: []string{"old.md", " New  One", "见i", "1"}}, &evidence.OutputChecks{}
		jobs[2].Condition, jobs[2].Role = "", evidence.RoleJudge
		jobs[2].Messages = append(jobs[2].Messages, harness.Message{Role: "user", Parts: []harness.Part{{Output: "a", Label: "X"}, {Output: "b", Label: "Y"}}})
		judged = append(judged, harness.Block{Jobs: jobs})
	}
	judging := experiment([]string{"a", "b"}, judged...)
	judging.Design.Analysis.Judging = &evidence.Judging{Baseline: "a", Candidate: "b", Rule: evidence.RuleScreen,
		Rubric: evidence.Rubric{Max: 3, Dimensions: []evidence.Dimension{{ID: "d1", Asks: "?"}, {ID: "d2", Asks: "?"}}}}

	seen := map[evidence.Outcome]int{}
	for _, exp := range []harness.Experiment{experiment([]string{"a"}, answered...), judging} {
		dir := filepath.Join(GinkgoT().TempDir(), "run")
		Expect(harness.Run(context.Background(), exp, dir, harness.Options{Transports: harness.Use(model), Clock: fakes.NewClock()})).To(HaveField("Stop", evidence.StopCompleted))
		result := audit.Folder(dir, audit.Options{})
		Expect(result.Problems).To(BeEmpty())
		for outcome, count := range result.Outcomes {
			seen[outcome] += count
		}
	}
	Expect(seen).To(HaveLen(9), "every outcome should occur")
})
