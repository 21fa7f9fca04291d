package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const inspectTask = `from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import exact
from inspect_ai.solver import generate

@task
def bench():
    return Task(dataset=[Sample(input=%q + str(i), target="QX-7319") for i in range(%d)], solver=generate(), scorer=exact())
`

const promptfooConfig = `prompts: ["{{text}}"]
providers: [{id: "openai:chat:bench", config: {apiBaseUrl: %q, apiKey: none}}]
defaultTest: {assert: [{type: equals, value: QX-7319}]}
tests: file://cases.jsonl
`

// peer runs a program in the benchmark's folder, which is also its home.
func (b *bench) peer(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(*peers, program), args...)
	command.Dir = b.dir
	command.Env = []string{"HOME=" + b.dir, "PATH=" + filepath.Join(*peers, "node", "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"BENCH_API_KEY=none", "BENCH_BASE_URL=" + b.server.URL, "PROMPTFOO_DISABLE_TELEMETRY=1", "PROMPTFOO_DISABLE_UPDATE=1"}
	return command
}

func (b *bench) inspect(n, concurrency int) contender {
	return contender{"Inspect", n, concurrency, true, func() *exec.Cmd {
		b.write("task.py", fmt.Sprintf(inspectTask, prompt, n))
		return b.peer("venv/bin/inspect", "eval", "task.py", "--model", "openai-api/bench/bench", "--max-connections", strconv.Itoa(concurrency), "--display", "none")
	}}
}

func (b *bench) promptfoo(n, concurrency int) contender {
	return contender{"promptfoo", n, concurrency, true, func() *exec.Cmd {
		var cases strings.Builder
		for i := range n {
			fmt.Fprintf(&cases, "{\"vars\": {\"text\": %q}}\n", prompt+strconv.Itoa(i))
		}
		b.write("cases.jsonl", cases.String())
		config := b.write("promptfooconfig.yaml", fmt.Sprintf(promptfooConfig, b.server.URL))
		return b.peer("node_modules/.bin/promptfoo", "eval", "--config", config, "--max-concurrency", strconv.Itoa(concurrency), "--no-cache", "--no-table", "--no-progress-bar")
	}}
}
