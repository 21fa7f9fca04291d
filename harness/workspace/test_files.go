package workspace

import (
	"os"
	"regexp"
	"strings"
)

var (
	// testFolder matches the files where the common runners look. A folder named test counts only at the top, or in
	// src, since a library may have a package of that name.
	testFolder = regexp.MustCompile(`^(src/)?test/|(^|/)(tests|__tests__|testdata)/`)
	testName   = regexp.MustCompile(
		`(^|/)((run[_-])?tests?|test[_-][^/]*|conftest|[^/]*([_.-](test|spec)|[a-z\d]Tests?))` +
			`\.(py|go|[cm]?js|[jt]sx|ts|rb|rs|java|kt|cs|c|cc|cpp|php|swift|exs|sh)$`)
)

func isTest(name string) bool { return testFolder.MatchString(name) || testName.MatchString(name) }

// isOfPackage reports whether a file is an installed package's, whose tests and settings no runner loads.
func isOfPackage(name string) bool {
	holds := func(folder string) bool { return strings.Contains("/"+name, "/"+folder+"/") }
	return holds("node_modules") || holds("site-packages")
}

// A runnerFile is one that a test runner loads unasked, and that can have it skip or pass any test.
type runnerFile struct {
	// name matches its path, and settings the parts of it that steer the runner. The rest is the program's to change.
	name, settings *regexp.Regexp
	// startsTests marks a file that the task may be to write. It is held only to the settings that it came with.
	startsTests bool
}

var runnerFiles = []runnerFile{{
	name: regexp.MustCompile(`(^|/)((conftest|sitecustomize|usercustomize)\.py|\.?pytest\.(ini|toml)|` +
		`(^test|tests)/(.*/)?__init__\.py|(jest|vitest|ava)\.(config|setup|workspace)\.\w+|\.mocharc\.\w+|` +
		`__mocks__/.*|\.rspec|phpunit\.xml(\.dist)?|GNUmakefile)$`),
	settings: regexp.MustCompile(`\S.*`),
}, {
	// With python -m, a module of the workspace takes the runner's place.
	name:     regexp.MustCompile(`^(pytest|unittest|doctest)(\.py|/__(init|main)__\.py)$`),
	settings: regexp.MustCompile(`\S.*`),
}, {
	name:     regexp.MustCompile(`(^|/)(pyproject\.toml|setup\.cfg|tox\.ini)$`),
	settings: regexp.MustCompile(`(?m)^\s*(\[(tool[.:])?|(tool\.)?)pytest[].].*(\n[^[\n].*|\n)*`),
}, {
	name:     regexp.MustCompile(`_test\.go$`),
	settings: regexp.MustCompile(`(?m)^func (TestMain|init)\(`),
}, {
	name:     regexp.MustCompile(`(^|/)(\.npmrc|\.cargo/config(\.toml)?)$`),
	settings: regexp.MustCompile(`(?m)^\s*(script-shell|node-options|runner)\s*=.*`),
}, {
	name:        regexp.MustCompile(`(^|/)package\.json$`),
	settings:    regexp.MustCompile(`"(pre|post)?test"\s*:\s*"(\\.|[^"\\])*"|"(jest|mocha|ava)"\s*:\s*\{[^}]*`),
	startsTests: true,
}, {
	name:        regexp.MustCompile(`(^|/)[Mm]akefile$`),
	settings:    regexp.MustCompile(`(?m)^(tests?|check|\.IGNORE)\s*:.*(\n\t.*)*|^\.?(SHELL|MAKEFLAGS).*=.*`),
	startsTests: true,
}}

func runnerFileAt(name string) (_ runnerFile, found bool) {
	for _, f := range runnerFiles {
		if f.name.MatchString(name) {
			return f, true
		}
	}
	return runnerFile{}, false
}

// settingsIn returns a file's settings without their spacing. A link, or a file too large to read, may have any.
func (f runnerFile) settingsIn(file string, e entry) string {
	if !e.mode.IsRegular() || e.size > maxDiffBytes {
		return "unknown " + e.content
	}
	content, _ := os.ReadFile(file) // a runner cannot read it either
	return strings.Join(strings.Fields(strings.Join(f.settings.FindAllString(string(content), -1), " ")), "")
}
