package drift_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/experiments/drift"
	"github.com/labspec/labspec/experiments/drift/internal/metric"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
)

var library = []harness.Tool{
	{Name: "find", Returns: new("found")}, {Name: "lend", Writes: true, Returns: new("lent")}, {Name: "fine", Writes: true, Returns: new("Error: no")},
}

// A study plans episodes in the library, and the replies that they will get.
type study struct {
	design  harness.Design
	blocks  []harness.Block
	replies []harness.Reply
	gold    string
}

func newStudy(conditions ...string) *study {
	return &study{
		design: harness.Design{Experiment: "library", Conditions: conditions, Scores: []harness.Measure{{Name: "calls"}, {Name: "drift", LowerIsBetter: true}}},
		gold:   list(action("lend", `{"book":1}`), action("find", "{}"), action("lend", `{"book":2}`)),
	}
}

// add plans a block, in which the conditions get these replies one after the other.
func (s *study) add(id string, replies ...harness.Reply) *harness.Block {
	block := harness.Block{ID: fmt.Sprint("b", len(s.blocks)), Case: harness.Case{ID: id}}
	for _, condition := range s.design.Conditions {
		block.Jobs = append(block.Jobs, harness.Job{
			Condition: condition, Messages: []harness.Message{{Role: "user", Content: "Lénd"}}, Episode: &harness.Episode{Tools: library},
			Scores: map[string]harness.Scoring{"calls": {Kind: evidence.ScoreToolCalls, Expected: s.gold}, "drift": {Kind: evidence.ScoreDrift, Expected: s.gold}},
		})
	}
	s.blocks, s.replies = append(s.blocks, block), append(s.replies, replies...)
	return &s.blocks[len(s.blocks)-1]
}

func (s *study) run() (dir string) {
	GinkgoHelper()
	dir = filepath.Join(GinkgoT().TempDir(), "run")
	blocks := func(yield func(harness.Block, error) bool) {
		slices.Values(s.blocks)(func(block harness.Block) bool { return yield(block, nil) })
	}
	options := harness.Options{Transports: harness.Use(fakes.Script(s.replies...)), Clock: fakes.NewClock()}
	Expect(harness.Run(context.Background(), harness.Experiment{Design: s.design, Blocks: blocks}, dir, options)).Error().NotTo(HaveOccurred())
	return dir
}

func lend(book any) harness.Reply { return fakes.Call("lend", fmt.Sprintf(`{"book":%v}`, book)) }

func prompted(tokens int64, reply harness.Reply) harness.Reply {
	reply.Usage.Input = &tokens
	return reply
}

var bye = fakes.Say("Bye")

var _ = Describe("a run", func() {
	It("gives tables and curves for each condition, all marked as simulated, in a folder that names the run", func() {
		s := newStudy("full", "trimmed")
		s.add("=c", prompted(10, fakes.Call("find", "{}")), prompted(20, lend(2)), lend(1), bye, lend(1), lend(3), bye)
		s.add("=c", lend(1), lend(2), bye, bye)
		source := s.run()
		analysis := analyze(drift.Options{}, source, source+"/")
		Expect(analysis.Results).To(HaveExactElements(HaveField("Run.Condition", "full"), HaveField("Run.Condition", "trimmed")))
		Expect(analysis.Summary()).To(HavePrefix("SIMULATED"))

		dir, files := write(analysis, drift.SVG)
		Expect(files["tables/full_per_dialogue.csv"]).To(ContainSubstring("\n'=c,0,1.0,agent_stop,4,20,20,30,2,2,2,0,0,0.0,0.0,0.0,0.0,'=c,,true\n'=c,1,1.0,"))
		Expect(files["tables/trimmed_per_step.csv"]).To(ContainSubstring("\n'=c,0,2,2,1,1,2,0.5,'=c,,true,2\n"))
		Expect(files["figures/survival.svg"]).To(MatchRegexp("(?s)full, 2 dialogues.*trimmed, 1 dialogue"))
		Expect(files["index.html"]).To(MatchRegexp(`(?s)figures/survival.svg.*figures/full_survival.svg.*figures/trimmed_heatmap.svg`))
		for name, content := range files {
			if name != "manifest.sha256" {
				Expect(content).To(MatchRegexp(`SIMULATED|"simulated": true|simulated,true|,simulated(,run_step)?\n.*,true(,1)?\n`), name)
			}
		}

		Expect(audit.Folder(dir, audit.Options{})).To(And(HaveField("OK", true), HaveField("Warnings", ConsistOf(HavePrefix("simulated")))))
		journal, err := filepath.Glob(filepath.Join(source, "journal-*.jsonl"))
		Expect(journal, err).To(HaveLen(1))
		changed := strings.Replace(read(journal[0]), "Bye", "Ciao", 1)
		Expect(os.Remove(journal[0])).To(Succeed())
		saveAs(journal[0], changed)
		Expect(audit.Folder(dir, audit.Options{}).Problems).To(ConsistOf(ContainSubstring(filepath.Base(journal[0]) + " has changed")))
		Expect(try(drift.Options{}, source)).Error().To(BeAssignableToTypeOf(&audit.Error{}))
	})

	It("has as GD_mean the run's own drift score, whatever the model writes", func() {
		arguments := []string{
			`{}`, `{"book":1}`, `{"book":1.0}`, `{"book":true}`, `{"book":"1"}`, `{"book":1,"days":null}`, `{ "days": null, "book": 1e0 }`, `{"book":0}`, `{"book":-0}`,
			`{"book":9007199254740993}`, `{"book":9007199254740992}`, `{"book":1e21}`, `{"book":1000000000000000000000}`, `{"book":"\u00e9"}`, `{"book":"é"}`,
			`{"item_ids":[1,2]}`, `{"item_ids":[2,1]}`,
		}
		random, s := rand.New(rand.NewPCG(1, 2)), newStudy("a")
		draw := func() (name, given string) {
			return library[random.IntN(3)].Name, arguments[random.IntN(len(arguments))]
		}
		for i := range 60 {
			var gold []string
			for range random.IntN(20) {
				gold = append(gold, action(draw()))
			}
			var replies []harness.Reply
			for range random.IntN(16) {
				name, given := draw()
				second, more := draw()
				replies = append(replies, []harness.Reply{fakes.Call(name, given), fakes.Call(name, given, second, more), fakes.Call("unknown", given)}[random.IntN(5)/2])
			}
			overflowing := lend(1)
			overflowing.Overflow = true
			s.gold = list(gold...)
			last := []harness.Reply{bye, fakes.Call("lend", "{}", "lend", "{"), overflowing}[i%3]
			block := s.add(fmt.Sprint(i), append(replies, last)...)
			// tool_calls would refuse some of this gold.
			block.Jobs[0].Scores["calls"] = harness.Scoring{Kind: evidence.ScoreToolCalls, Expected: "[]"}
		}
		opened, err := audit.Open(s.run())
		Expect(err).NotTo(HaveOccurred())
		r := analyze(drift.Options{}, opened.Dir).Results[0]
		Expect(r.Overall).To(And(HaveField("N", 60), HaveField("NGDMean", BeNumerically("~", 52, 7)), HaveField("GDMean", HaveValue(BeNumerically("~", 0.75, 0.15)))))
		for block, err := range opened.BlockRuns() {
			Expect(r.Dialogues[block.Number-1].GDMean, err).To(Equal(block.Mark(0, "drift").Value), "block %d", block.Number)
		}
	})

	It("gives a write the step that the run's page gives it, and keeps its own count in the table", func() {
		s := newStudy("a")
		block := s.add("c", fakes.Say("Which?"), fakes.Say("Book 1."), lend(3), bye, fakes.Say("END"))
		block.Jobs[0].Episode.User = &evidence.SimulatedUser{Stop: "END", Messages: []harness.Message{{Role: "user", Content: "Hi"}}}
		source := s.run()
		var runPage strings.Builder
		Expect(report.Write(&runPage, source, report.HTML)).To(Succeed())
		Expect(runPage.String()).To(ContainSubstring(`"first":{"step":3,"name":"lend"`))

		_, files := write(analyze(drift.Options{}, source), drift.SVG)
		Expect(files["index.html"]).To(MatchRegexp(`(?s)a: 1 of 1 dialogue had .*the first at step 3.*Step 3, lend`))
		Expect(files["tables/a_per_step.csv"]).To(HaveSuffix("\nc,0,2,1,0,1,1,1.0,c,,true,3\nc,0,3,1,0,1,1,1.0,c,,true,4\n"))
		for _, figure := range []string{"figures/a/task_c.svg", "figures/a_heatmap.svg"} {
			Expect(files[figure]).To(And(ContainSubstring(">4</text>"), Not(ContainSubstring(">5</text>"))), figure)
		}
	})

	It("shows an argument that was left out, which τ²-bench's match would forgive", func() {
		s := newStudy("a")
		s.add("c", fakes.Call("lend", "{}"), lend(true), bye)
		Expect(analyze(drift.Options{}, s.run()).Results[0].Dialogues[0].Misaligned).To(HaveExactElements(
			HaveField("Differences", ConsistOf(metric.Difference{Argument: "book", Want: "1"})),
			HaveField("Differences", ConsistOf(metric.Difference{Argument: "book", Got: "true", Want: "1"}))))
	})

	It("keeps the endings that are scored, and counts the episodes that it leaves out", func() {
		s := newStudy("a")
		s.design.Protocol.Retries = &harness.Retries{}
		s.add("c", fakes.Status(500))
		s.add("c", lend(1), lend(2)).Jobs[0].Episode.MaxCalls = 2
		s.add("c", lend(1)).Jobs[0].Episode.Context = evidence.ContextPolicy{Policy: evidence.PolicyOverflow, Chars: 8}
		s.add("c", fakes.Call("lend", "{"))
		s.add("c", prompted(5, bye), prompted(99, fakes.Say("END"))).Jobs[0].Episode.User = &evidence.SimulatedUser{Stop: "END", Messages: []harness.Message{{Role: "user", Content: "Hi"}}}
		s.add("c", fakes.Status(401))
		s.add("c")
		r := analyze(drift.Options{}, s.run()).Results[0]
		var seen []string
		for _, d := range r.Dialogues {
			seen = append(seen, fmt.Sprint(*d.Trial, " ", d.Termination, " ", *d.Reward, " ", curve(d)))
		}
		Expect(seen).To(Equal([]string{"1 max_steps 1 0 0", "2 context_window_exceeded 0 0", "3 agent_error 0 -", "4 user_stop 0 -"}))
		Expect(r.Dialogues[3].PromptTokensMax).To(HaveValue(Equal(5)))
		Expect(r.PassK.Values[0]).To(Equal(0.25))
		Expect(r.Warnings).To(And(warning("left_out", "3 of 7 trials (1 failed, 2 unfinished"), warning("context_overflow", "1 dialogue")))
	})

	It("passes over a condition without a scored episode", func() {
		s := newStudy("a", "b")
		s.design.Protocol.Retries = &harness.Retries{}
		s.add("c", bye, fakes.Status(500))
		Expect(analyze(drift.Options{}, s.run())).To(And(HaveField("Results", HaveLen(1)), HaveField("Warnings", warning("no_episodes", "condition b (1 failed)"))))
	})

	It("scales the primary score to a reward that is 1 at best", func() {
		s := newStudy("a")
		slices.Reverse(s.design.Scores)
		s.add("c", lend(1), lend(3), lend(2), lend(3), bye)
		Expect(analyze(drift.Options{}, s.run()).Results[0].Overall.Reward).To(about(1 - (0+1.0/2+1.0/3+1.0/2+1.0/2)/5))

		s = newStudy("a")
		s.design.Scores = slices.Insert(s.design.Scores, 0, harness.Measure{Name: "tone", Min: 1, Max: 5})
		block := s.add("c", bye, fakes.Say(`{"score": 2}`))
		block.Jobs = append(block.Jobs, harness.Job{Name: "judge", Judges: "a", Scores: map[string]harness.Scoring{"tone": {Kind: evidence.ScoreJudge}},
			Messages: []harness.Message{{Role: "user", Parts: []harness.Part{{Output: "a", Label: "X"}}}}})
		Expect(analyze(drift.Options{}, s.run()).Results[0].Overall.Reward).To(about(0.25))
	})

	It("takes blocks with different factors for different tasks, and counts their case once", func() {
		s := newStudy("a")
		for i := range 16 {
			id := fmt.Sprint("c", i%8)
			s.add(id, prompted(100, lend(1)), lend(2), bye).Factors = []harness.Factor{{Name: "length", Level: "short"}}
			s.add(id, prompted(900, lend(3)), bye).Factors = []harness.Factor{{Name: "length", Level: "long"}}
		}
		analysis := analyze(drift.Options{}, s.run())
		r := analysis.Results[0]
		Expect(r.Dialogues[17]).To(And(HaveField("TaskID", "c0 (long length)"), HaveField("Case", "c0"), HaveField("Trial", HaveValue(Equal(1)))))
		Expect(r.PassK).To(And(HaveField("Tasks", 16), HaveField("Values", []float64{0.5, 0.5})))
		Expect(r.Length.FirstDeviation).To(BeNil())
		Expect(analysis.Summary()).To(And(
			MatchRegexp(`long length +16 +0.000 \(n=16\) +1.000`),
			MatchRegexp(`1 +32 +16 +0.500 \(0.215 to 0.785\)`), // Wilson's over 8 cases
			MatchRegexp(`2 +0.500 \(0.352 to 0.648\)`)))
	})

	It("takes the options that make sense for it, and refuses the others", func() {
		s := newStudy("a")
		s.gold = list(action("lend", `{"item_ids":[1,2]}`))
		s.add("c", fakes.Call("find", "{}", "fine", "{}"), prompted(95, fakes.Call("lend", `{"item_ids":[2,1]}`)), bye)
		dir := s.run()
		curveWith := func(o drift.Options) string { return curve(analyze(o, dir).Results[0].Dialogues[0]) }
		Expect(curveWith(drift.Options{})).To(Equal("1 1 1"))
		Expect(curveWith(drift.Options{SkipFailed: true})).To(Equal("- 1 1"))
		Expect(curveWith(drift.Options{Match: drift.Semantic})).To(Equal("1 0.5 0.5"))
		Expect(curveWith(drift.Options{Match: drift.Semantic, Window: 1})).To(Equal("1 0 0"))
		Expect(analyze(drift.Options{ContextWindow: 100}, dir).Results[0].Length.NearWindow.Dialogues).To(HaveLen(1))
		Expect(try(drift.Options{Domain: "retail"}, dir)).Error().To(MatchError(ContainSubstring("--domain retail is for results files")))
		Expect(try(drift.Options{WriteTools: save(`["lend"]`)}, dir)).Error().To(MatchError(ContainSubstring("plan marks the tools that write")))
	})

	It("can be read beside another run and a results file", func() {
		s := newStudy("a")
		s.add("c", bye)
		other := filepath.Join(GinkgoT().TempDir(), "other")
		Expect(os.Rename(s.run(), other)).To(Succeed())
		Expect(analyze(drift.Options{}, s.run(), other, save(single("retail", nil, greeting))).Results).To(HaveExactElements(
			HaveField("Name", "a_run"), HaveField("Name", "a_other"), And(HaveField("Name", "retail"), HaveField("Simulated", false))))
	})

	It("is named as what is simulated, beside a results file that is not", func() {
		s := newStudy("a")
		s.add("c", bye)
		analysis := analyze(drift.Options{}, s.run(), save(single("retail", nil, greeting)))
		_, files := write(analysis, drift.SVG)
		for _, shown := range []string{analysis.Summary(), files["index.html"]} {
			Expect(shown).To(And(ContainSubstring("SIMULATED in part: a."), ContainSubstring("a (simulated)"), Not(ContainSubstring("retail (simulated)"))))
		}
		Expect(files["index.html"]).To(And(ContainSubstring(`<a href="#a">`), ContainSubstring("<title>Goal drift<")))
		Expect(files["figures/survival.svg"]).To(And(ContainSubstring("SIMULATED in part"), ContainSubstring(">simulated: a,"), ContainSubstring(">retail,")))
	})

	It("is refused without gold, or without episodes", func() {
		s := newStudy("a")
		s.design.Scores = []harness.Measure{{Name: "answer"}}
		job := &s.add("c", bye).Jobs[0]
		job.Scores = map[string]harness.Scoring{"answer": {Kind: evidence.ScoreExact, Expected: "Bye"}}
		Expect(try(drift.Options{}, s.run())).Error().To(MatchError(ContainSubstring("a score of kind drift or tool_calls")))
		job.Episode = nil
		Expect(try(drift.Options{}, s.run())).Error().To(MatchError(ContainSubstring("has no episodes")))
	})
})
