package workspace

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// An original is a file as the program was given it. The zero value stands for a file that the program added.
type original struct {
	path string
	entry
}

// givenFiles returns those of the fixture and of the plan's files, by their paths in the workspace.
func (w *workspace) givenFiles() map[string]original {
	given := map[string]original{}
	add := func(target string, from *tree) {
		for name, e := range from.entries {
			given[path.Join(target, name)] = original{from.path(name), e}
		}
	}
	add(".", w.fixture)
	maps.DeleteFunc(given, func(name string, _ original) bool { return installs(w.Files, name) })
	for target, from := range w.installed {
		add(target, from)
	}
	maps.DeleteFunc(given, func(name string, o original) bool { return o.mode.IsDir() || inGit(name) })
	return given
}

// editedTests returns the changes to undo for a command: those to the tests, and to what steers their runner. Work that
// passes only its own version of them has not passed.
func (w *workspace) editedTests(ctx context.Context, c command) (map[string]original, error) {
	if c.TrustTests {
		return nil, nil
	}
	given := w.givenFiles()
	hasTests := w.hasTests(c, given)
	now := &tree{root: w.dir, entries: map[string]entry{}}
	err := walk(w.dir, func(name string, e entry, _ error) error {
		if inGit(name) && e.mode.IsDir() {
			return fs.SkipDir
		}
		now.entries[name] = e
		return ctx.Err()
	})

	undone, added, steered := map[string]original{}, map[string]original{}, false
	names := slices.AppendSeq(slices.Collect(maps.Keys(given)), maps.Keys(now.entries))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		was, isGiven := given[name]
		switch {
		case installs(c.Files, name), isGiven && !was.mode.IsRegular():
		case !isOfPackage(name) && steersOtherwise(name, was, now, hasTests):
			undone[name], steered = was, true
		case isGiven && isTest(name) && !was.isAt(name, now):
			undone[name] = was
		case !isGiven && !isOfPackage(name) && testName.MatchString(name) && !c.names(name):
			added[name] = original{}
		}
	}
	if steered && hasTests { // the program's own tests may need what it set up
		maps.Copy(undone, added)
	}
	return undone, err
}

// hasTests is false where the only tests are those that the program wrote, whose runner is then its own to set up.
func (w *workspace) hasTests(c command, given map[string]original) bool {
	isOutside := func(arg string) bool { return filepath.IsAbs(arg) && isTest(filepath.Base(arg)) }
	isGiven := slices.ContainsFunc(slices.Collect(maps.Keys(given)), isTest)
	return isGiven || len(c.Files) > 0 || slices.ContainsFunc(w.locate(c.Run, nil), isOutside)
}

func (c command) names(file string) bool {
	return strings.Contains(strings.Join(c.Run, " "), path.Base(file))
}

// steersOtherwise reports whether the program has changed what a file tells a test runner.
func steersOtherwise(name string, was original, now *tree, hasTests bool) bool {
	f, found := runnerFileAt(name)
	if !found || was.isAt(name, now) {
		return false
	}
	var before, after string
	if was.path != "" {
		before = f.settingsIn(was.path, was.entry)
	}
	if is, exists := now.file(name); exists {
		after = f.settingsIn(now.path(name), is)
	}
	if f.startsTests {
		return before != "" && before != after
	}
	return hasTests && before != after
}

// isAt reports whether a tree has the file unchanged.
func (o original) isAt(name string, now *tree) bool {
	is, exists := now.file(name)
	if !exists || !is.mode.IsRegular() || is.size != o.size {
		return false
	}
	sum, _ := hashFile(now.path(name), io.Discard) // an unreadable file differs
	return sum == o.content
}

// undoneNote is a line for the score's note, if any changes were undone.
func undoneNote(tests map[string]original) string {
	if len(tests) == 0 {
		return ""
	}
	const mostNamed = 5
	names := slices.Sorted(maps.Keys(tests))
	if len(names) > mostNamed {
		names = append(names[:mostNamed], fmt.Sprint(len(names)-mostNamed, " more"))
	}
	return "the program's changes to " + strings.Join(names, ", ") +
		" were undone first; if they are its task, add trust_tests: true to the score"
}

func (o original) restore(root *os.Root, target string) error {
	if err := makeRoom(root, target); err != nil || o.path == "" {
		return err
	}
	file := tree{root: o.path, entries: map[string]entry{".": o.entry}}
	sum, err := file.readFile(".", &destination{root, target})
	if err == nil && sum != o.content {
		err = fmt.Errorf("%s changed while the job ran; put it back as it was", o.path)
	}
	return err
}
