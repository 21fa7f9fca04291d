// Command bench times whole processes of labspec: against a stand-in for a provider, and in turn with a baseline. It
// prints Markdown tables, and exits with status 1 if a target is missed. docs/performance.md has the method.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

var (
	labspec = flag.String("labspec", "", "the labspec binary")
	rounds  = flag.Int("rounds", 5, "how often to measure each ratio; the median time counts")
	only    = flag.String("only", "", "measure only the rows whose name has this text")
	peers   = flag.String("peers", "", "compare with Inspect and promptfoo, which the peers script installs here")
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && os.Args[1] == "bare-loop" {
		check(bareLoop(os.Args[2:]))
		return
	}
	flag.Parse()
	if *labspec == "" || *rounds < 1 {
		log.Fatal("bench: give -labspec and at least one round, or use make bench")
	}
	check(run())
}

func check(err error) {
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

// A bench is the folder in which the programs run, and the server that answers them at once.
type bench struct {
	dir, labspec, self string
	server             *server
	table              *table
}

func run() error {
	binary, err := filepath.Abs(*labspec)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Not the temporary folder, which may be in memory, where a sync costs nothing.
	dir, err := os.MkdirTemp(filepath.Dir(binary), "bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	b := bench{dir: dir, labspec: binary, self: self, server: newServer(), table: &table{}}
	defer b.server.Close()

	own := contender{name: "labspec", program: b.withDefaults}
	if *peers != "" {
		err = b.speed([]contender{own, {"Inspect", b.inspect, true}, {"promptfoo", b.promptfoo, true}})
	} else {
		err = errors.Join(b.speed([]contender{own}), b.overhead())
	}
	if err == nil && b.table.head == "" {
		return fmt.Errorf("no row's name has %q; leave out -only to see their names", *only)
	}
	return err
}

// A table prints each head once, before its first row.
type table struct{ head string }

func (t *table) row(head, format string, cells ...any) {
	if head != t.head {
		t.head = head
		fmt.Printf("\n%s\n", head)
	}
	fmt.Printf(format+"\n", cells...)
}

// A program is a process to be timed.
type program struct {
	name      string
	args, env []string
	// requests is how many the server that answers at once must receive.
	requests int
	// setUp runs before each round, and is not timed.
	setUp func() error
}

type sample struct{ seconds, peakMiB float64 }

// execute returns the context's error, with a sample, if it had to stop the program.
func (b bench) execute(p program, limit time.Duration) (sample, error) {
	if err := p.setUp(); err != nil {
		return sample{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, p.args[0], p.args[1:]...)
	command.Dir, command.Stderr, command.WaitDelay = b.dir, &stderr, time.Second
	// No key or setting of the user's reaches a program.
	command.Env = append([]string{"HOME=" + b.dir, "PATH=" + os.Getenv("PATH")}, p.env...)
	start := time.Now()
	err := command.Run()
	s := sample{seconds: time.Since(start).Seconds()}
	if err != nil {
		tail := stderr.Bytes()[max(0, stderr.Len()-2000):]
		return s, errors.Join(ctx.Err(), fmt.Errorf("%s: %w\n%s", p.args[0], err, tail))
	}
	s.peakMiB = peakMiB(command.ProcessState)
	return s, nil
}

// reset removes the last program's output, which is always named out, and writes the next one's files.
func (b bench) reset(files map[string]string) error {
	err := os.RemoveAll(filepath.Join(b.dir, "out"))
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o644))
	}
	return err
}
