package workspace

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// withFiles runs a check with its own files and the original tests in place. It then returns those paths to how the
// program left them, since the job's other scores share the workspace.
func (w *workspace) withFiles(files map[string]source, tests map[string]original, run func()) (err error) {
	s := swap{root: w.root}
	defer func() { err = errors.Join(err, s.undo()) }()
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(files)), maps.Keys(tests)) {
		if err := s.setAside(path.Join(workDir, name)); err != nil {
			return err
		}
	}
	for name, test := range tests {
		if err := test.restore(w.root, path.Join(workDir, name)); err != nil {
			return err
		}
	}
	if _, err := w.install(files); err != nil {
		return err
	}
	run()
	return nil
}

// A swap keeps what has made way for a check's files. It keeps them beside the workspace, out of the sandbox's sight.
type swap struct {
	root *os.Root
	// steps are taken last first. Each makes its own way, since the check may have left a link or a lock on its path.
	steps []func() error
}

// setAside moves away what is at a path, or else the first thing on the way to it that is no real folder.
func (s *swap) setAside(target string) error {
	name := ""
	for part := range strings.SplitSeq(target, "/") {
		name = path.Join(name, part)
		info, err := s.root.Lstat(name)
		if errors.Is(err, fs.ErrNotExist) {
			s.steps = append(s.steps, func() error { return makeRoom(s.root, name) })
			return nil
		}
		if err != nil {
			return err
		}
		if !info.IsDir() {
			break
		}
		if err := s.unlock(name, info.Mode()); err != nil {
			return err
		}
	}
	aside := "aside-" + rand.Text()
	if err := s.root.Rename(name, aside); err != nil {
		return err
	}
	s.steps = append(s.steps, func() error {
		if err := makeRoom(s.root, name); err != nil {
			return err
		}
		return s.root.Rename(aside, name)
	})
	return nil
}

func (s *swap) unlock(folder string, mode fs.FileMode) error {
	s.steps = append(s.steps, func() error {
		if err := makeFolder(s.root, folder); err != nil {
			return err
		}
		return s.root.Chmod(folder, mode)
	})
	return s.root.Chmod(folder, 0o755)
}

func (s *swap) undo() error {
	for _, step := range slices.Backward(s.steps) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
