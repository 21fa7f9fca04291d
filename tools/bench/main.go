// Command bench runs labspec and a bare net/http loop as whole processes, side by side, against one
// loopback server that answers at once. docs/performance.md has the method and the figures.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/labspec/labspec/tools/bench/internal/peak"
)

var (
	labspec  = flag.String("labspec", "", "the labspec binary")
	requests = flag.Int("requests", 10_000, "requests in a run; the large run has ten times as many")
	rounds   = flag.Int("rounds", 5, "times to repeat each measurement; the median is shown")
	peers    = flag.String("peers", "", "a folder with Inspect and promptfoo installed: measure them too (see the peers script)")
	floorURL = flag.String("floor", "", "be the floor against this base URL, with the arguments CONCURRENCY FILE")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	if *floorURL != "" {
		concurrency, err := strconv.Atoi(flag.Arg(0))
		if err != nil {
			return err
		}
		return floor(*floorURL, *requests, concurrency, flag.Arg(1))
	}
	if *labspec == "" || *requests < 4 || *requests%4 != 0 || *rounds < 1 {
		return fmt.Errorf("give -labspec, a multiple of 4 for -requests, and at least one round; or use make bench")
	}
	// Not the temporary folder, which may be in memory, where a sync costs nothing.
	dir, err := os.MkdirTemp(filepath.Dir(*labspec), "bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	b := &bench{server: newServer()}
	defer b.server.Close()
	if b.dir, err = filepath.Abs(dir); err != nil {
		return err
	}

	fmt.Println("| Program | Requests | Concurrency | Seconds | Ratio | Peak MiB |\n|---|--:|--:|--:|---|--:|")
	var fast sample
	for _, concurrency := range []int{1, 16} {
		rivals := []contender{b.floor(*requests, concurrency), b.labspec(*requests, concurrency)}
		if *peers != "" {
			rivals = append(rivals, b.inspect(*requests, concurrency), b.promptfoo(*requests, concurrency))
		}
		samples := b.race(rivals, *rounds)
		for i, rival := range rivals {
			b.print(rival, samples[i], samples[0], "the floor")
		}
		fast = samples[1]
	}
	if *peers == "" {
		audit := contender{name: "labspec audit", requests: *requests, concurrency: 16, command: func() *exec.Cmd { return exec.Command(*labspec, "audit", b.evidence()) }}
		b.print(audit, b.race([]contender{audit}, *rounds)[0], fast, "the run at 16")
		large := b.labspec(10**requests, 16)
		b.print(large, b.race([]contender{large}, 1)[0], fast, "the run at 16")
	}
	return b.err
}

type bench struct {
	dir    string
	server *server
	err    error
}

// A contender is a program to be timed.
type contender struct {
	name                  string
	requests, concurrency int
	// sends says that the server must receive exactly the requests.
	sends bool
	// command is called before each round, outside the timing.
	command func() *exec.Cmd
}

type sample struct {
	elapsed time.Duration
	// peakMiB is NaN where the system does not report it.
	peakMiB float64
}

func (b *bench) evidence() string { return filepath.Join(b.dir, "run") }

func (b *bench) write(name, text string) string {
	path := filepath.Join(b.dir, name)
	b.err = cmp.Or(b.err, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (b *bench) floor(n, concurrency int) contender {
	return contender{"floor", n, concurrency, true, func() *exec.Cmd {
		self, err := os.Executable()
		b.err = cmp.Or(b.err, err)
		return exec.Command(self, "-floor", b.server.URL, "-requests", strconv.Itoa(n), strconv.Itoa(concurrency), b.write("floor.jsonl", ""))
	}}
}

func (b *bench) labspec(n, concurrency int) contender {
	return contender{"labspec run", n, concurrency, true, func() *exec.Cmd {
		b.err = cmp.Or(b.err, os.RemoveAll(b.evidence()))
		config := b.write("position.yaml", fmt.Sprintf("facts: 1\nlengths: [60]\nrepeats: %d\n", n/4))
		return exec.Command(*labspec, "run", "position", "--config", config, "--out", b.evidence(),
			"--api", "openai", "--base-url", b.server.URL, "--model", "bench", "--pause", "0s", "--concurrency", strconv.Itoa(concurrency))
	}}
}

// race takes turns between the contenders, so that a slow minute falls on all of them alike. It
// returns each one's median time and highest peak.
func (b *bench) race(contenders []contender, rounds int) []sample {
	times, samples := make([][]time.Duration, len(contenders)), make([]sample, len(contenders))
	for range rounds {
		for i, c := range contenders {
			s := b.measure(c)
			times[i] = append(times[i], s.elapsed)
			samples[i] = sample{slices.Sorted(slices.Values(times[i]))[len(times[i])/2], max(samples[i].peakMiB, s.peakMiB)}
		}
	}
	return samples
}

func (b *bench) measure(c contender) sample {
	command := c.command()
	if b.err != nil {
		return sample{}
	}
	b.server.received.Store(0)
	start := time.Now()
	output, err := command.CombinedOutput()
	elapsed := time.Since(start)
	if err != nil {
		b.err = fmt.Errorf("%s: %w\n%s", c.name, err, output[max(0, len(output)-2000):])
		return sample{}
	}
	if got := b.server.received.Load(); c.sends && got != int64(c.requests) {
		b.err = fmt.Errorf("%s sent %d requests, want %d", c.name, got, c.requests)
	}
	return sample{elapsed, cmp.Or(float64(peak.Bytes(command.ProcessState))/(1<<20), math.NaN())}
}

func (b *bench) print(c contender, s, base sample, baseName string) {
	if b.err == nil {
		fmt.Printf("| %s | %d | %d | %.2f | %.2fx %s | %.0f |\n", c.name, c.requests, c.concurrency, s.elapsed.Seconds(), s.elapsed.Seconds()/base.elapsed.Seconds(), baseName, s.peakMiB)
	}
}
