package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// An episodeLoad is a number of episodes, each of which makes the same number of calls.
type episodeLoad struct{ episodes, calls, concurrency int }

func (l episodeLoad) requests() int { return l.episodes * l.calls }

func (b *bench) episodeProgram() string { return filepath.Join(b.dir, "episodes.exe") }

// buildEpisodes makes a program of its own, so that the floor does not start up with the harness linked in.
func (b *bench) buildEpisodes() {
	b.setUp(exec.Command("go", "build", "-o", b.episodeProgram(), "github.com/labspec/labspec/tools/bench/internal/episodes"))
}

func (b *bench) episodes() {
	b.buildEpisodes()
	for _, calls := range []int{20, 200} {
		fmt.Printf("\nEpisodes of %d calls\n\n%s\n", calls, tableHead)
		for _, concurrency := range []int{1, 16} {
			// Whole waves of 16, so that the last episodes do not run alone.
			load := episodeLoad{max(1, *requests/calls/16) * 16, calls, concurrency}
			rivals := []contender{b.floor(load.requests(), calls, concurrency), b.canned(load), b.goEnvironment(load)}
			samples := b.race(rivals, *rounds)
			b.print(rivals[0], samples[0], samples[0], "the floor", target{})
			for i := 1; i < len(rivals); i++ {
				b.print(rivals[i], samples[i], samples[0], "the floor", episodeTarget)
			}
		}
	}
	b.oneEpisode()
}

// oneEpisode measures the evidence of a Go environment, which holds each result, as a canned tool's does not.
func (b *bench) oneEpisode() {
	fmt.Print("\nOne episode\n\n| Calls | Final request, bytes | Evidence, bytes | Ratio | Target | Audit, seconds | CPU seconds | Peak MiB |\n|--:|--:|--:|--:|---|--:|--:|--:|\n")
	for _, calls := range []int{20, 200, 2000} {
		b.measure(b.goEnvironment(episodeLoad{1, calls, 1}))
		request, stored := b.server.lastSize.Load(), b.evidenceSize()
		audit := b.race([]contender{b.audit(calls, 1)}, *rounds)[0]
		ratio, goal := float64(stored)/float64(request), ""
		if calls == 200 {
			goal = "2x: " + verdict(ratio <= 2)
		}
		if b.err == nil {
			fmt.Printf("| %d | %d | %d | %.2fx | %s | %.3f | %.3f | %.0f |\n", calls, request, stored, ratio, goal, audit.elapsed.Seconds(), audit.cpu.Seconds(), audit.peakMiB)
		}
	}
}

func (b *bench) makeEpisodes(l episodeLoad, args ...string) *exec.Cmd {
	return exec.Command(b.episodeProgram(), append(args, "-episodes", strconv.Itoa(l.episodes), "-calls", strconv.Itoa(l.calls), "-concurrency", strconv.Itoa(l.concurrency))...)
}

func (b *bench) canned(l episodeLoad) contender {
	return contender{"labspec run, canned tool", l.requests(), l.concurrency, true, func() *exec.Cmd {
		prepared := filepath.Join(b.dir, "prepared")
		b.err = cmp.Or(b.err, os.RemoveAll(b.evidence()), os.RemoveAll(prepared))
		b.setUp(b.makeEpisodes(l, "-out", prepared))
		return exec.Command(*labspec, "run", prepared, "--out", b.evidence(), "--api", "openai", "--base-url", b.server.toolURL, "--model", "bench")
	}}
}

func (b *bench) goEnvironment(l episodeLoad) contender {
	return contender{"harness.Run, Go environment", l.requests(), l.concurrency, true, func() *exec.Cmd {
		b.err = cmp.Or(b.err, os.RemoveAll(b.evidence()))
		return b.makeEpisodes(l, "-out", b.evidence(), "-base-url", b.server.toolURL)
	}}
}

// setUp runs a command that is not timed.
func (b *bench) setUp(command *exec.Cmd) {
	b.measure(contender{name: filepath.Base(command.Path), command: func() *exec.Cmd { return command }})
}

func (b *bench) evidenceSize() (size int64) {
	b.err = cmp.Or(b.err, filepath.WalkDir(b.evidence(), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	return size
}
