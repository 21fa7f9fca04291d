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
	byDir map[string]*evidence.Checkout
}{byDir: map[string]*evidence.Checkout{}}

// Source describes the git checkout around dir. It is nil without one, or without git.
func Source(dir string) *evidence.Checkout {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil
	}
	sources.Lock()
	defer sources.Unlock()
	source, known := sources.byDir[dir]
	if !known {
		source = askGit(dir)
		sources.byDir[dir] = source
	}
	return source
}

func askGit(dir string) *evidence.Checkout {
	commit, err := exec.Command("git", "-C", dir, "rev-parse", "--verify", "HEAD").Output()
	if err != nil {
		return nil
	}
	// Runs that are not committed yet do not change the source.
	changes, err := exec.Command("git", "-C", dir, "--no-optional-locks", "status", "--porcelain",
		"--", ":/", ":(top,exclude,glob)**/evidence/runs/**").Output()
	return &evidence.Checkout{Commit: strings.TrimSpace(string(commit)), Dirty: err != nil || len(changes) > 0}
}
