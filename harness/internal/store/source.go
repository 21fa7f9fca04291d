package store

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/labspec/labspec/evidence"
)

// A drill writes dozens of folders from one checkout, so git is asked once per process.
var sources = struct {
	sync.Mutex
	byDir map[string]func() *evidence.Checkout
}{byDir: map[string]func() *evidence.Checkout{}}

// Source starts to ask git about the checkout around dir, and returns a function that waits for the
// answer. That is nil without a checkout, or without git.
func Source(dir string) func() *evidence.Checkout {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return func() *evidence.Checkout { return nil }
	}
	sources.Lock()
	defer sources.Unlock()
	if sources.byDir[dir] == nil {
		sources.byDir[dir] = sync.OnceValue(func() *evidence.Checkout { return askGit(dir) })
		go sources.byDir[dir]()
	}
	return sources.byDir[dir]
}

func askGit(dir string) *evidence.Checkout {
	commit, err := exec.Command("git", "-C", dir, "rev-parse", "--verify", "HEAD").Output()
	if err != nil {
		return nil
	}
	// Runs that are being written, or are not committed yet, do not change the source.
	changes, err := exec.Command("git", "-C", dir, "--no-optional-locks", "status", "--porcelain",
		"--", ":/", ":(top,exclude,glob)**/evidence/runs/**", ":(exclude,glob)runs/[0-9][0-9][0-9]*/**",
		":(top,exclude,glob)**/"+draftPrefix+"*/**").Output()
	return &evidence.Checkout{Commit: strings.TrimSpace(string(commit)), Dirty: err != nil || len(changes) > 0}
}
