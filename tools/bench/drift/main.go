// Drift times `labspec drift`, with SVG figures, beside Python's json.load of the same file.
//
//	go run ./tools/bench/drift -labspec PATH_TO_BINARY
//
// It prints a Markdown table, and exits 1 if a target is missed.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/labspec/labspec/experiments/drift"
	"github.com/labspec/labspec/tools/bench/internal/peak"
)

const (
	tasks, trials, chars = 261, 3, 135_000
	mebibyte             = 1 << 20

	mostRatio  = 0.5
	mostMemory = 100 * mebibyte
	// At ten times the size, linear time with room for noise, and memory far below the file's size.
	mostGrowth    = 13
	mostFileShare = 0.25

	load = "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))"
)

func main() {
	var b bench
	flag.StringVar(&b.labspec, "labspec", "", "the labspec `binary` to time")
	flag.StringVar(&b.python, "python", "python3", "the Python `interpreter` to compare with")
	flag.IntVar(&b.runs, "runs", 5, "how many times to run each; the median counts")
	flag.Parse()
	if b.labspec == "" || b.runs < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := b.run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

type bench struct {
	labspec, python, dir string
	runs                 int
}

// A cost is that of a whole process. Peak is 0 where the system does not report it.
type cost struct {
	wall, cpu time.Duration
	peak      int64
}

type row struct {
	bytes           int64
	labspec, python cost
}

func (b bench) run() (err error) {
	// A version manager's shim would add its own start-up to Python's time.
	interpreter, err := exec.Command(b.python, "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		return fmt.Errorf("running %s: %w. Name Python with -python", b.python, err)
	}
	b.python = string(bytes.TrimSpace(interpreter))
	if b.dir, err = os.MkdirTemp("", "labspec-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()

	fmt.Println("| Dialogues | File | labspec drift | Its CPU time | json.load | Time ratio | labspec's peak RSS | Python's peak RSS |")
	fmt.Println("|--:|--:|--:|--:|--:|--:|--:|--:|")
	var rows []row
	for _, scale := range []int{1, 10} {
		r, err := b.compare(scale)
		if err != nil {
			return err
		}
		fmt.Printf("| %d | %d MB | %.2f s | %.2f s | %.2f s | %.2f | %s | %s |\n", scale*tasks*trials, r.bytes/1e6,
			r.labspec.wall.Seconds(), r.labspec.cpu.Seconds(), r.python.wall.Seconds(),
			r.labspec.wall.Seconds()/r.python.wall.Seconds(), r.labspec.memory(), r.python.memory())
		rows = append(rows, r)
	}
	fmt.Printf("\nWhole processes in turn, on generated dialogues. The median time and the highest peak of %d runs.\n", b.runs)
	return judge(rows[0], rows[1])
}

func judge(small, large row) error {
	var missed []error
	if ratio := small.labspec.wall.Seconds() / small.python.wall.Seconds(); ratio > mostRatio {
		missed = append(missed, fmt.Errorf("labspec drift took %.2f times as long as json.load, want at most %v", ratio, mostRatio))
	}
	if small.labspec.peak > mostMemory {
		missed = append(missed, fmt.Errorf("labspec drift took %s, want at most %d MiB", small.labspec.memory(), mostMemory/mebibyte))
	}
	if large.labspec.wall > mostGrowth*small.labspec.wall {
		missed = append(missed, fmt.Errorf("ten times the input took more than %d times as long", mostGrowth))
	}
	if float64(large.labspec.peak) > mostFileShare*float64(large.bytes) {
		missed = append(missed, fmt.Errorf("ten times the input took %s, so memory follows the file", large.labspec.memory()))
	}
	return errors.Join(missed...)
}

func (b bench) compare(scale int) (r row, err error) {
	input := filepath.Join(b.dir, "results.json")
	if r.bytes, err = generate(input, scale); err != nil {
		return r, err
	}
	ours, theirs := make([]cost, b.runs), make([]cost, b.runs)
	for i := range b.runs {
		if ours[i], err = measure(b.labspec, "drift", input, "--out", filepath.Join(b.dir, fmt.Sprint(scale, "-", i))); err != nil {
			return r, err
		}
		if theirs[i], err = measure(b.python, "-c", load, input); err != nil {
			return r, err
		}
	}
	r.labspec, r.python = typical(ours), typical(theirs)
	return r, nil
}

func generate(path string, scale int) (size int64, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := (drift.Fake{Tasks: scale * tasks, Trials: trials, Chars: chars}).Generate(file); err != nil {
		return 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), file.Sync() // Otherwise the first run competes with the write-back.
}

func measure(program string, args ...string) (cost, error) {
	command, start := exec.Command(program, args...), time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	state := command.ProcessState
	return cost{wall: time.Since(start), cpu: state.UserTime() + state.SystemTime(), peak: peak.Bytes(state)}, nil
}

func typical(costs []cost) cost {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	median := costs[len(costs)/2]
	for _, c := range costs {
		median.peak = max(median.peak, c.peak)
	}
	return median
}

func (c cost) memory() string {
	if c.peak == 0 {
		return "not measured"
	}
	return strconv.FormatInt(c.peak/mebibyte, 10) + " MiB"
}
