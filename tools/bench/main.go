// Command bench runs labspec and a bare net/http loop as whole processes, side by side, against one
// loopback server that answers at once. docs/performance.md has the method and the figures.
package main

import (
	"bytes"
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
	labspec    = flag.String("labspec", "", "the labspec binary")
	requests   = flag.Int("requests", 10_000, "requests in a run; the small run has a tenth as many, and the large ten times")
	rounds     = flag.Int("rounds", 5, "times to repeat each measurement; the median is shown")
	peers      = flag.String("peers", "", "a folder with Inspect and promptfoo installed: measure them too (see the peers script)")
	only       = flag.String("only", "", "measure only requests, reports, episodes or proxy")
	floorURL   = flag.String("floor", "", "be the floor against this base URL, with the arguments CONCURRENCY FILE")
	relayURL   = flag.String("relay", "", "be the bare relay to this base URL, for a client that makes -floor-calls calls, with the argument FILE")
	client     = flag.Bool("client", false, "be an agent that makes -floor-calls calls to OPENAI_BASE_URL")
	floorCalls = flag.Int("floor-calls", 0, "with -floor: the calls in an episode, or 0 for single requests")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	if *client {
		return runClient(*floorCalls)
	}
	if *relayURL != "" {
		return runRelay(*relayURL, *requests, *floorCalls, flag.Arg(0))
	}
	if *floorURL != "" {
		concurrency, err := strconv.Atoi(flag.Arg(0))
		if err != nil {
			return err
		}
		return runFloor(*floorURL, *requests, *floorCalls, concurrency, flag.Arg(1))
	}
	if *labspec == "" || *requests < 40 || *requests%40 != 0 || *rounds < 1 || !slices.Contains([]string{"", "requests", "reports", "episodes", "proxy"}, *only) {
		return fmt.Errorf("give -labspec, a multiple of 40 for -requests, at least one round, and requests, reports, episodes or proxy for any -only; or use make bench")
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

	if *peers != "" {
		fmt.Println(tableHead)
		b.againstFloor(*requests)
		return b.err
	}
	if *only == "" || *only == "requests" {
		b.singleRequests()
	}
	if *only == "" || *only == "reports" {
		b.reports(10 * *requests)
	}
	if *only == "" || *only == "episodes" {
		b.episodes()
	}
	if *only == "" || *only == "proxy" {
		b.proxy()
	}
	return b.err
}

func (b *bench) singleRequests() {
	fmt.Printf("Single requests\n\n%s\n", tableHead)
	b.againstFloor(*requests / 10)
	fast := b.againstFloor(*requests)
	audit := b.audit(*requests, 16)
	b.print(audit, b.race([]contender{audit}, *rounds)[0], fast, "the run at 16", target{ratio: 0.5})
	// Linear, with a fifth to spare for a single measurement.
	large := b.labspec(10**requests, 16)
	b.print(large, b.race([]contender{large}, 1)[0], fast, "the run at 16", target{ratio: 12, peakMiB: 2 * fast.peakMiB})
}

// againstFloor returns labspec's sample at concurrency 16.
func (b *bench) againstFloor(n int) (fast sample) {
	for _, concurrency := range []int{1, 16} {
		rivals := []contender{b.floor(n, 0, concurrency), b.labspec(n, concurrency)}
		if *peers != "" {
			rivals = append(rivals, b.inspect(n, concurrency), b.promptfoo(n, concurrency))
		}
		samples, goals := b.race(rivals, *rounds), map[int]target{1: requestTarget}
		for i, rival := range rivals {
			b.print(rival, samples[i], samples[0], "the floor", goals[i])
		}
		fast = samples[1]
	}
	return fast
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
	elapsed, cpu time.Duration
	// peakMiB is NaN where the system does not report it.
	peakMiB float64
}

func (b *bench) evidence() string { return filepath.Join(b.dir, "run") }

func (b *bench) write(name, text string) string {
	path := filepath.Join(b.dir, name)
	b.err = cmp.Or(b.err, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func (b *bench) floor(n, calls, concurrency int) contender {
	return contender{"floor", n, concurrency, true, func() *exec.Cmd {
		self, err := os.Executable()
		b.err = cmp.Or(b.err, err)
		url := b.server.URL
		if calls > 0 {
			url = b.server.toolURL
		}
		return exec.Command(self, "-floor", url, "-floor-calls", strconv.Itoa(calls), "-requests", strconv.Itoa(n), strconv.Itoa(concurrency), b.write("floor.jsonl", ""))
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

func (b *bench) audit(n, concurrency int) contender {
	return contender{"labspec audit", n, concurrency, false, func() *exec.Cmd { return exec.Command(*labspec, "audit", b.evidence()) }}
}

// race takes turns between the contenders, so that a slow minute falls on all of them alike. It
// returns each one's median times and highest peak.
func (b *bench) race(contenders []contender, rounds int) []sample {
	n := len(contenders)
	elapsed, cpu, samples := make([][]time.Duration, n), make([][]time.Duration, n), make([]sample, n)
	for range rounds {
		for i, c := range contenders {
			s := b.measure(c)
			elapsed[i], cpu[i] = append(elapsed[i], s.elapsed), append(cpu[i], s.cpu)
			samples[i] = sample{median(elapsed[i]), median(cpu[i]), max(samples[i].peakMiB, s.peakMiB)}
		}
	}
	return samples
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func (b *bench) measure(c contender) sample {
	command := c.command()
	if b.err != nil {
		return sample{}
	}
	b.server.received.Store(0)
	start := time.Now()
	var said bytes.Buffer
	if command.Stderr = &said; command.Stdout == nil {
		command.Stdout = &said
	}
	err := command.Run()
	output := said.Bytes()
	elapsed := time.Since(start)
	if err != nil {
		b.err = fmt.Errorf("%s: %w\n%s", c.name, err, output[max(0, len(output)-2000):])
		return sample{}
	}
	if got := b.server.received.Load(); c.sends && got != int64(c.requests) {
		b.err = fmt.Errorf("%s sent %d requests, want %d", c.name, got, c.requests)
	}
	state := command.ProcessState
	return sample{elapsed, state.UserTime() + state.SystemTime(), cmp.Or(float64(peak.Bytes(state))/(1<<20), math.NaN())}
}
