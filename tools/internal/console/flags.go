package console

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// NonEmpty is a flag that must not be taken for a missing one when a script's variable is unset:
// that would skip a check, or pay for another design or at another address.
type NonEmpty string

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *NonEmpty) UnmarshalText(text []byte) error {
	if strings.TrimSpace(string(text)) == "" {
		return errors.New("the value is empty; give one, or leave the flag out")
	}
	*n = NonEmpty(text)
	return nil
}

// TargetFlags mirror the LABSPEC_ variables of one role. A key has no flag, because arguments are
// visible to other users and end up in shell history.
type TargetFlags struct {
	API        string   `name:"api" placeholder:"NAME" help:"${apis} or command. The subject's default is openai."`
	BaseURL    NonEmpty `name:"base-url" placeholder:"URL" help:"Such as http://127.0.0.1:8080/v1."`
	Model      string   `placeholder:"NAME" help:"The model's name. A command needs none."`
	Command    NonEmpty `placeholder:"JSON" help:"For the command API: a JSON list of arguments."`
	TokenField string   `placeholder:"NAME" help:"The body field of the output limit, such as max_completion_tokens."`
	KeyHeader  string   `placeholder:"NAME" help:"The header that carries the key, such as api-key."`
	Stream     *bool    `help:"Have replies streamed. A resumed run streams if it did before."`
}

// EndpointFlags are those of the roles that have flags.
type EndpointFlags struct {
	Subject TargetFlags `embed:"" group:"endpoint"`
	Judge   TargetFlags `embed:"" prefix:"judge-" group:"judge"`
}

// groups give the titles of the flags that several commands share.
var groups = kong.Groups{
	"endpoint":   "Endpoint (each flag overrides its variable, such as LABSPEC_BASE_URL; the key is LABSPEC_API_KEY)",
	"judge":      "The judge's endpoint (LABSPEC_JUDGE_*; by default the subject's)",
	"deviations": "Deviations from the design (recorded, and shown by every report; also LABSPEC_PAUSE and so on)",
}

// DeviationFlags mirror the variables of a run's deviations.
type DeviationFlags struct {
	Pause       string `placeholder:"0s" help:"The least time between requests."`
	Concurrency string `placeholder:"auto" help:"Jobs in progress at once, or auto. Above 1 it needs a pause of 0s."`
	Temperature string `placeholder:"none" help:"A number, or none to leave it out."`
	MaxTokens   string `placeholder:"4096" help:"The output limit."`
	Timeout     string `placeholder:"10m" help:"The time limit of one request."`
}

// Variables are flags, under the names of the variables that they override.
type Variables map[string]string

// Getenv lays the flags that have a value over the environment.
func (v Variables) Getenv(name string) string { return cmp.Or(v[name], os.Getenv(name)) }

// Variables has those of the subject and the judge.
func (f EndpointFlags) Variables() Variables {
	flags := Variables{}
	f.Subject.addTo(flags, "LABSPEC_")
	f.Judge.addTo(flags, "LABSPEC_JUDGE_")
	return flags
}

func (t TargetFlags) addTo(flags Variables, prefix string) {
	flags[prefix+"API"] = t.API
	flags[prefix+"BASE_URL"] = string(t.BaseURL)
	flags[prefix+"MODEL"] = t.Model
	flags[prefix+"COMMAND"] = string(t.Command)
	flags[prefix+"TOKEN_FIELD"] = t.TokenField
	flags[prefix+"KEY_HEADER"] = t.KeyHeader
	if t.Stream != nil {
		flags[prefix+"STREAM"] = strconv.FormatBool(*t.Stream)
	}
	apiIsNamed := t.API != "" || os.Getenv(prefix+"API") != ""
	if t.Command != "" && t.BaseURL == "" && !apiIsNamed {
		flags[prefix+"API"] = "command" // or an address in a variable would win over the flag
	}
}

// Variables has those of the deviations.
func (f DeviationFlags) Variables() Variables {
	return Variables{
		"LABSPEC_PAUSE":       f.Pause,
		"LABSPEC_CONCURRENCY": f.Concurrency,
		"LABSPEC_TEMPERATURE": f.Temperature,
		"LABSPEC_MAX_TOKENS":  f.MaxTokens,
		"LABSPEC_TIMEOUT":     f.Timeout,
	}
}
