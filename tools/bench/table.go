package main

import (
	"fmt"
	"math"
	"strings"
)

const tableHead = "| Program | Requests | Concurrency | Seconds | Ratio | CPU seconds | Peak MiB | Target |\n|---|--:|--:|--:|---|--:|--:|---|"

// A target limits the ratio of times, and the peak. A zero sets no limit.
type target struct{ ratio, peakMiB float64 }

var (
	requestTarget = target{ratio: 1.3, peakMiB: 64}
	episodeTarget = target{ratio: 1.5, peakMiB: 64}
)

func (t target) judge(ratio, peakMiB float64) string {
	var verdicts []string
	if t.ratio > 0 {
		verdicts = append(verdicts, fmt.Sprintf("%gx: %s", t.ratio, verdict(ratio <= t.ratio)))
	}
	if t.peakMiB > 0 && !math.IsNaN(peakMiB) {
		verdicts = append(verdicts, fmt.Sprintf("%.0f MiB: %s", t.peakMiB, verdict(peakMiB <= t.peakMiB)))
	}
	return strings.Join(verdicts, "; ")
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func (b *bench) print(c contender, s, base sample, baseName string, goal target) {
	if b.err != nil {
		return
	}
	ratio := s.elapsed.Seconds() / base.elapsed.Seconds()
	fmt.Printf("| %s | %d | %d | %.2f | %.2fx %s | %.2f | %.0f | %s |\n",
		c.name, c.requests, c.concurrency, s.elapsed.Seconds(), ratio, baseName, s.cpu.Seconds(), s.peakMiB, goal.judge(ratio, s.peakMiB))
}
