package report_test

import (
	"context"
	"fmt"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/slow"
)

var _ = Describe("a site", func() {
	var runs, out string
	BeforeEach(func() {
		dir := GinkgoT().TempDir()
		runs, out = filepath.Join(dir, "runs"), filepath.Join(dir, "site")
	})
	add := func(name string, exp harness.Experiment, transport harness.Transport) {
		GinkgoHelper()
		Expect(harness.Run(context.Background(), exp, filepath.Join(runs, name), simulate(transport))).Error().NotTo(HaveOccurred())
	}
	write := func() ([]audit.Result, error) { return report.WriteSite(context.Background(), runs, out) }
	read := func(name string) string {
		GinkgoHelper()
		data, err := os.ReadFile(filepath.Join(out, name))
		Expect(err).NotTo(HaveOccurred())
		return string(data)
	}
	save := func(name, content string) {
		GinkgoHelper()
		Expect(os.MkdirAll(filepath.Dir(name), 0o755)).To(Succeed())
		Expect(os.WriteFile(name, []byte(content), 0o644)).To(Succeed())
	}
	small, yes := quiz("", "q1", "q2"), fakes.Always("yes")

	It("lists the newest run first, and dots a trend where the design changes", func() {
		billed, priced := fakes.Say("no"), small
		billed.Usage, priced.Prices = evidence.Usage{Input: new(int64(1000)), Output: new(int64)}, map[string]harness.Price{evidence.SimulatedModel: {Input: 2, Output: 8}}
		add("z", small, yes)
		add("y", priced, fakes.Script(billed, billed, billed, billed))
		add("x", quiz("", "q2", "q3"), yes)
		Expect(write()).To(HaveEach(HaveField("OK", true)))
		index := read("index.html")
		Expect(index).To(inOrder("SIMULATED: all", ">x<", "no prices", ">y<", "quiz v1", "simulated", "labspec-simulated", `\$0\.008000`, "passed", ">z<",
			`quiz: score, from 0 to 1 \(simulated\)`, "z, a: 1.000", "y, a: 0.000", `stroke-dasharray`, "x, a: 1.000"))
		Expect(strings.Count(index, "stroke-dasharray")).To(Equal(4), "two at each width")
	})

	It("links a fall, and no rise, to the cases that broke, and marks failed jobs", func() {
		add("1/run", small, yes)
		add("2/run", small, fakes.Script(fakes.Say("no")).Then(yes))
		add("3/run", small, fakes.Script(harness.Reply{Class: evidence.ClassProtocolError, Error: "bad"}).Then(yes))
		add("4/run", quiz("", "q1", "q3"), fakes.Script(fakes.Say("yes"), fakes.Say("yes")).Then(fakes.Always("no")))
		Expect(write()).To(HaveLen(4))
		Expect(read("index.html")).To(inOrder("1 of 4 responses failed",
			`0.500<small><a href="pages/2/run/changes.html#cases&amp;b=1&amp;change=worse">what broke`, "Run 4 fell, but no case"))
		Expect(strings.Count(read("index.html"), "what broke")).To(Equal(1))
		Expect(read("pages/2/run/changes.html")).To(And(
			inOrder(`href="../../../index.html"`, "2/run against 1/run", `case=q1">q1</a>`), Not(ContainSubstring(runs))))
	})

	It("has in a page of changes only the cases that broke, and only so many", func() {
		large := quiz("", numbered(150)...)
		add("1", large, yes)
		add("2", large, fakes.Script(fakes.Say("no")).Then(yes))
		add("3", large, fakes.Always("no"))
		Expect(write()).To(HaveLen(3))
		Expect(blocksIn(read("pages/2/changes.html"))).To(HaveExactElements(HaveField("ID", "q1"), HaveField("ID", "q1")))
		Expect(len(read("pages/3/changes.html"))).To(BeNumerically("<", len(read("pages/3/index.html"))))
		Expect(read("pages/3/changes.html")).To(ContainSubstring("only the 100 cases that lost the most"))
		Expect(blocksIn(read("pages/3/changes.html"))).To(HaveLen(2*101), "q1 had already broken under one condition")
	})

	It("says what doubtful replies could make of a mean, and sees no fall that they could explain", func() {
		cutOff := fakes.Say("Let me see")
		cutOff.Finish = evidence.FinishLength
		add("1", small, yes)
		add("2", small, fakes.Script(cutOff).Then(yes))
		Expect(write()).To(HaveLen(2))
		Expect(read("index.html")).To(And(
			ContainSubstring(`0.500<small><a href="pages/2/index.html#cases&amp;outcome=doubtful&amp;under=a">1 doubtful; 1.000 if right`),
			ContainSubstring("2, a: 0.500 (95% interval 0.095 to 1.000)"), Not(ContainSubstring("what broke"))))
	})

	It("gives each run's answer, and joins in a trend no runs that share only a name", func() {
		add("mine", small, yes)
		add("yours", quiz("", "q3"), fakes.Always("no"))
		add("mine again", small, yes)
		Expect(write()).To(HaveLen(3))
		Expect(read("index.html")).To(inOrder(">yours<", "Nothing can be concluded from 1 case",
			`1\. <a href="pages/mine/`, `2\. <a href="pages/mine%20again/`, "<h3>", `1\. <a href="pages/yours/`))
	})

	It("links every kind of folder both ways, whatever its name, and keeps a model's trend from a simulation's", func() {
		Expect(os.CopyFS(runs, os.DirFS(filepath.Join("..", "runs", "format-1")))).To(Succeed())
		twin := small
		twin.Design.Experiment = "prompts"
		add("night/a&b #1 100%", twin, yes)
		save(filepath.Join(runs, "web", "manifest.json"), "{}")
		Expect(write()).To(HaveLen(5))
		Expect(read("index.html")).To(inOrder("SIMULATED: 3 of the 5", "a&amp;b", "prompts: score, from 0 to 1</h3>", `prompts: score, from 0 to 1 \(simulated\)</h3>`))

		links := regexp.MustCompile(`(?:href|src)="([^"#][^"]*)"`)
		seen := map[string]bool{}
		var visit func(name string)
		visit = func(name string) {
			if !seen[name] {
				seen[name] = true
				for _, link := range links.FindAllStringSubmatch(read(name), -1) {
					address, err := url.Parse(html.UnescapeString(link[1]))
					Expect(err).NotTo(HaveOccurred())
					visit(filepath.Join(filepath.Dir(name), address.Path))
				}
			}
		}
		visit("index.html")
		Expect(seen).To(And(HaveKey(filepath.FromSlash("pages/night/a&b #1 100%/index.html")), HaveKey(HaveSuffix("task_0.svg"))))
		Expect(read("pages/analysis/index.html")).To(inOrder("default-src 'none'", `href="../../index.html">All runs`, "Goal drift"))
	})

	It("has a merged run in its trend, and not the shards, and that run's rows are all there", func() {
		var shards []string
		for i := range 2 {
			opts, dir := simulate(yes), filepath.Join(runs, fmt.Sprint("part", i))
			opts.Shard, shards = harness.Shard{Index: i + 1, Of: 2}, append(shards, dir)
			Expect(harness.Run(context.Background(), quiz("", numbered(4)...), dir, opts)).Error().NotTo(HaveOccurred())
		}
		Expect(harness.Merge(filepath.Join(runs, "whole"), shards...)).Error().NotTo(HaveOccurred())
		Expect(write()).To(HaveLen(3))
		Expect(read("index.html")).To(And(inOrder("shard 2/2", "shard 1/2", `1\. <a href="pages/whole/`), Not(ContainSubstring("2. <a"))))
		Expect(written(filepath.Join(runs, "whole"), report.CSV)).To(inOrder("q1/a", "q1/b", "q2/a", "q2/b", "q3/a", "q3/b", "q4/a", "q4/b"))
	})

	It("shows a damaged run's problems, and none of its results", func() {
		add("good", small, yes)
		add("bad", quiz("", "q3"), yes)
		Expect(os.Remove(filepath.Join(runs, "bad", "manifest.json"))).To(Succeed())
		Expect(write()).To(HaveExactElements(HaveField("OK", false), HaveField("OK", true)))
		Expect(read("index.html")).To(And(inOrder("1 passed, 1 failed", ">bad<", "FAILED", ">good<"), Not(ContainSubstring("2. <a"))))
		Expect(read("pages/bad/index.html")).To(And(inOrder("fails its audit", "manifest.json"), Not(ContainSubstring("Accuracy"))))
	})

	It("replaces its own pages, also among the runs, and leaves the rest", func() {
		out = runs
		add("old", small, yes)
		Expect(write()).To(HaveLen(1))
		save(filepath.Join(out, "CNAME"), "mine")
		Expect(os.Rename(filepath.Join(runs, "old"), filepath.Join(runs, "new"))).To(Succeed())
		Expect(write()).To(HaveLen(1))
		Expect(os.ReadDir(filepath.Join(out, "pages"))).To(HaveExactElements(HaveField("Name()", "new")))
		Expect(read("CNAME")).To(Equal("mine"))

		add("pages/kept", small, yes)
		Expect(write()).Error().To(MatchError(ContainSubstring("would be lost")))
	})

	It("is not written over a user's files, into a run, or of nothing", func() {
		Expect(write()).Error().To(MatchError(ContainSubstring("is not a folder")))
		Expect(os.Mkdir(runs, 0o755)).To(Succeed())
		Expect(write()).Error().To(MatchError(ContainSubstring("holds no runs")))
		add("one", small, yes)
		save(filepath.Join(out, "index.html"), "mine")
		Expect(write()).Error().To(MatchError(ContainSubstring("did not write it")))
		Expect(read("index.html")).To(Equal("mine"))
		out = filepath.Join(runs, "one", "site")
		Expect(write()).Error().To(MatchError(ContainSubstring("within the evidence folder")))
	})

	It("stays as it was if writing is interrupted", func() {
		add("one", small, yes)
		Expect(write()).To(HaveLen(1))
		add("two", small, yes)
		ctx, stop := context.WithCancel(context.Background())
		stop()
		Expect(report.WriteSite(ctx, runs, out)).Error().To(MatchError(context.Canceled))
		Expect(os.ReadDir(out)).To(HaveLen(2))
		Expect(read("index.html")).To(ContainSubstring("1 folder audited"))
	})
})

// Allocations stand for the work, which time would not on a busy machine.
var _ = It("a site takes no more work for each run as a chain of reuses grows", func() {
	slow.Only(GinkgoT())
	runs, exp := GinkgoT().TempDir(), quiz("records", numbered(20)...)
	opts, made := simulate(fakes.Always("yes")), 0
	workForEach := func(chain int) float64 {
		for ; made < chain; made++ {
			dir := filepath.Join(runs, fmt.Sprint(made))
			Expect(harness.Run(context.Background(), exp, dir, opts)).Error().NotTo(HaveOccurred())
			opts.Reuse = []string{dir}
		}
		out := GinkgoT().TempDir()
		return testing.AllocsPerRun(1, func() {
			Expect(report.WriteSite(context.Background(), runs, out)).To(HaveLen(chain))
		}) / float64(chain)
	}
	short := workForEach(3)
	Expect(workForEach(15)).To(BeNumerically("<", 1.6*short))
})
