package main

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/tools/slow"
)

var (
	fencedBlock  = regexp.MustCompile("(?ms)^```(\\w+) ?([^\n]*)\n(.*?)^```$")
	shownCommand = regexp.MustCompile(`^(.*?)(?:  # exits (\d))?$`)
	commandWord  = regexp.MustCompile(`"[^"]*"|\S+`)
	// ownVariable matches what could lead an example to a real endpoint, or to the developer's repository.
	ownVariable = regexp.MustCompile(`^(LABSPEC_|GIT_|[^=]*_API_KEY=)`)
)

// references are the pages that need no example. Every other page is a guide.
var references = []string{
	"architecture.md", "changelog.md", "commands.md", "config.md", "experiments.md", "performance.md", "statistics.md",
}

// stories are the pages that are followed whole, from an empty folder, with the requests that each should send. The
// tutorial's are those of a run, of an edit, and of the live suite.
var stories = map[string]int{"README.md": 0, "tutorial.md": 24 + 12 + 24}

// TestGuides follows the README and every guide as a reader would, on a loopback model and service.
//
// It writes each block of code that names a file, applies each diff, and runs each $ line. Outside the
// stories, each section starts afresh, in the folder that init writes.
func TestGuides(t *testing.T) {
	t.Parallel()
	clone, err := filepath.Abs("../..")
	must(t, err)
	pages, err := filepath.Glob(filepath.Join(clone, "docs", "*.md"))
	must(t, err)
	// This binary does not link the suites' package, so its changes would not expire a cached result.
	_, err = os.ReadDir(filepath.Join(clone, "harness", "spec"))
	must(t, err)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	must(t, err)
	desk := desk{clone: clone, goCache: strings.TrimSpace(string(goCache))}

	for _, page := range append(pages, filepath.Join(clone, "README.md")) {
		name := filepath.Base(page)
		if slices.Contains(references, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text := readPage(t, page)
			if !regexp.MustCompile("(?m)^\\$ .*\n[^$`]").MatchString(text) {
				t.Fatal("the guide has no $ line with output under it")
			}
			if want, ok := stories[name]; ok {
				r := desk.newReader(t)
				r.follow(text)
				if got := r.model.Received(); got != want {
					t.Errorf("the model received %d requests, want %d", got, want)
				}
				return
			}
			for section := range strings.SplitSeq(text, "\n## ") {
				heading, _, _ := strings.Cut(section, "\n")
				if strings.Contains(section, "```console") {
					t.Run(heading, func(t *testing.T) {
						if strings.Contains(section, "$ labspec run") && strings.Contains(section, "kind: command") && !hasSandbox() {
							t.Skip("it needs the sandbox")
						}
						r := desk.newReader(t)
						r.do("labspec init draft --from $CLONE", "")
						r.do("cd draft", "")
						r.follow(section)
					})
				}
			}
		})
	}
}

// A desk is what all readers share.
type desk struct{ clone, goCache string }

// A reader has a folder, a model and a service of its own.
type reader struct {
	*testing.T
	dir string
	env []string
	// addresses turns those that a page shows into the reader's.
	addresses *strings.Replacer
	clone     string
	model     *fakes.Server
}

func (d desk) newReader(t *testing.T) *reader {
	model := fakes.NewServer(fakes.Simulated())
	t.Cleanup(model.Close)
	service := httptest.NewServer(http.HandlerFunc(searchService))
	t.Cleanup(service.Close)

	env := append(slices.DeleteFunc(os.Environ(), ownVariable.MatchString),
		"LABSPEC_BASE_URL="+model.URL, "OPENAI_BASE_URL="+model.URL, "ANTHROPIC_BASE_URL="+model.URL,
		"LABSPEC_MODEL=gpt-5-mini", "LABSPEC_SEARCH_API_KEY="+searchKey, "XDG_CACHE_HOME="+t.TempDir(),
		// Go may neither download anything nor mend go.mod.
		"GOFLAGS="+os.Getenv("GOFLAGS")+" -mod=readonly -buildvcs=false", "GOPROXY=off", "GOWORK=off",
		"GOCACHE="+d.goCache, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	addresses := strings.NewReplacer("http://127.0.0.1:8080/v1", model.URL, "http://127.0.0.1:8080", service.URL)
	return &reader{T: t, dir: t.TempDir(), env: env, addresses: addresses, clone: d.clone, model: model}
}

func (r *reader) follow(page string) {
	for _, block := range fencedBlock.FindAllStringSubmatch(r.addresses.Replace(page), -1) {
		kind, file, text := block[1], block[2], block[3]
		switch {
		case kind == "console":
			for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
				command, shown, _ := strings.Cut(step, "\n")
				r.do(command, shown)
			}
		case kind == "diff":
			r.patch(filepath.Join(r.dir, file), text)
		case file != "":
			must(r.T, os.WriteFile(filepath.Join(r.dir, file), []byte(text), 0o644))
		}
	}
}

// do runs one line, and looks for the lines that the page shows under it.
func (r *reader) do(line, shown string) {
	parts := shownCommand.FindStringSubmatch(line)
	words := commandWord.FindAllString(parts[1], -1)
	for i, word := range words {
		words[i] = strings.ReplaceAll(strings.Trim(word, `"`), "$CLONE", r.clone)
	}
	switch words[0] {
	case "cd":
		r.dir = filepath.Join(r.dir, words[1])
		return
	case "go":
		slow.Only(r) // it builds a module of its own
	case "git":
		if _, err := exec.LookPath("git"); err != nil {
			r.Skip("the rest needs git")
		}
	}
	command := exec.Command(words[0], words[1:]...) // TestMain has put labspec on PATH
	command.Dir, command.Env = r.dir, append(r.env, "PWD="+r.dir)
	output, err := command.CombinedOutput()
	r.Logf("$ %s\n%s", line, output)
	if want := cmp.Or(parts[2], "0"); strconv.Itoa(command.ProcessState.ExitCode()) != want {
		r.Fatalf("%s: want exit status %s, got %v", line, want, err)
	}
	if missing := firstMissing(shown, string(output)); missing != "" {
		r.Errorf("%s: the page shows %q, which the output does not have at that place", line, missing)
	}
}

// firstMissing returns the first shown line that the output lacks, in order and as whole words. The width of white
// space does not matter, and ... stands for any text.
func firstMissing(shown, output string) string {
	squeeze := func(text string) string { return " " + strings.Join(strings.Fields(text), " ") + " " }
	cuts := strings.NewReplacer(` \.\.\. `, " (.*? )??", `\.\.\.`, ".*?")
	rest := squeeze(output)
	for line := range strings.Lines(shown) {
		found := regexp.MustCompile(cuts.Replace(regexp.QuoteMeta(squeeze(line)))).FindStringIndex(rest)
		if found == nil {
			return line
		}
		rest = rest[found[1]-1:]
	}
	return ""
}

func TestGuidesNoticeWrongOutput(t *testing.T) {
	const output = "plain  12/12  100%\nterse  9/12  75%\nfor 10 requests"
	for shown, want := range map[string]string{
		"plain 12/12 ...\n... 10 requests\n": "",
		"terse 8/12 ...\n":                   "terse 8/12 ...\n",
		"... 0 requests\n":                   "... 0 requests\n",
		"terse ...\nplain ...\n":             "plain ...\n",
	} {
		if got := firstMissing(shown, output); got != want {
			t.Errorf("of %q, %q is missing; want %q", shown, got, want)
		}
	}
}

func (r *reader) patch(file, diff string) {
	sides := map[byte]string{}
	for line := range strings.Lines(diff) {
		sides[line[0]] += line[1:]
	}
	text, err := os.ReadFile(file)
	if !bytes.Contains(text, []byte(sides['-'])) {
		r.Fatalf("%s has no %q to replace (%v)", file, sides['-'], err)
	}
	must(r.T, os.WriteFile(file, bytes.Replace(text, []byte(sides['-']), []byte(sides['+']), 1), 0o644))
}

const searchKey = "made-up-key-of-the-search"

// searchService is the service of docs/prompts.md.
func searchService(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+searchKey {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	_, _ = io.WriteString(w, `{"result": {"text": "Lima"}, "sources": [{"id": "peru", "text": "Lima is the capital."}]}`)
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
