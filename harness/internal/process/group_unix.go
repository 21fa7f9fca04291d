//go:build unix

package process

import (
	"fmt"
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
	dismiss := guard(group)
	return func() {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it may be empty by now
		dismiss()
	}, nil
}

// guard starts a shell that kills the group when its input closes, as it does however we die. The
// parent-death signal reaches only the leader, which is often a launcher such as npx or uv.
func guard(group int) (dismiss func()) {
	shell := exec.Command("/bin/sh", "-c", fmt.Sprintf("read line; kill -s KILL -- -%d", group))
	shell.Env, shell.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	if _, err := shell.StdinPipe(); err != nil || shell.Start() != nil {
		return func() {} // a system without a shell can still run programs
	}
	return func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
	}
}
