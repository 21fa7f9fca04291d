package main

import (
	"path/filepath"

	"github.com/labspec/labspec/tools/internal/console"
)

type nonEmpty = console.NonEmpty

type reuseFlags struct {
	Reuse []nonEmpty `placeholder:"RUN" sep:"none" help:"Take every reply that this earlier run has for the same request, and send only the rest. May be repeated (also LABSPEC_REUSE, a list like PATH)."`
}

func (f reuseFlags) runs(getenv func(string) string) []string {
	if len(f.Reuse) == 0 {
		return filepath.SplitList(getenv("LABSPEC_REUSE"))
	}
	return paths(f.Reuse)
}

func paths(flags []nonEmpty) (list []string) {
	for _, flag := range flags {
		list = append(list, string(flag))
	}
	return list
}
