package process

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/harness/internal/process/entry"
)

// Where a program in a sandbox finds its workspace and its home.
const (
	InsideWorkspace = "/sandbox/workspace"
	InsideHome      = "/sandbox/home"
)

func noSandbox(why string) error {
	return fmt.Errorf("the sandbox cannot start: %s. To run programs as you, with all your files and network, "+
		"add sandbox: none to the config", why)
}

// A Sandbox is bubblewrap around a program. The program can write its workspace, its home and a private /tmp. It can
// read the system, the tools on the PATH and the files that its command names. Nothing that it starts outlives it.
// Every path is absolute.
type Sandbox struct {
	// Experiment is hidden even if it lies in a folder that is not.
	Experiment  string
	Read, Write []string
	Network     bool
	// Serve, if set, is given a listener on Port of the sandbox's own loopback, unless it shares the network.
	Serve func(net.Listener)
	Port  int
}

// around returns the command that runs p in the sandbox.
func (s *Sandbox) around(p Program, bubblewrap string) Program {
	args := []string{"--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--hostname", "localhost"}
	port := s.Port
	if s.Network {
		args, port = append(args, "--share-net"), 0
	}
	args = append(args, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp")
	args = append(args, s.view(p).arguments()...)
	args = append(args, "--bind", p.Dir, InsideWorkspace, "--bind", p.Home, InsideHome)
	args = append(append(args, s.inHome()...), "--remount-ro", "/")
	args = append(args, "--chdir", InsideWorkspace, "--setenv", "HOME", InsideHome, "--unsetenv", "USERPROFILE")
	args = append(args, "--unsetenv", "TMP", "--unsetenv", "TEMP", "--setenv", entry.PortVariable, strconv.Itoa(port))
	if within(p.Path, p.Dir) {
		p.Path = InsideWorkspace + strings.TrimPrefix(p.Path, p.Dir)
	}
	args = append(args, "--", "/proc/self/fd/"+strconv.Itoa(entry.Binary), p.Path)
	return Program{Path: bubblewrap, Dir: "/", Args: append(args, p.Args...), Env: p.Env, Stdin: p.Stdin}
}

// inHome puts what is opened of the user's home at the same place in the private one, where a tool looks for it.
func (s *Sandbox) inHome() (args []string) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	for _, path := range slices.Sorted(slices.Values(slices.Concat(s.Read, s.Write))) {
		name, inHome := strings.CutPrefix(path, filepath.Clean(home)+"/")
		isLinked := withinAny(name, slices.Collect(maps.Keys(homeLinks())))
		if !inHome || isLinked || within(path, s.Experiment) || within(s.Experiment, path) {
			continue
		}
		how := readOnly
		if slices.Contains(s.Write, path) {
			how = writable
		}
		args = append(args, how.option, path, InsideHome+"/"+name)
	}
	return args
}

// view is what p sees of the machine's files. Nothing in the workspace has a say in it, since a model wrote that.
func (s *Sandbox) view(p Program) *view {
	tools := toolView(s.Experiment, p.Env)
	v := &view{mounts: maps.Clone(tools.mounts), private: tools.private}
	if !within(p.Path, p.Dir) {
		v.openProgram(p.Path)
		v.openProgram(interpreter(p.Path))
		v.openModules(p.Path)
	}
	for _, arg := range p.Args {
		if _, value, isFlag := strings.Cut(arg, "="); isFlag && !filepath.IsAbs(arg) {
			arg = value
		}
		v.open(arg)
		v.openModules(arg)
	}
	for _, path := range s.Read {
		v.mount(path, readOnly)
	}
	for _, path := range s.Write {
		v.mount(path, writable)
	}
	return v
}

// interpreter returns the program on a script's #! line.
func interpreter(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer closeAll(file)
	start := make([]byte, 256)
	n, _ := file.Read(start)
	line, isScript := strings.CutPrefix(string(start[:n]), "#!")
	if words := strings.Fields(line); isScript && len(words) > 0 {
		return words[0]
	}
	return ""
}

// within reports whether a clean path is a folder, or lies in it.
func within(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) })
}
