//go:build !unix

// Package peak reads how much memory a process took.
package peak

import "os"

// Bytes returns 0: this system does not report it.
func Bytes(*os.ProcessState) int64 { return 0 }
