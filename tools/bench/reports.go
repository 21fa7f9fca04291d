package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// reports measures each format on a run in which every block is another case, since memory follows the cases.
func (b *bench) reports(n int) {
	fmt.Printf("\nReports\n\n%s\n", tableHead)
	b.measure(b.distinctCases(n))
	audit := b.audit(n, 16)
	base := b.measure(audit)
	b.print(audit, base, base, "the audit", target{})
	for _, report := range []struct {
		flags   string
		peakMiB float64
	}{{"--format text", 64}, {"--format jsonl", 64}, {"--format jsonl --rows jobs", 64}, {"--format html", 200}} {
		c := contender{"labspec report " + report.flags, n, 16, false, func() *exec.Cmd {
			command := exec.Command(*labspec, append([]string{"report", b.evidence()}, strings.Fields(report.flags)...)...)
			command.Stdout = io.Discard
			return command
		}}
		b.print(c, b.measure(c), base, "the audit", target{peakMiB: report.peakMiB})
	}
}

func (b *bench) distinctCases(n int) contender {
	return contender{"labspec run", n, 16, true, func() *exec.Cmd {
		b.err = cmp.Or(b.err, os.RemoveAll(b.evidence()))
		var cases strings.Builder
		for i := range n / 2 {
			fmt.Fprintf(&cases, `{"id": "arithmetic-word-problem-%06d", "question": "What is %[1]d and %[1]d?", "answer": "%d"}`+"\n", i, 2*i)
		}
		b.write("cases.jsonl", cases.String())
		config := b.write("prompts.yaml", `
cases: cases.jsonl
expected: answer
score: {kind: exact}
conditions:
  - {name: plain, user: "{{question}}"}
  - {name: terse, user: "{{question}} Answer with a number."}
`)
		return exec.Command(*labspec, "run", "prompts", "--config", config, "--out", b.evidence(),
			"--api", "openai", "--base-url", b.server.URL, "--model", "bench", "--pause", "0s", "--concurrency", "16")
	}}
}
