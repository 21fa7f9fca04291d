//go:build unix

package main_test

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/tools/slow"
)

// tillServer counts its calls, so that a resume which did not repeat them would change the dialogue.
const tillServer = `while read -r line; do
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"till","version":"1"}}' ;;
	*tools/list*) result='{"tools":[{"name":"add","inputSchema":{"type":"object"}}]}' ;;
	*tools/call*) n=$((n+1)) result="{\"content\":[{\"type\":\"text\",\"text\":\"$1 has $n\"}]}" ;;
	*) continue ;;
	esac
	id=${line#*\"id\":}
	echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%,*},\"result\":$result}"
done
`

var _ = DescribeTable("kill -9 in mid-episode loses only the calls in flight", func(tools, lastResult string, concurrency int) {
	if concurrency == 1 {
		slow.Only(GinkgoT())
	}
	// Each episode has three turns of a call and an answer.
	const episodes, steps = 16, 6
	b := newBench()
	cases := "id,later,expected\n"
	for i := range episodes / 2 {
		cases += fmt.Sprintf("c%d,\"['Add one.', 'Add more.']\",c%[1]d %s\n", i, lastResult)
	}
	b.write("cases.csv", cases)
	b.write("till.sh", tillServer)
	b.write("labspec.yaml", `{cases: cases.csv, followups: later, score: contains, `+tools+`,
  conditions: [{name: a, user: "A: add {{id}}."}, {name: b, user: "B: add {{id}}."}]}`)

	// No multiple of an episode's steps, so at least one is caught in the middle.
	answered := 2*steps + 3
	b.hold(answered + 1)
	run := b.spawn("labspec", "run", "agent", "--config", "labspec.yaml", "--out", "run", "--concurrency", strconv.Itoa(concurrency))
	Eventually(b.received).Should(HaveLen(answered + concurrency))
	signalGroup(run, syscall.SIGKILL)
	Eventually(run.Exited).Should(BeClosed())
	b.release()
	inFlight := b.received()[answered:]

	project := b.dir
	b.dir = GinkgoT().TempDir()
	resume := b.spawn("labspec", "resume", project+"/run")
	ends(resume, 0)
	b.dir = project
	Expect(string(resume.Out.Contents())).To(And(MatchRegexp(`a +8/8`), MatchRegexp(`b +8/8`)))

	result := b.audited()
	Expect(result.Endings).To(Equal(map[evidence.Ending]int{evidence.EndingFinished: episodes}))
	Expect(result.Attempts).To(Equal(episodes*steps + concurrency))
	var repeated []string
	all := b.received()
	for i, request := range all {
		if slices.Contains(all[:i], request) {
			repeated = append(repeated, request)
		}
	}
	Expect(all).To(HaveLen(result.Attempts))
	Expect(repeated).To(ConsistOf(inFlight))
},
	Entry("with canned tools, one at a time", `tools: [{name: add, returns: "{{id}} added"}]`, "added", 1),
	Entry("with canned tools, eight at a time", `tools: [{name: add, returns: "{{id}} added"}]`, "added", 8),
	Entry("with an MCP server, one at a time", `mcp: [sh, till.sh, "{{id}}"]`, "has 3", 1),
	Entry("with an MCP server, eight at a time", `mcp: [sh, till.sh, "{{id}}"]`, "has 3", 8),
)
