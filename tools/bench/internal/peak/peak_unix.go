//go:build unix

// Package peak reads how much memory a process took.
package peak

import (
	"os"
	"runtime"
	"syscall"
)

// Bytes returns the peak resident size of a process that has ended.
func Bytes(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // It has 32 bits on some systems.
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}
