package transport

import "syscall"

// A child cannot leave a job object.
func sessionIf(bool) *syscall.SysProcAttr { return nil }

func platformAgent(string) int { return 2 }
