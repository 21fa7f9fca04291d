package main

// The files in testdata/pins hold what a release's binary printed. Today's output must have every pinned field, with
// the same value, and may have more. A pin is never written again: it changes only by hand, for a fix that the
// changelog names. To pin a new stored run or command:
//
//	LABSPEC_PIN_WITH=/path/to/released/labspec go test ./tools/labspec -run Pin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const storedRuns = "../../evidence/runs/"

func TestPinsOfStoredRuns(t *testing.T) {
	manifests := filesUnder(t, storedRuns)
	manifests = slices.DeleteFunc(manifests, func(file string) bool {
		return filepath.Base(file) != "manifest.json" || strings.Contains(file, "/shards/")
	})
	NewWithT(t).Expect(manifests).NotTo(BeEmpty())
	for _, manifest := range manifests {
		name := strings.TrimSuffix(manifest, "/manifest.json")
		checkPin(t, name, func(c cli) object {
			dir := storedRuns + name
			audit := c.figures("audit", dir, "--json")
			if audit["kind"] == "analysis" {
				return object{"audit": audit}
			}
			return object{
				"audit":    audit,
				"report":   c.report(dir),
				"attempts": c.rows(dir, "attempts"),
				"jobs":     c.rows(dir, "jobs"),
			}
		})
	}
}

func TestPinsOfCommands(t *testing.T) {
	const (
		prompts = "prompts --config ../../experiments/prompts/meetings/labspec.yaml"
		blindab = "blindab --config ../../experiments/blindab/twenty/v1.yaml"
		compare = "compare --format json "
	)
	for name, line := range map[string]string{
		"power/position": "power --json position --effect 0.2",
		"power/blindab":  "power --json " + blindab + " --effect 0.4",
		"power/screen":   "power --json blindab --config ../../experiments/blindab/example/v1.yaml --effect 0.4",
		"power/pilot":    "power --json " + prompts + " --effect 0.1 --pilot @2026-12-25-meetings-46e00532a305",
		"power/looks":    "power --json @format-2/looks --effect 0.5",
		"power/prices":   "power --json @kinds/prepared --effect 0.2 --cases 30",
		"power/margin":   "power --json @kinds/non-inferiority --effect 0.1",
		"compare/scores": compare + "@format-2/scores @format-2/reuse --by-case",
		"compare/replay": compare + "@kinds/repeats @kinds/replay",
		"compare/gaps":   compare + "@kinds/resumed @kinds/retries --by-case",
		"compare/rubric": compare + "@kinds/superiority @kinds/superiority-unbacked",
		"compare/agents": compare + "@kinds/carry @kinds/carry-dropped --by-case",
	} {
		args := strings.Fields(strings.ReplaceAll(line, "@", storedRuns))
		checkPin(t, name, func(c cli) object { return c.figures(args...) })
	}
	checkPin(t, "index", func(c cli) object {
		site := c.t.TempDir()
		c.output("index", storedRuns+"format-2", "--out", site)
		page, err := os.ReadFile(filepath.Join(site, "index.html"))
		c.Expect(err).NotTo(HaveOccurred())
		var numbers []string
		for _, cell := range regexp.MustCompile(`<td[^>]*>([-+$]*\d[^<]*)<`).FindAllSubmatch(page, -1) {
			numbers = append(numbers, string(cell[1]))
		}
		return object{"files": filesUnder(c.t, site), "numbers": numbers}
	})
}

// If a request's hash moves, reuse pays for it again.
func TestPinsOfSimulatedRuns(t *testing.T) {
	const shipped = " --config ../../experiments/"
	stored := func(name string) string { return " --config " + frozenByRelease(t, "format-2", name) }
	for name, source := range map[string]string{
		"position":         "position",
		"position-zh":      "position" + shipped + "position/zh/labspec.yaml",
		"position-hard":    "position --weakness middle" + shipped + "position/hard/labspec.yaml",
		"blindab":          "blindab" + shipped + "blindab/example/v1.yaml",
		"blindab-twenty":   "blindab" + shipped + "blindab/twenty/v1.yaml",
		"prompts":          "prompts" + shipped + "prompts/example/v1.yaml",
		"prompts-meetings": "prompts" + shipped + "prompts/meetings/labspec.yaml",
		"prompts-scores":   "prompts" + stored("scores"),
		"prompts-looks":    "prompts" + stored("looks"),
		"agent":            "agent" + shipped + "agent/example/v1.yaml",
		"agent-policies":   "agent" + stored("episodes"),
		"window":           "window" + shipped + "window/v2.yaml",
		"window-small":     "window" + shipped + "window/small/labspec.yaml",

		"format-3-scores":     frozenByRelease(t, "format-3", "scores"),
		"format-3-preference": frozenByRelease(t, "format-3", "preference"),
		"format-3-better":     frozenByRelease(t, "format-3", "better"),
		"format-3-episodes":   frozenByRelease(t, "format-3", "episodes"),
		"format-3-user":       frozenByRelease(t, "format-3", "user"),
	} {
		checkPin(t, "simulated/"+name, func(c cli) object {
			dir := filepath.Join(c.t.TempDir(), "run")
			c.output(append([]string{"run", "--fake", "--out", dir}, strings.Fields(source)...)...)
			audit := c.figures("audit", dir, "--json")
			delete(audit, "seals") // which depend on the time of day
			delete(audit, "segments")
			return object{"audit": audit, "report": c.report(dir), "requests": c.requestHashes(dir)}
		})
	}
	// A run of tau2 needs τ²-bench itself. The pin is of its first version, which this config spells out.
	checkPin(t, "simulated/tau2", func(c cli) object {
		const first = `{domain: mock, tasks: [create_task_1, update_task_1],
  conditions: [{name: full}, {name: trimmed, context: {policy: drop_middle, chars: 1500}}]}`
		home := c.t.TempDir()
		config, dir := filepath.Join(home, "labspec.yaml"), filepath.Join(home, "run")
		c.Expect(os.WriteFile(config, []byte(first), 0o644)).To(Succeed())
		c.Expect(os.CopyFS(filepath.Join(home, "frozen"), os.DirFS("../../experiments/tau2/frozen"))).To(Succeed())
		c.output("prepare", "tau2", "--config", config, "--out", dir)
		return object{"audit": c.figures("audit", dir, "--json")}
	})
}

// checkPin compares what observe sees of today's command with the pin of that name.
func checkPin(t *testing.T, name string, observe func(cli) object) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		g, file := NewWithT(t), filepath.Join("testdata", "pins", name+".json")
		_, err := os.Stat(file)
		if release := os.Getenv("LABSPEC_PIN_WITH"); release != "" && errors.Is(err, fs.ErrNotExist) {
			g.Expect(os.MkdirAll(filepath.Dir(file), 0o755)).To(Succeed())
			g.Expect(os.WriteFile(file, formatPin(observe(cli{g, t, release})), 0o644)).To(Succeed())
		}
		data, err := os.ReadFile(file)
		g.Expect(err).NotTo(HaveOccurred(), "the top of pins_test.go says how to add a pin")
		pinned := decode(g, data)
		g.Expect(pinned).NotTo(BeEmpty())
		today := decode(g, formatPin(observe(cli{g, t, "labspec"})))
		for _, difference := range differences("", pinned, today) {
			t.Error(difference)
		}
	})
}

// A cli runs one binary of labspec. TestMain puts today's on the PATH.
type cli struct {
	Gomega
	t      *testing.T
	binary string
}

// onlyRead are the commands that leave nothing behind in a process, and so need none of their own.
var onlyRead = []string{"audit", "report", "compare"}

func (c cli) output(args ...string) []byte {
	var stdout, stderr bytes.Buffer
	if c.binary == "labspec" && slices.Contains(onlyRead, args[0]) {
		a := &app{ctx: c.t.Context(), stdout: &stdout, stderr: &stderr}
		c.Expect(a.run(args)).To(BeZero(), "labspec %s\n%s%s", strings.Join(args, " "), &stdout, &stderr)
		return stdout.Bytes()
	}
	command := exec.Command(c.binary, args...)
	home := c.t.TempDir()
	command.Env = []string{"HOME=" + home, "LocalAppData=" + home, "LABSPEC_BASE_URL=http://127.0.0.1:1/v1"}
	command.Env = append(command.Env, "GORACE=atexit_sleep_ms=0") // or each process ends with a second's wait
	command.Env = append(command.Env, "GOGC="+os.Getenv("GOGC"))
	command.Stderr = &stderr
	out, err := command.Output()
	c.Expect(err).NotTo(HaveOccurred(), "labspec %s\n%s%s", strings.Join(args, " "), out, &stderr)
	return out
}

func (c cli) figures(args ...string) object {
	return withoutSentences(decode(c, c.output(args...))).(object)
}

func (c cli) report(dir string) object {
	report := c.figures("report", dir, "--format", "json")
	c.Expect(report).To(HaveKeyWithValue("audit", HaveKeyWithValue("ok", true)))
	delete(report, "audit") // which has a pin of its own
	return report
}

// rows gives the columns of the JSON lines, and the names in the CSV's header.
func (c cli) rows(dir, kind string) object {
	var rows []object
	for line := range bytes.Lines(c.output("report", dir, "--format", "jsonl", "--rows", kind)) {
		rows = append(rows, decode(c, line))
	}
	table := c.output("report", dir, "--format", "csv", "--rows", kind)
	header, _, _ := strings.Cut(string(table), "\n")
	names := object{}
	for name := range strings.SplitSeq(strings.TrimSpace(header), ",") {
		names[name] = 1
	}
	return object{"rows": len(rows), "columns": columns(rows), "csv": names}
}

var requestHash = regexp.MustCompile(`"request_hash":\s*"([0-9a-f]{12})`)

// requestHashes gives the start of each request's hash, in the order of the run's files and whatever their records.
func (c cli) requestHashes(dir string) []string {
	var hashes []string
	for _, file := range filesUnder(c.t, dir) {
		data, err := os.ReadFile(filepath.Join(dir, file))
		c.Expect(err).NotTo(HaveOccurred())
		for _, match := range requestHash.FindAllSubmatch(data, -1) {
			hashes = append(hashes, string(match[1]))
		}
	}
	c.Expect(hashes).NotTo(BeEmpty())
	return hashes
}

func filesUnder(t *testing.T, dir string) []string {
	var files []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return files
}

func decode(g Gomega, data []byte) object {
	var value object
	g.Expect(json.Unmarshal(data, &value)).To(Succeed())
	return value
}

// formatPin writes a member on each line.
func formatPin(pin object) []byte {
	var lines []string
	for name, value := range pin {
		data, _ := json.Marshal(value) // It holds only JSON's own types.
		lines = append(lines, fmt.Sprintf("%q: %s", name, data))
	}
	slices.Sort(lines)
	return []byte("{\n" + strings.Join(lines, ",\n") + "\n}\n")
}
