package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"strconv"
	"strings"
)

// nonEmpty is a flag that must not be taken for a missing one when a script's variable is unset:
// that would skip a check, or pay for another design or at another address.
type nonEmpty string

func (n *nonEmpty) UnmarshalText(text []byte) error {
	if strings.TrimSpace(string(text)) == "" {
		return errors.New("the value is empty; give one, or leave the flag out")
	}
	*n = nonEmpty(text)
	return nil
}

// targetFlags mirror the LABSPEC_ variables of one role. A key has no flag, because arguments are
// visible to other users and end up in shell history.
type targetFlags struct {
	API        string   `name:"api" placeholder:"NAME" help:"openai (default), responses, anthropic or command."`
	BaseURL    nonEmpty `name:"base-url" placeholder:"URL" help:"Such as http://127.0.0.1:8080/v1."`
	Model      string   `placeholder:"NAME" help:"Required for a live run."`
	Command    nonEmpty `placeholder:"JSON" help:"For the command API: a JSON list of arguments."`
	TokenField string   `placeholder:"NAME" help:"The body field of the output limit, such as max_completion_tokens."`
	KeyHeader  string   `placeholder:"NAME" help:"The header that carries the key, such as api-key."`
	Stream     *bool    `help:"Have replies streamed. A resumed run streams if it did before."`
}

type endpointFlags struct {
	Subject targetFlags `embed:"" group:"Endpoint (each flag overrides its variable, such as LABSPEC_BASE_URL; the key is LABSPEC_API_KEY)"`
	Judge   targetFlags `embed:"" prefix:"judge-" group:"The judge's endpoint (LABSPEC_JUDGE_*; by default the subject's)"`
}

type deviationFlags struct {
	Pause       string `placeholder:"0s" help:"The least time between requests."`
	Concurrency string `placeholder:"16" help:"Blocks in progress at once. Needs a pause of 0s."`
	Temperature string `placeholder:"none" help:"A number, or none to leave it out."`
	MaxTokens   string `placeholder:"4096" help:"The output limit."`
	Timeout     string `placeholder:"10m" help:"The time limit of one request."`
}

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

// over lays the flags over the environment.
func (f endpointFlags) over(getenv func(string) string) func(string) string {
	flags := map[string]string{}
	for prefix, t := range map[string]targetFlags{"LABSPEC_": f.Subject, "LABSPEC_JUDGE_": f.Judge} {
		flags[prefix+"API"], flags[prefix+"BASE_URL"], flags[prefix+"MODEL"] = t.API, string(t.BaseURL), t.Model
		flags[prefix+"COMMAND"], flags[prefix+"TOKEN_FIELD"], flags[prefix+"KEY_HEADER"] = string(t.Command), t.TokenField, t.KeyHeader
		if t.Stream != nil {
			flags[prefix+"STREAM"] = strconv.FormatBool(*t.Stream)
		}
		if t.Command != "" && t.BaseURL == "" && t.API == "" && getenv(prefix+"API") == "" {
			flags[prefix+"API"] = "command" // or an address in a variable would win over the flag
		}
	}
	return overlay(flags, getenv)
}

func (f deviationFlags) over(getenv func(string) string) func(string) string {
	return overlay(map[string]string{
		"LABSPEC_PAUSE": f.Pause, "LABSPEC_CONCURRENCY": f.Concurrency, "LABSPEC_TEMPERATURE": f.Temperature, "LABSPEC_MAX_TOKENS": f.MaxTokens,
		"LABSPEC_TIMEOUT": f.Timeout,
	}, getenv)
}

func overlay(flags map[string]string, getenv func(string) string) func(string) string {
	return func(variable string) string { return cmp.Or(flags[variable], getenv(variable)) }
}
