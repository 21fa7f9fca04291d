package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/process"
)

// Confines reports whether a job has a program or a command score for the sandbox.
func Confines(job harness.Job) bool {
	for _, score := range job.Scores {
		if CommandOf(score) != nil {
			return true
		}
	}
	return job.Episode != nil && job.Episode.Agent == Name
}

// confine gives a program a private home and a sandbox, unless the design has none.
func (w *workspace) confine(p *process.Program, opened evidence.Sandbox) error {
	if opened.None {
		return nil
	}
	dir, err := filepath.Abs(w.home.dir)
	if err != nil {
		return err
	}
	read, unread := existing(dir, opened.Read)
	write, unwritten := existing(dir, opened.Write)
	p.Sandbox = &process.Sandbox{Experiment: dir, Read: read, Write: write, Network: opened.Network}
	if err := errors.Join(unread, unwritten, p.MakeHome(w.root.Name())); err != nil {
		return err
	}
	w.seedGoCache(*p)
	return nil
}

// existing spells out the paths that a design opens.
func existing(dir string, names []string) ([]string, error) {
	paths := slices.Clone(names)
	for i, name := range names {
		home, noHome := os.UserHomeDir()
		if under(name, "~") && noHome == nil {
			paths[i] = filepath.Join(home, strings.TrimPrefix(name, "~"))
		} else if !filepath.IsAbs(name) {
			paths[i] = filepath.Join(dir, name)
		}
		found, err := filepath.EvalSymlinks(paths[i])
		switch {
		case err != nil || name == "":
			return nil, fmt.Errorf("sandbox: %q cannot be opened, since it is not there; correct or remove it", name)
		case found == "/":
			return nil, fmt.Errorf("sandbox: %q is the whole machine; name a folder, or write sandbox: none", name)
		}
	}
	return paths, nil
}

// ready tries the design's sandbox, so that a machine without one is refused before a reply has been paid for.
func (h *Home) ready(design harness.Design) error {
	c := design.Confinement
	if _, err := process.Inherited(c.PassEnv); err != nil || c.Sandbox.None {
		return err
	}
	w, err := h.create(plan{})
	if err != nil {
		return err
	}
	defer func() { _ = w.Close() }()
	program := process.Program{Path: "/bin/sh", Args: []string{"-c", ":"}, Dir: w.dir}
	if err := w.confine(&program, c.Sandbox); err != nil {
		return err
	}
	_, err = program.Run(context.Background(), "", maxOutputBytes)
	return err
}
