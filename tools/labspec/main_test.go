package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/workspace"
	"github.com/labspec/labspec/tools/slow"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"labspec": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GOGC", os.Getenv("GOGC"))
			env.Setenv("XDG_CACHE_HOME", env.WorkDir+"/.cache")
			env.Setenv("LABSPEC_BASE_URL", "http://127.0.0.1:1/v1") // so that no mistake can reach a provider
			env.Setenv("LABSPEC_DETAILS", "1")                      // most scripts read the whole report
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name == "slow" {
				return slow.Size(false, true), nil
			}
			if name != "sandbox" {
				return false, errors.New("unknown condition " + name)
			}
			return hasSandbox(), nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "serve": serve, "received": received, "replace": replace},
	})
}

// hasSandbox says whether programs can run here. LABSPEC_TEST_SANDBOX makes it a failure if they cannot.
func hasSandbox() bool {
	var code harness.Experiment
	workspace.In("").AddTo(&code)
	return os.Getenv("LABSPEC_TEST_SANDBOX") != "" || code.Ready(harness.Design{}) == nil
}

// exits STATUS COMMAND... runs a command and asserts its exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// replace FILE OLD NEW edits a file.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(ts.ReadFile(args[0]), args[1], args[2])), 0o600))
}

var servers sync.Map // by script

// serve STATUS... starts a loopback server that gives these statuses and then reads the prompt.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	var replies []harness.Reply
	for _, arg := range args {
		status, err := strconv.Atoi(arg)
		ts.Check(err)
		reply := fakes.Status(status)
		if status == 200 {
			reply = fakes.Say("UNKNOWN")
		}
		replies = append(replies, reply)
	}
	server := fakes.NewServer(fakes.Script(replies...).Then(fakes.Simulated()))
	ts.Defer(server.Close)
	servers.Store(ts, server)
	ts.Setenv("LABSPEC_BASE_URL", server.URL)
	ts.Setenv("LABSPEC_MODEL", "any")
}

// received N asserts how many requests the script's server has had.
func received(ts *testscript.TestScript, _ bool, args []string) {
	server, _ := servers.Load(ts)
	if got := strconv.Itoa(server.(*fakes.Server).Received()); got != args[0] {
		ts.Fatalf("the server received %s requests, want %s", got, args[0])
	}
}
