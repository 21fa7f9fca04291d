package main

import (
	"cmp"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"

	"github.com/labspec/labspec/evidence/text"
)

// program is how this shell can start this binary again.
func program() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.Contains(os.Args[0], "go-build") { // go run does not keep it
		return "go run " + info.Path
	}
	self, _ := os.Executable()
	selfInfo, _ := os.Stat(self)
	for _, name := range []string{"labspec", os.Args[0]} {
		path, _ := exec.LookPath(name)
		if info, err := os.Stat(path); err == nil && os.SameFile(info, selfInfo) {
			return text.ShellWord(name)
		}
	}
	return text.ShellWord(cmp.Or(self, "labspec"))
}

func pathWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path // not a flag
	}
	return text.ShellWord(path)
}
