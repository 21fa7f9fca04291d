// Package workspace gives each job a fresh copy of a folder, runs a program in it behind the metering
// proxy, and scores what the program did there.
//
// Start with [In]. Plan each job's episode with [Home.Episode], give it a [Command] as a score, and then call
// [Home.AddTo] on the experiment.
//
// The episode's state is a unified diff of the program's changes. The program and the command run in
// a sandbox, which the design's Confinement may open. docs/coding-agents.md has the rules.
package workspace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// Name is what a plan calls the environment, the agent and the metric.
const Name = "workspace"

// A Setup describes one job's workspace. Its paths start from the [Home].
type Setup struct {
	// Fixture is the folder to copy. Without one, the workspace starts empty.
	Fixture string
	// Files maps a path in the workspace to the file or folder to install there, in place of what the
	// fixture has.
	Files map[string]string
	// Program is the agent and its arguments. No shell reads it. An argument that names a file of the
	// Home, and nothing in the fresh workspace, is given as that file's full path.
	Program []string
	// Env holds variables for the program.
	Env map[string]string

	// Agent is claude-code, codex or opencode, in place of a Program.
	Agent string
	// Skills are folders with a SKILL.md, or such files alone, and Instructions is the file that the Agent always
	// reads. Each is installed where it looks.
	Skills       []string
	Instructions string

	// Condition is the job's. With it, a run checks that what the condition installs reaches the model.
	Condition string
	// NotForModel has the paths of installed files that the model is not meant to be shown.
	NotForModel []string
}

// plan is a Setup as it is stored.
type plan struct {
	Fixture source            `json:"fixture,omitzero"`
	Files   map[string]source `json:"files,omitempty"`
	Program []string          `json:"program"`
	Env     map[string]string `json:"env,omitempty"`
	Agent   string            `json:"agent,omitempty"`
}

// A source is a file or folder of the user's, with the hash that it had when it was planned.
type source struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// A Home is the folder that an experiment's paths start from, which is usually its config's. It is safe
// for concurrent use.
type Home struct {
	dir string

	mu sync.Mutex
	// read holds what has been planned, by its path, so that many jobs cost one reading.
	read map[string]*tree
	// installed is by condition.
	installed map[string]installed
}

// In returns the Home at dir.
func In(dir string) *Home {
	return &Home{dir: cmp.Or(dir, "."), read: map[string]*tree{}, installed: map[string]installed{}}
}

// AddTo gives an experiment the code that [Home.Episode] and [Command] name. That code runs whatever
// programs the plan says, so add it only to plans that you trust. Call it once the episodes are planned.
func (h *Home) AddTo(e *harness.Experiment) {
	e.Environments = with(e.Environments, h.open)
	e.Agents = with(e.Agents, runProgram)
	e.Metrics = with(e.Metrics, h.runCommand)
	e.Ready, e.ProgramVersion, e.WhereAgentLooks = h.ready, versions(), whereAgentLooks
	if deliveries := h.deliveries(); len(deliveries) > 0 {
		e.Deliveries = deliveries
	}
}

func with[T any](given map[string]T, code T) map[string]T {
	all := map[string]T{}
	maps.Copy(all, given)
	all[Name] = code
	return all
}

// Inputs returns the files and folders that [Home.Episode] has read, for [harness.Origin].Inputs.
func (h *Home) Inputs() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var paths []string
	for _, t := range h.read {
		for name := range t.entries {
			paths = append(paths, t.path(name))
		}
	}
	slices.Sort(paths)
	return paths
}

// Episode plans a run of the setup's program, which gets the job's last user message on its standard
// input. The plan holds the hashes of the fixture and the files, and a job refuses to start if they have
// changed. The caller may then set MaxCalls and Context.
func (h *Home) Episode(s Setup) (*harness.Episode, error) {
	s, err := h.forAgent(s)
	if err != nil {
		return nil, err
	}
	if len(s.Program) == 0 || s.Program[0] == "" {
		return nil, errors.New("there is no program; give it and its arguments as a list, " +
			"as in program: [python3, my_agent.py]")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(s.Env[name], "\x00") {
			return nil, fmt.Errorf("env: %q cannot be a variable; write them as in env: {MODE: careful}", name)
		}
	}
	planned, fixture := plan{Program: s.Program, Env: s.Env, Agent: s.Agent}, &tree{}
	if s.Fixture != "" {
		planned.Fixture, fixture, err = h.fixture(s.Fixture)
		if err != nil {
			return nil, fmt.Errorf("workspace: %w", err)
		}
	}
	if planned.Files, err = h.files(s.Files, fixture); err != nil {
		return nil, err
	}
	encoded, _ := json.Marshal(planned) // strings always encode
	h.note(s, planned)
	environment := &evidence.PlannedEnvironment{Name: Name, Setup: encoded}
	return &harness.Episode{Agent: Name, Program: s.Agent, Environment: environment}, nil
}

// files plans what is to be installed over a fixture.
func (h *Home) files(given map[string]string, fixture *tree) (map[string]source, error) {
	files := map[string]source{}
	for _, target := range slices.Sorted(maps.Keys(given)) {
		if err := h.install(files, fixture, target, given[target]); err != nil {
			return nil, fmt.Errorf("installing %s: %w", target, err)
		}
	}
	return files, nil
}

// install adds to a plan's files.
func (h *Home) install(files map[string]source, fixture *tree, to, from string) error {
	to = strings.ReplaceAll(to, `\`, "/")
	target := path.Clean(to)
	if err := checkTarget(target, fixture, slices.Sorted(maps.Keys(files))); err != nil {
		return err
	}
	planned, t, err := h.source(from)
	files[target] = planned
	namesFolder := strings.HasSuffix(to, "/") || fixture.entries[target].mode.IsDir()
	if err == nil && namesFolder && !t.entries["."].mode.IsDir() {
		const problem = "that is a folder, and %s is a file; give the file's own path, such as %s/SKILL.md"
		return fmt.Errorf(problem, from, target)
	}
	return err
}

func (h *Home) fixture(name string) (source, *tree, error) {
	if up, err := h.relative(name); err == nil && strings.Trim(up, "./") == "" {
		return source{}, nil, fmt.Errorf("%s holds the config, so the program would see the whole experiment; "+
			"give the fixture a folder of its own", name)
	}
	planned, t, err := h.source(name)
	if err == nil && !t.entries["."].mode.IsDir() {
		err = fmt.Errorf("%s is a file; name the folder that holds it", t.root)
	}
	return planned, t, err
}

func (h *Home) source(name string) (source, *tree, error) {
	if name == "" {
		return source{}, nil, errors.New("no file is named; write it as in files: {SKILL.md: new.md}")
	}
	name, err := h.relative(name)
	if err != nil {
		return source{}, nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.read[name]
	if t == nil {
		t, err = readTree(h.resolve(name), nil)
		if err != nil {
			return source{}, nil, err
		}
		h.read[name] = t
	}
	return source{name, t.sum}, t, nil
}

func (h *Home) resolve(name string) string { return input.Dir{Path: h.dir}.Resolve(name) }

// relative keeps this machine's paths out of the plan.
func (h *Home) relative(name string) (string, error) {
	dir, err := filepath.Abs(h.dir)
	if err != nil {
		return "", err
	}
	name, err = filepath.Rel(dir, input.Dir{Path: dir}.Resolve(name))
	return filepath.ToSlash(name), err
}

// checkTarget makes sure that what is installed lands where the diff will leave it out.
func checkTarget(target string, fixture *tree, others []string) error {
	if target == "." || !filepath.IsLocal(target) || under(target, "~") {
		return errors.New("that is no path inside the workspace; give one such as SKILL.md or .claude/skills/review")
	}
	for parent := path.Dir(target); parent != "."; parent = path.Dir(parent) {
		if e, exists := fixture.entries[parent]; exists && !e.mode.IsDir() {
			return fmt.Errorf("the fixture's %s is a file or a link; install into a real folder", parent)
		}
	}
	for _, other := range others {
		if under(target, other) || under(other, target) {
			return fmt.Errorf("%s is installed too, and one would replace the other; keep one", other)
		}
	}
	return nil
}

func under(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }
