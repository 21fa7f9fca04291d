// Command api compares the module's exported API with tools/api/api.txt. Every line of that file is
// a promise: removing or changing one fails, and so does an addition until it is recorded with -add.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

const record = "tools/api/api.txt"

func main() {
	log.SetFlags(0)
	add := flag.Bool("add", false, "record additions")
	flag.Parse()
	if err := run(*add); err != nil {
		log.Fatal("api: ", err)
	}
}

func run(add bool) error {
	promised, err := os.ReadFile(record)
	if err != nil {
		return fmt.Errorf("%w; run this from the module's root", err)
	}
	var now []string
	for _, module := range []string{".", "tools/cluster"} {
		lines, err := exported(module, "./...")
		if err != nil {
			return err
		}
		now = append(now, lines...)
	}
	slices.Sort(now)
	if err := compare(strings.FieldsFunc(string(promised), func(r rune) bool { return r == '\n' || r == '\r' }), now, add); err != nil || !add {
		return err
	}
	return os.WriteFile(record, []byte(strings.Join(now, "\n")+"\n"), 0o644)
}

func compare(promised, now []string, mayAdd bool) error {
	var errs []error
	if removed := without(promised, now); len(removed) > 0 {
		errs = append(errs, fmt.Errorf("released programs rely on these, which are gone or changed; put them back:\n  %s", strings.Join(removed, "\n  ")))
	}
	if added := without(now, promised); len(added) > 0 && !mayAdd {
		errs = append(errs, fmt.Errorf("these are new; if users need them for good, run make api:\n  %s", strings.Join(added, "\n  ")))
	}
	return errors.Join(errs...)
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(some, line) })
}
