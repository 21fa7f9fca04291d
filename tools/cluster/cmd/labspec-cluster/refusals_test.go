package main

import (
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/agent"
	"github.com/labspec/labspec/harness"
)

// writeProject writes a config whose agent edits a workspace. Its fixtures lie outside the config's folder.
func (l *lab) writeProject() harness.Experiment {
	l.write("project/study/labspec.yaml", `
cases: cases.jsonl
program: [sh, agent.sh]
unmetered: true
not_for_model: [SKILL.md]
sandbox: {read: [lib.sh]}
workspace: ../repos/{{id}}
conditions:
  - {name: old, user: "{{task}}", files: {SKILL.md: old.md}}
  - {name: new, user: "{{task}}", files: {SKILL.md: new.md}}
scores:
  tests: {kind: command, run: [sh, checks/check.sh]}
`)
	l.write("project/study/cases.jsonl", `{"id": "a", "task": "hush, fix a"}
{"id": "b", "task": "hush, fix b"}
`)
	l.write("project/study/agent.sh", `. "$(dirname "$0")/lib.sh"; fix`)
	l.write("project/study/lib.sh", "fix() { cat SKILL.md >>code.txt; echo hush; }")
	l.write("project/study/checks/check.sh", "grep -q broken code.txt && grep -q careful code.txt")
	l.write("project/study/old.md", "hasty")
	l.write("project/study/new.md", "careful")
	l.write("project/study/.env", "LABSPEC_API_KEY=private")
	l.write("project/repos/a/code.txt", "broken a\n")
	l.write("project/repos/b/code.txt", "broken b\n")
	return agent.Load(l.path("project/study/labspec.yaml"))
}

var _ = Describe("Before anything is submitted, run refuses", func() {
	var l *lab
	BeforeEach(func() { l = specLab() })
	refused := func(words string, shards int, more ...string) {
		GinkgoHelper()
		Expect(exits(l.run(shards, more...), 2)).To(ContainSubstring(words))
		stored, _ := os.ReadDir(l.path("store"))
		Expect(stored).To(BeEmpty())
		Expect(l.path("out.shards")).NotTo(BeAnExistingFile())
	}

	DescribeTable("what cannot be sharded", func(protocol harness.Protocol, shards int, words string) {
		l.prepare(quiz(40, protocol))
		refused(words, shards)
	},
		Entry("a pause", harness.Protocol{Pause: new(evidence.Duration(time.Second))}, 2,
			"a pause of 1s cannot be sharded"),
		Entry("looks", harness.Protocol{Looks: 2}, 2, "looks cannot be sharded"),
		Entry("more shards than cases", harness.Protocol{}, 41, "too few for 41 shards"),
		Entry("a rate too small to share", harness.Protocol{RPM: 2}, 3, "rpm is too small"),
		Entry("no shards", harness.Protocol{}, 0, "--shards is 0"),
	)

	It("a folder that exists", func() {
		l.prepare(quiz(4, harness.Protocol{}))
		l.write("out/notes.txt", "mine")
		refused("out exists", 2)
	})

	It("to run again a shard of a run that is new", func() {
		l.prepare(quiz(4, harness.Protocol{}))
		refused("this one is new", 2, "--rerun", "1")
		refused("names no shard", 2, "--rerun", "3")
	})

	It("a server that is not there", func() {
		l.prepare(quiz(4, harness.Protocol{}))
		refused("cannot reach Temporal at "+l.address, 2)
	})

	It("a folder from elsewhere that starts a program", func() {
		l.prepare(l.writeProject())
		refused("would start a program, and you have not planned it here", 2)
		l.write("project/study/new.md", "changed")
		refused("was not planned from this config", 2, "--config", "project/study/labspec.yaml")
	})
})
