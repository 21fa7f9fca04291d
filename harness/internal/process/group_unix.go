//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// startGroup starts cmd as the leader of a new process group with no terminal, so that Ctrl-C
// does not reach it and it cannot stop to ask a question.
func startGroup(cmd *exec.Cmd) (kill func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	group := cmd.Process.Pid
	return func() { _ = syscall.Kill(-group, syscall.SIGKILL) }, nil // it may be empty by now
}
