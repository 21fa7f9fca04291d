package workspace

import "github.com/labspec/labspec/evidence"

// A namedAgent says how to run a coding agent. In args, env and home, {{url}} is the proxy's address, without /v1,
// {{model}} the role's model, and {{provider}} the agent's word for its API. tools/agents/run tries a new one.
type namedAgent struct {
	// command is looked up on the PATH. With args, it does the task on its standard input, asks nobody, and prints only
	// its answer. Its own sandbox and its provider's web search are off: labspec confines it.
	command string
	args    []string
	env     []string
	// install is the command that a user who lacks it is told.
	install string
	// home has the files of its private home folder.
	home map[string]string
	// apis are those that it speaks. A role that names none gets the first.
	apis []agentAPI
	// skills is the folder of the workspace in which it finds skills, and instructions the file that it always reads.
	skills, instructions string
	// fetches is a program that it would download if the PATH lacked it, which the sandbox prevents.
	fetches fetchedTool
}

type fetchedTool struct {
	command, install string
	// failure is the result that the model gets of a tool that needed it.
	failure string
}

type agentAPI struct {
	name     evidence.API
	provider string
}

var namedAgents = map[string]namedAgent{
	"claude-code": {
		command: "claude",
		install: "npm install -g @anthropic-ai/claude-code",
		args: []string{
			"--print", "--model={{model}}", "--permission-mode=bypassPermissions", "--disallowedTools=WebSearch",
			"--no-session-persistence", "--setting-sources=project",
			// This outranks a gateway in the fixture's own settings.
			`--settings={"env": {"ANTHROPIC_BASE_URL": "{{url}}"}}`,
		},
		env: []string{
			"DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"IS_SANDBOX=1",           // or it refuses to run as root
			"API_TIMEOUT_MS=3600000", // the proxy answers once a reply is whole
		},
		apis:         []agentAPI{{name: evidence.APIAnthropic}},
		skills:       ".claude/skills",
		instructions: "CLAUDE.md",
	},
	"codex": {
		command: "codex",
		install: "npm install -g @openai/codex",
		args:    []string{"exec", "--model={{model}}", "--sandbox=danger-full-access", "--skip-git-repo-check"},
		home: map[string]string{".codex/config.toml": `
approval_policy = "never"
web_search = "disabled"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel = {exporter = "none", metrics_exporter = "none"}
features = {plugins = false, apps = false, daemon_updates = false}
model_provider = "labspec"

[model_providers.labspec]
name = "labspec"
base_url = "{{url}}/v1"
env_key = "OPENAI_API_KEY"
stream_idle_timeout_ms = 3600000 # the proxy answers once a reply is whole
`},
		apis:         []agentAPI{{name: evidence.APIResponses}},
		skills:       ".agents/skills",
		instructions: "AGENTS.md",
	},
	"opencode": {
		command: "opencode",
		install: "npm install -g opencode-ai",
		// With a title, it asks the model for none.
		args: []string{"run", "--model={{provider}}/{{model}}", "--auto", "--title=labspec"},
		env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_PURE=1",
			`OPENCODE_CONFIG_CONTENT={"share": "disabled", "snapshot": false, "enabled_providers": ["{{provider}}"],
"provider": {"{{provider}}": {
	"env": ["OPENAI_API_KEY"], "options": {"baseURL": "{{url}}/v1"}, "models": {"{{model}}": {}}
}}}`,
		},
		apis: []agentAPI{
			{evidence.APIAnthropic, "anthropic"}, {evidence.APIResponses, "openai"}, {evidence.APIOpenAI, "labspec"},
		},
		skills:       ".agents/skills",
		instructions: "AGENTS.md",
		fetches:      fetchedTool{"rg", "apt install ripgrep", "ripgrep execution failed"},
	},
}
