//go:build unix

package transport

import (
	"context"
	"fmt"
	"os"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func sessionIf(own bool) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: own} }

func platformAgent(string) int {
	fmt.Print(syscall.Getpgrp() == os.Getpid())
	return 0
}

var _ = It("a command leads its own process group, which the terminal's Ctrl-C does not reach", func() {
	Expect(agentTransport("leads-group").Send(context.Background(), ask("")).Text).To(Equal("true"))
})
