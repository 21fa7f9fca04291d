package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/internal/process"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/proxy"
)

func agentNames() string {
	names := slices.Sorted(maps.Keys(namedAgents))
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

func agentNamed(name string) (namedAgent, error) {
	agent, known := namedAgents[name]
	if !known {
		return agent, fmt.Errorf("agent is %.60q; use %s, or give another's command as program", name, agentNames())
	}
	return agent, nil
}

// APIsOf returns those that a named agent speaks, with its usual one first.
func APIsOf(agent string) (apis []evidence.API, err error) {
	named, err := agentNamed(agent)
	for _, api := range named.apis {
		apis = append(apis, api.name)
	}
	return apis, err
}

// launch completes the program of a named agent from its table, for the target of its role and the proxy's address.
func (w *workspace) launch(p *process.Program, target evidence.Target, access proxy.Access) error {
	agent, err := agentNamed(w.Agent)
	if err != nil {
		return err
	}
	api := slices.IndexFunc(agent.apis, func(api agentAPI) bool { return api.name == target.API })
	// A model that is Go code answers in any API, and may have no name.
	model := strings.NewReplacer(`"`, "", `\`, "").Replace(cmp.Or(target.Model, evidence.SimulatedModel))
	url := strings.TrimSuffix(access.URL(""), "/v1")
	fill := strings.NewReplacer("{{url}}", url, "{{model}}", model, "{{provider}}", agent.apis[max(api, 0)].provider)
	if p.Home == "" { // without a sandbox too, or the user's own skills and settings would take part
		if err := p.MakeHome(w.root.Name()); err != nil {
			return err
		}
	}
	for _, arg := range agent.args {
		p.Args = append(p.Args, fill.Replace(arg))
	}
	for _, variable := range agent.env {
		p.Env = append(p.Env, fill.Replace(variable))
	}
	for name, text := range agent.home {
		file := filepath.Join(p.Home, filepath.FromSlash(name))
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700))
		err = errors.Join(err, os.WriteFile(file, []byte(fill.Replace(text)), 0o600))
	}
	return errors.Join(err, w.saveAsPlainText())
}

// checkAPI refuses a target that a named agent could not talk to.
func checkAPI(name string, target evidence.Target) error {
	apis, err := APIsOf(name)
	if err == nil && target.BaseURL != "" && !slices.Contains(apis, target.API) {
		return fmt.Errorf("%w: %s speaks the %s API, and its role is set to %s; labspec does not translate, "+
			"so remove that setting", harness.ErrNotSetUp, name, apis[0], target.API)
	}
	return err
}

// stopIfToolLacking ends an episode in which the agent has missed a program that it could not download. Its model would
// otherwise go on without searches or skills, and be scored for that.
func stopIfToolLacking(name string, model harness.Model, stop context.CancelCauseFunc) harness.Model {
	tool := namedAgents[name].fetches
	if _, missing := exec.LookPath(tool.command); tool.command == "" || missing == nil {
		return model
	}
	failed := func(m harness.Message) bool { return m.Role == "tool" && m.Content == tool.failure }
	return func(ctx context.Context, request harness.Request) (harness.Reply, error) {
		if !slices.ContainsFunc(request.Messages, failed) {
			return model(ctx, request)
		}
		err := fmt.Errorf("%w: %s needs %s on the PATH, and cannot download it in the sandbox; install it, as with: %s",
			harness.ErrNotSetUp, name, tool.command, tool.install)
		stop(err)
		return harness.Reply{}, err
	}
}

// saveAsPlainText rewrites the installed files that an agent loads, since Codex passes over a skill that starts with
// the byte-order mark that some editors write.
func (w *workspace) saveAsPlainText() error {
	for target := range w.Files {
		for _, name := range []string{target, path.Join(target, skillFile)} {
			text, err := input.Dir{Path: w.dir}.Text(name)
			if err != nil || !isLoadedByAgents(name) {
				continue
			}
			if err := os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

// versions returns a function that asks each agent once.
func versions() func(agent string) (string, error) {
	once := map[string]func() (string, error){}
	for name := range namedAgents {
		once[name] = sync.OnceValues(func() (string, error) { return versionOf(name) })
	}
	return func(agent string) (string, error) {
		if _, err := agentNamed(agent); err != nil {
			return "", err
		}
		return once[agent]()
	}
}

func versionOf(name string) (string, error) {
	folder, remove, err := process.TempDir()
	if err != nil {
		return "", err
	}
	defer func() { _ = remove() }()
	agent := namedAgents[name]
	harmless, _ := process.Inherited(nil) // only a name that is passed can be wrong
	program, err := process.Find([]string{agent.command, "--version"}, folder, harmless)
	if err != nil {
		return "", fmt.Errorf("the agent %s is not installed: there is no %s on the PATH; install it, as with: %s",
			name, agent.command, agent.install)
	}
	if err := program.MakeHome(folder); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	output, err := program.Run(ctx, "", 1<<20)
	version, _, _ := strings.Cut(strings.TrimSpace(output.Stdout), "\n")
	if err != nil || version == "" {
		return "", fmt.Errorf("%s --version failed (%w): %s; install it again, as with: %s", program.Path,
			cmp.Or(err, errors.New("no output")), secret.Tail(strings.TrimSpace(output.Stderr), 300), agent.install)
	}
	return secret.Head(strings.TrimSpace(version), 100), nil
}
