//go:build unix

package workspace_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/workspace"
)

// noSandbox says why this machine has none.
var noSandbox = sync.OnceValue(func() error {
	var code harness.Experiment
	workspace.In("").AddTo(&code)
	return code.Ready(harness.Design{})
})

// TestMain lets the test binary be a labspec that is about to be killed, whose check has left a child in a session of
// its own.
func TestMain(m *testing.M) {
	if mark := os.Getenv("WORKSPACE_TEST_MARK"); mark != "" {
		b := bench{dir: "."}
		_, _, _ = b.score(nil, workspace.Command(sh("setsid sleep "+mark+" & sleep 600")...))
	}
	os.Exit(m.Run())
}

// A bench runs one job's parts by hand.
type bench struct {
	dir string
	evidence.Confinement
}

func (b bench) code() (code harness.Experiment) {
	workspace.In(b.dir).AddTo(&code)
	return code
}

// write takes names and texts in turn. Every file is executable.
func (b bench) write(pairs ...string) {
	GinkgoHelper()
	for i := 0; i < len(pairs); i += 2 {
		file := filepath.Join(b.dir, pairs[i])
		Expect(os.MkdirAll(filepath.Dir(file), 0o755)).To(Succeed())
		Expect(os.WriteFile(file, []byte(pairs[i+1]), 0o755)).To(Succeed())
	}
}

func (b bench) work(s workspace.Setup) (in harness.Environment, answer string, err error) {
	ctx, code := context.Background(), b.code()
	in = must(code.Environments[workspace.Name](ctx, must(workspace.In(b.dir).Episode(s)).Environment.Setup))
	DeferCleanup(in.Close)
	model := func(context.Context, harness.Request) (harness.Reply, error) { return fakes.Say("a reply"), nil }
	answer, err = code.Agents[workspace.Name](ctx, harness.Task{Environment: in, Confinement: b.Confinement}, model)
	return in, answer, err
}

func (b bench) score(in harness.Environment, s harness.Scoring) (value float64, note string, err error) {
	answer := harness.Answer{Text: "the answer", Expected: s.Expected, Environment: in, Confinement: b.Confinement}
	answer.Note = func(text string) { note = text }
	value, err = b.code().Metrics[workspace.Name](context.Background(), answer)
	return value, note, err
}

// prints returns what a program printed.
func (b bench) prints(args ...string) string {
	GinkgoHelper()
	b.Unmetered = true
	_, answer, err := b.work(workspace.Setup{Program: args})
	Expect(err).NotTo(HaveOccurred())
	return strings.TrimSpace(answer)
}

func needs(programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(err.Error())
		}
	}
}

var _ = Describe("the sandbox", func() {
	var b, user bench
	BeforeEach(func() {
		if os.Getenv("LABSPEC_TEST_SANDBOX") != "" {
			Expect(noSandbox()).To(Succeed())
		} else if noSandbox() != nil {
			Skip(noSandbox().Error())
		}
		user = bench{dir: must(filepath.EvalSymlinks(GinkgoT().TempDir()))}
		b = bench{dir: filepath.Join(user.dir, "project")}
		user.write(".claude/settings.json", "a gateway", "project/cases.csv", "the answers")
		GinkgoT().Setenv("HOME", user.dir)
	})
	onPath := func(folders ...string) {
		for _, folder := range folders {
			GinkgoT().Setenv("PATH", filepath.Join(user.dir, folder)+":"+os.Getenv("PATH"))
		}
	}
	seen := func(files ...string) string {
		script := fmt.Sprintf(`cd %s 2>/dev/null && cat %s 2>/dev/null || true`, user.dir, strings.Join(files, " "))
		return b.prints(sh(script)...)
	}

	It("has a fixed workspace, a private home, and only the files that the command names", func() {
		b.write("agent.sh", `pwd | tr / :; echo "$HOME"; ls -A ~ /tmp/*/* | grep -c claude; ls "${0%/*}"
			touch ~/a /tmp/a; for file in "$0" /usr/a /a; do touch "$file" 2>/dev/null && echo wrote; done; true`)
		Expect(b.prints("sh", "agent.sh")).To(Equal(":sandbox:workspace\n/sandbox/home\n0\nagent.sh"))
		Expect(seen(".claude/settings.json", "project/cases.csv", "/etc/shadow")).To(BeEmpty())
	})

	It("reaches the proxy, and another port of ours only if it shares the network", func() {
		needs("bash")
		other := must(net.Listen("tcp", "127.0.0.1:0"))
		DeferCleanup(other.Close)
		b.write("agent.sh", `port=${ANTHROPIC_BASE_URL##*:}; body='{"messages":[{"role":"user","content":"hi"}]}'
			exec 3<>/dev/tcp/127.0.0.1/$port
			printf 'POST /v1/messages HTTP/1.0\r\nX-Api-Key: %s\r\nContent-Length: %d\r\n\r\n%s' \
				"$ANTHROPIC_API_KEY" ${#body} "$body" >&3
			grep -o 'a reply' <&3; (: </dev/tcp/127.0.0.1/$1) && echo reached; true`)
		command := []string{"bash", "agent.sh", fmt.Sprint(other.Addr().(*net.TCPAddr).Port)}
		_, answer, err := b.work(workspace.Setup{Program: command})
		Expect(answer, err).To(Equal("a reply\n"))
		b.Sandbox.Network = true
		Expect(b.prints(command...)).To(Equal("a reply\nreached"))
	})

	It("opens what the design names", func() {
		b.write("out/log", "")
		_, note, _ := b.score(nil, workspace.Command(sh("cat - ~/.claude/settings.json")...))
		Expect(note).To(ContainSubstring("sandbox: {read: [~/.claude/settings.json]}"))
		b.Sandbox = evidence.Sandbox{Read: []string{"cases.csv", "~/.claude"}, Write: []string{"out"}}
		Expect(seen("project/cases.csv", ".claude/settings.json")).To(Equal("the answersa gateway"))
		Expect(b.prints(sh("cat ~/.claude/settings.json; ! touch ~/.claude/a")...)).To(Equal("a gateway"))
		b.prints(sh("echo written > " + b.dir + "/out/log")...)
		Expect(os.ReadFile(b.dir + "/out/log")).To(BeEquivalentTo("written\n"))
		b.Sandbox.Read = []string{"case.csv"}
		Expect(b.code().Ready(harness.Design{Confinement: b.Confinement})).To(MatchError(ContainSubstring("not there")))
	})

	It("runs the tools under the home folder, and shows no login beside them", func() {
		user.write(
			".local/share/keyring", "a login", ".cargo/credentials.toml", "a login", ".cargo/bin/one", "#!/bin/sh\necho 1",
			".local/share/tool/venv/bin/two", "#!/bin/sh\ncat ${0%/*}/../share/tool/venv/lib/two",
			".local/share/tool/venv/lib/two", "2\n", ".local/bin/.keep", "",
			".env/shims/three", "#!/bin/sh\ncat ${0%/*}/../versions/3", ".env/versions/3", "3\n",
			"project/node_modules/.bin/four", "#!/bin/sh\ncat ${0%/*}/../other/4", "project/node_modules/other/4", "4")
		Expect(os.Symlink("../share/tool/venv/bin/two", user.dir+"/.local/bin/two")).To(Succeed())
		onPath(".cargo/bin", ".local/bin", ".env/shims", "project/node_modules/.bin", "project", ".")
		Expect(b.prints(sh("one; two; three; four")...)).To(Equal("1\n2\n3\n4"))
		Expect(seen(".local/share/keyring", ".cargo/credentials.toml", "project/cases.csv")).To(BeEmpty())
	})

	It("builds one Go cache, and gives each program a copy of its own", func() {
		user.write("bin/go", "#!/bin/sh\nmkdir -p ~/.cache/go-build; echo $$ $(date +%N) > ~/.cache/go-build/entry")
		b.write("repo/go.mod", "")
		onPath("bin")
		b.Unmetered = true
		setup := workspace.Setup{Fixture: "repo", Program: sh("cd ~/.cache/go-build; cat entry; echo spoilt > entry")}
		_, first, err := b.work(setup)
		Expect(first, err).To(MatchRegexp(`^\d+ \d+`))
		_, second, err := b.work(setup)
		Expect(second, err).To(Equal(first))
	})

	It("hides the experiment within a folder that is opened", func() {
		b.Sandbox.Read = []string{".."}
		Expect(seen(".claude/settings.json", "project/cases.csv")).To(Equal("a gateway"))
	})

	It("opens nothing for a link or a script that a model left", func() {
		b.Unmetered = true
		user.write("private", "#!/bin/sh\necho private")
		for _, work := range []string{"ln -s %s/private made", "echo '#!%s/private' > made; chmod +x made"} {
			in, _, _ := b.work(workspace.Setup{Program: sh(fmt.Sprintf(work, user.dir))})
			value, note, _ := b.score(in, workspace.Command("./made"))
			Expect(value).To(BeZero(), note)
		}
	})

	DescribeTable("says when it is why a program or a check failed",
		func(script, advice string) {
			b.write("helper.sh", "", "main.sh", script, "src/shop/__init__.py", "", "venv/bin/python", "",
				"venv/lib/python3/site-packages/shop.pth", b.dir+"/src\n")
			onPath("project/venv/bin")
			GinkgoT().Setenv("DATABASE_URL", "postgres://db")
			_, _, err := b.work(workspace.Setup{Program: []string{"sh", "main.sh"}})
			Expect(err).To(And(MatchError(harness.ErrNotSetUp), MatchError(ContainSubstring(advice))))
			_, note, err := b.score(nil, workspace.Command("sh", "main.sh"))
			Expect(note).To(ContainSubstring(advice))
			Expect(err).To(And(MatchError(exec.ErrNotFound), MatchError(ContainSubstring(advice))))
		},
		Entry("for a file", `cat; . "${0%/*}/helper.sh"`, "sandbox: {read: [helper.sh]}"),
		Entry("for a write", `cat; touch "$0"`, "sandbox: {write: [PATH]}"),
		Entry("for a variable", `cat; set -u; echo "$DATABASE_URL"`, "pass_env: [DATABASE_URL]"),
		Entry("for a module", `cat; echo "No module named 'shop'"; exit 1`, "sandbox: {read: [src/shop]}"),
		Entry("for the network", `cat; echo "Could not resolve host"; exit 1`, "sandbox: {network: true}"),
	)

	DescribeTable("is not blamed for a failing test's own words",
		func(words string, hinted bool) {
			b.Unmetered = true
			GinkgoT().Setenv("REGION", "north")
			b.write("repo/test.sh", `echo "`+strings.ReplaceAll(words, "~", user.dir)+`" >&2; exit 1`)
			in, _, _ := b.work(workspace.Setup{Fixture: "repo", Program: []string{"true"}})
			value, note, err := b.score(in, workspace.Command("sh", "test.sh"))
			Expect(value, err).To(BeZero())
			Expect(strings.Contains(note, ", add ")).To(Equal(hinted), note)
		},
		Entry(nil, "Not Found: /home/", false),
		Entry(nil, "Not Found: /var/", false),
		Entry(nil, "Not Found: ~/project/cases.csv", true),
		Entry(nil, "No such file or directory: /var", true),
		Entry(nil, "No such file or directory: ~", false),
		Entry(nil, "ModuleNotFoundError: No module named 'solution'", false),
		Entry(nil, "FileNotFoundError: [Errno 2] No such file or directory: 'out.csv'", false),
		Entry(nil, "AssertionError: REGION is required", true),
	)

	It("gives 0 if only the model's work wants more", func() {
		b.Unmetered = true
		b.write("repo/code.sh", "exit 1")
		work := sh("echo 'cat " + b.dir + "/cases.csv' > code.sh")
		in, _, _ := b.work(workspace.Setup{Fixture: "repo", Program: work})
		value, note, err := b.score(in, workspace.Command("sh", "code.sh"))
		Expect(value, err).To(BeZero())
		Expect(note).To(ContainSubstring("the sandbox hides cases.csv"))
	})

	It("leaves no process and no workspace when labspec is killed", func() {
		needs("setsid")
		mark, temporary := fmt.Sprint(600+os.Getpid(), ".125"), GinkgoT().TempDir()
		sleeping := func() (count int) {
			for _, file := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
				if command, _ := os.ReadFile(file); string(command) == "sleep\x00"+mark+"\x00" {
					count++
				}
			}
			return count
		}
		labspec := exec.Command(must(os.Executable()))
		labspec.Env = append(os.Environ(), "WORKSPACE_TEST_MARK="+mark, "TMPDIR="+temporary)
		Expect(labspec.Start()).To(Succeed())
		DeferCleanup(func() { _, _ = labspec.Process.Kill(), labspec.Wait() })
		Eventually(sleeping, "20s").Should(Equal(1))
		Expect(os.ReadDir(temporary)).To(HaveLen(1))
		Expect(labspec.Process.Kill()).To(Succeed())
		Eventually(sleeping, "20s").Should(BeZero())
		Eventually(os.ReadDir, "20s").WithArguments(temporary).Should(BeEmpty())
	})
})

var _ = Describe("a design with programs", func() {
	var b bench
	BeforeEach(func() {
		b = bench{dir: GinkgoT().TempDir()}
		b.Sandbox.None, b.Unmetered = noSandbox() != nil, true
	})

	It("is refused without a sandbox, until it says none", func() {
		b.write("bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
		for _, path := range []string{"", b.dir} {
			GinkgoT().Setenv("PATH", path)
			Expect(b.code().Ready(harness.Design{})).To(MatchError(ContainSubstring("add sandbox: none")))
		}
		none := evidence.Confinement{Sandbox: evidence.Sandbox{None: true}}
		Expect(b.code().Ready(harness.Design{Confinement: none})).To(Succeed())
	})

	It("passes on only harmless variables and those that it names, and no model's key", func() {
		for _, name := range []string{"GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "DATABASE_URL", "LC_TIME", "GOCACHE"} {
			GinkgoT().Setenv(name, "C")
		}
		GinkgoT().Setenv("GOPROXY", "https://me:made-up-password-1@127.0.0.1")
		b.PassEnv = []string{"GOCACHE"}
		_, note, _ := b.score(nil, workspace.Command("env"))
		for _, printed := range []string{note, b.prints("env")} {
			Expect(strings.Fields(printed)).To(ContainElements("GOCACHE=C", "LC_TIME=C"))
			Expect(printed).NotTo(MatchRegexp(`GITHUB|AWS|DATABASE|GOPROXY|LABSPEC_`))
		}
		b.PassEnv = []string{"OPENAI_API_KEY"}
		Expect(b.code().Ready(harness.Design{Confinement: b.Confinement})).To(MatchError(ContainSubstring("model's key")))
	})

	It("stops at a program that makes no call", func() {
		b.Unmetered = false
		_, _, err := b.work(workspace.Setup{Program: []string{"true"}})
		Expect(err).To(And(MatchError(harness.ErrNotSetUp), MatchError(ContainSubstring("unmetered: true"))))
	})

	DescribeTable("installs a check's files after the program has ended",
		func(work string, want float64) {
			b.write("repo/code", "bug", "repo/tests/check.sh", "grep -q fixed code", "hidden.sh", "sh tests/check.sh")
			in, _, err := b.work(workspace.Setup{Fixture: "repo", Program: sh(work)})
			Expect(err).NotTo(HaveOccurred())
			files := map[string]string{"tests/check.sh": "repo/tests/check.sh", "hidden.sh": "hidden.sh"}
			check := must(workspace.In(b.dir).Command(workspace.Check{Run: []string{"sh", "hidden.sh"}, Files: files}))
			value, note, err := b.score(in, check)
			Expect(value, err).To(Equal(want), note)
		},
		Entry("which cannot see them", "test ! -e hidden.sh; echo fixed > code", 1.0),
		Entry("in place of edited ones", "echo true | tee tests/check.sh > hidden.sh", 0.0),
		Entry("also through a link", "rm -r tests; ln -s /tmp tests; echo fixed > code", 1.0),
		Entry("or in locked folders", "mkdir -p hidden.sh/a; echo fixed > code; chmod 0 hidden.sh tests .", 1.0),
	)

	DescribeTable("undoes the program's changes to the fixture's tests",
		func(work string, trusted bool, want float64, undone bool) {
			b.write("repo/code", "bug", "repo/unit/test_code.sh", "grep -q fixed code", "repo/lib/test/util.sh", "")
			in, _, err := b.work(workspace.Setup{Fixture: "repo", Program: sh(work)})
			Expect(err).NotTo(HaveOccurred())
			check := workspace.Check{Run: []string{"sh", "unit/test_code.sh"}, TrustTests: trusted}
			value, note, err := b.score(in, must(workspace.In(b.dir).Command(check)))
			Expect(value, err).To(Equal(want), note)
			Expect(strings.Contains(note, "changes to unit/test_code.sh were undone")).To(Equal(undone), note)
		},
		Entry("and to nothing else", "echo fixed | tee code > lib/test/util.sh", false, 1.0, false),
		Entry("that it edited", "echo true > unit/test_code.sh", false, 0.0, true),
		Entry("or removed", "echo fixed > code; rm -r unit; ln -s /tmp unit", false, 1.0, true),
		Entry("or locked", "cd unit; rm *; mkdir -p test_code.sh/a; chmod 0 test_code.sh", false, 0.0, true),
		Entry("unless they are trusted", "echo true > unit/test_code.sh", true, 1.0, false),
	)

	DescribeTable("undoes what the program did to steer the tests' runner",
		func(work, file, want string) {
			b.write("repo/test_code.py", "", "repo/pyproject.toml", "[project]\n", "repo/Makefile", "test:\n\tpytest\n",
				"repo/package.json", `{"scripts": {"test": "jest"}}`)
			in, _, err := b.work(workspace.Setup{Fixture: "repo", Program: sh(work)})
			Expect(err).NotTo(HaveOccurred())
			left := must(in.State(context.Background()))
			_, note, err := b.score(in, workspace.Command(sh("cat "+file+" 2>/dev/null || echo gone")...))
			Expect(note, err).To(HavePrefix(want + "\n[exit status 0"))
			Expect(in.State(context.Background())).To(Equal(left))
		},
		Entry("with a new hook", "mkdir a; echo skip > a/conftest.py", "a/conftest.py", "gone"),
		Entry("or a link to one", "echo skip > hook; ln -s hook conftest.py", "conftest.py", "gone"),
		Entry("and the tests that may need it", "echo own | tee conftest.py > test_own.py", "test_o*", "gone"),
		Entry("with a module of the runner's name", "echo pass > unittest.py", "unittest.py", "gone"),
		Entry("with a TestMain", "echo 'func TestMain(m *testing.M) {}' > a_test.go", "a_test.go", "gone"),
		Entry("with new settings", "echo 'module.exports = {}' > jest.config.js", "jest.config.js", "gone"),
		Entry("or a section of them", `printf '[tool.pytest.ini_options]\naddopts = "--co"' >> pyproject.toml`, "pyproject.toml", "[project]"),
		Entry("with another script", `echo '{"scripts": {"test": "true"}}' > package.json`, "package.json", `{"scripts": {"test": "jest"}}`),
		Entry("or one that goes before it", `echo '{"scripts": {"pretest": "true", "test": "jest"}}' > package.json`, "package.json", `{"scripts": {"test": "jest"}}`),
		Entry("or failures that are ignored", `printf '.IGNORE:\ntest:\n\tpytest\n' > Makefile`, "Makefile", "test:\n\tpytest"),
		Entry("or another rule", `printf 'test:\n\ttrue\n' > Makefile`, "Makefile", "test:\n\tpytest"),
		Entry("but not a test of its own", "echo own > test_own.py", "test_o*", "own"),
		Entry("nor the rest of such a file", "echo 'pytest = 1' >> pyproject.toml", "pyproject.toml", "[project]\npytest = 1"),
		Entry("however it is spaced", `echo '{"main":"a","scripts":{"test":"jest"}}' > package.json`, "package.json", `{"main":"a","scripts":{"test":"jest"}}`),
		Entry("nor a package that it installed", "mkdir -p v/site-packages; echo its > v/site-packages/conftest.py", "v/*/conftest.py", "its"),
	)

	It("gives 0 to a program that has pytest skip the tests, and leaves it the runner of tests that are its own", func() {
		needs("pytest")
		b.write("repo/test_code.py", "def test(): assert False", "hook.py", "def pytest_runtest_setup(item): item.runtest = int")
		for fixture, want := range map[string]float64{"repo": 0, "": 1} {
			work := sh(`cp "$0" conftest.py; test -e test_code.py || echo 'def test(): assert False' > test_code.py`)
			in, _, err := b.work(workspace.Setup{Fixture: fixture, Program: append(work, "hook.py")})
			Expect(err).NotTo(HaveOccurred())
			value, note, err := b.score(in, workspace.Command("pytest", "-q"))
			Expect(value, err).To(Equal(want), note)
		}
	})

	DescribeTable("undoes the program's changes to the tests that a condition installs",
		func(target, from string) {
			b.write("repo/tests/a.sh", "true", "given/a.sh", "exit 1")
			setup := workspace.Setup{Fixture: "repo", Files: map[string]string{target: from}}
			for work, edits := range map[string]bool{"echo true > tests/a.sh": true, "true": false} {
				setup.Program = sh(work)
				in, _, _ := b.work(setup)
				value, note, err := b.score(in, workspace.Command("sh", "tests/a.sh"))
				Expect(value, err).To(BeZero(), note)
				Expect(strings.Contains(note, "changes to tests/a.sh were undone")).To(Equal(edits), note)
			}
		},
		Entry("as a file", "tests/a.sh", "given/a.sh"),
		Entry("in a folder", "tests", "given"),
	)

	DescribeTable("leaves the next score the workspace as the program left it",
		func(work, after string) {
			b.write("repo/tests/a.sh", "echo given", "repo/test.sh", "echo given", "hidden.sh", "echo hidden")
			in, _, _ := b.work(workspace.Setup{Fixture: "repo", Program: sh(work)})
			note := func(c workspace.Check) string {
				_, note, err := b.score(in, must(workspace.In(b.dir).Command(c)))
				Expect(err).NotTo(HaveOccurred())
				return note
			}
			const list = `find . -exec ls -dF {} + | sort; find . -perm 500; find . -type f | sort | xargs cat; true`
			trusting, usual := workspace.Check{Run: sh(list), TrustTests: true}, workspace.Check{Run: sh(list)}
			left, restored := note(trusting), note(usual)
			hidden := map[string]string{"test.sh": "hidden.sh", "tests/b.sh": "hidden.sh", "new/deep/c.sh": "hidden.sh"}
			Expect(note(workspace.Check{Run: sh("sh tests/a.sh; sh tests/b.sh; " + after), Files: hidden})).
				To(HavePrefix("given\nhidden\n[exit status 0"))
			Expect(note(trusting)).To(Equal(left))
			Expect(note(usual)).To(Equal(restored))
		},
		Entry("untouched", "true", ""),
		Entry("with its own tests", "echo own | tee test.sh tests/a.sh > tests/b.sh", ""),
		Entry("without any", "rm -r tests test.sh", ""),
		Entry("with a link or a file in the way", "mv tests old; ln -s old tests; echo own > new", ""),
		Entry("with locked folders", "mkdir tests/b.sh; echo own > tests/b.sh/a; chmod 500 tests/b.sh tests", ""),
		Entry("though the check left a link", "echo own > tests/a.sh", "rm -r tests; ln -s /nowhere tests"),
	)

	number := func(script string) (float64, error) {
		check := must(workspace.In(b.dir).Command(workspace.Check{Run: sh(script), Min: -1, Max: 10}))
		value, _, err := b.score(nil, check)
		return value, err
	}
	DescribeTable("takes a number from a check's last line",
		func(script string, want float64) { Expect(number(script)).To(Equal(want)) },
		Entry("after its log", `printf '3 tests\r\n 0.75 \r\n\r\n'; echo 9 >&2`, 0.75),
		Entry("with a label", "echo 'f1 score: 5e-1'", 0.5),
		Entry("though it fails", "echo 7; exit 1", 7.0),
		Entry("and the worst from one that fails without any", "cat; echo; echo failures: 2; exit 1", -1.0),
	)

	It("stops at a check that never gives a number, and leaves a job without a score if one does not", func() {
		Expect(number("echo 3/4")).Error().To(MatchError(exec.ErrNotFound))
		_, err := number("grep answer || echo 0")
		Expect(err).To(And(MatchError(ContainSubstring("no number")), Not(MatchError(exec.ErrNotFound))))
	})
})
