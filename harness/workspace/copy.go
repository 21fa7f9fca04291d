package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/process"
)

// workDir is a workspace's name in its job's temporary folder.
const workDir = "workspace"

// A workspace is one job's folder, and its episode's environment.
type workspace struct {
	plan
	home *Home
	// root holds dir, and the private homes of its programs. Nothing written through it can land outside.
	root *os.Root
	// dir is absolute, and has no link in it.
	dir     string
	remove  func() error
	fixture *tree
	// installed has what the plan's Files held, by their targets.
	installed map[string]*tree
}

func (h *Home) open(ctx context.Context, setup json.RawMessage) (harness.Environment, error) {
	var planned plan
	if err := json.Unmarshal(setup, &planned); err != nil || len(planned.Program) == 0 {
		return nil, errors.New("its setup is not one that workspace.Home.Episode made")
	}
	w, err := h.create(planned)
	if err != nil {
		return nil, err
	}
	// A program that is missing stops the run here, where it would otherwise fail every episode.
	if _, err := process.Find(w.locate(w.Program, nil), w.dir, nil); err != nil || ctx.Err() != nil {
		return nil, errors.Join(err, ctx.Err(), w.Close())
	}
	return w, nil
}

func (h *Home) create(planned plan) (*workspace, error) {
	folder, remove, err := process.TempDir()
	if err != nil {
		return nil, fmt.Errorf("making a workspace: %w", err)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	w := &workspace{
		plan: planned, home: h, root: root, dir: filepath.Join(folder, workDir), remove: remove, fixture: &tree{},
	}
	err = root.Mkdir(workDir, 0o700)
	if err == nil && w.Fixture.Path != "" {
		w.fixture, err = w.copy(w.Fixture, workDir)
	}
	if err == nil {
		w.installed, err = w.install(w.Files)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// install puts files in the place of whatever is there, which a model may have made a link or locked.
func (w *workspace) install(files map[string]source) (copied map[string]*tree, err error) {
	copied = map[string]*tree{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		target := path.Join(workDir, name)
		if err := makeRoom(w.root, target); err != nil {
			return nil, err
		}
		if copied[name], err = w.copy(files[name], target); err != nil {
			return nil, err
		}
	}
	return copied, nil
}

// makeRoom removes what is at a path, and leaves a real folder around it.
func makeRoom(root *os.Root, name string) error {
	if err := makeFolder(root, path.Dir(name)); err != nil {
		return err
	}
	return process.RemoveAll(filepath.Join(root.Name(), name))
}

// makeFolder makes each step of a path a real folder that can be written.
func makeFolder(root *os.Root, name string) error {
	if name == "." {
		return nil
	}
	if err := makeFolder(root, path.Dir(name)); err != nil {
		return err
	}
	if info, err := root.Lstat(name); err == nil && info.IsDir() {
		return root.Chmod(name, 0o755)
	}
	return errors.Join(root.RemoveAll(name), root.Mkdir(name, 0o755))
}

func (w *workspace) copy(from source, to string) (*tree, error) {
	t, err := readTree(w.home.resolve(from.Path), &destination{w.root, to})
	if err == nil && t.sum != from.SHA256 {
		err = fmt.Errorf("%s has changed since the plan was made; put it back as it was, or start a new run", t.root)
	}
	return t, err
}

func installs(files map[string]source, name string) bool {
	for target := range files {
		if under(name, target) {
			return true
		}
	}
	return false
}

// locate spells out the arguments that name the home's files. It goes by the workspace as it was at
// first, so that an agent cannot put a file of its own in the place of a check. A score installs the late files.
func (w *workspace) locate(args []string, late map[string]source) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		name := path.Clean(filepath.ToSlash(arg))
		_, inFixture := w.fixture.entries[name]
		onPath := i == 0 && filepath.Base(arg) == arg
		if onPath || filepath.IsAbs(arg) || inFixture || installs(w.Files, name) || installs(late, name) {
			continue
		}
		file, err := filepath.Abs(filepath.Join(w.home.dir, arg))
		if info, missing := os.Stat(file); err == nil && missing == nil && info.Mode().IsRegular() {
			args[i] = file
		}
	}
	return args
}

// withoutDir keeps the temporary folder's name, which differs for each job, out of the evidence.
func (w *workspace) withoutDir(text string) string {
	return strings.NewReplacer(w.dir, ".", process.InsideWorkspace, ".").Replace(text)
}

func (w *workspace) Call(context.Context, harness.ToolCall) (string, error) {
	return "", fmt.Errorf("%w: a workspace has no tools", harness.ErrBroken)
}

func (w *workspace) Close() error { return errors.Join(w.root.Close(), w.remove()) }
