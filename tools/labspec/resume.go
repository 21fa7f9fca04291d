package main

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
)

type resumeCmd struct {
	Dir    string   `arg:"" help:"The run's folder. Its stored address or command must equal the current settings."`
	Fake   bool     `help:"Refuse unless the run is simulated. A simulated run resumes without it too."`
	Config nonEmpty `placeholder:"FILE" help:"For a run that starts programs, and that you did not plan here: the config that it came from."`
	endpointFlags
	Deviations deviationFlags `embed:"" group:"Deviations (a run keeps those that it started with, and warns of any other)"`
}

func (c *resumeCmd) Run(a *app) error {
	asked, err := harness.DeviationsFromEnv(c.Deviations.over(a.getenv))
	if err != nil {
		return err
	}
	var opts harness.Options
	if folder, err := evidence.Open(c.Dir); err == nil { // Resume says what is wrong otherwise
		if opts, err = c.options(a, folder); err != nil {
			return err
		}
		if ignored, kept := differing(asked, folder.Setup.Protocol()); ignored.String() != "" {
			fmt.Fprintf(a.stderr, "labspec: warning: ignoring %s. A run keeps the settings that it started with: %s. To change them, start a new run.\n", ignored, kept)
		}
	}
	summary, err := resumeWithCode(a.ctx, c.Dir, c.Config, a.attend(opts))
	if err == nil && summary.Stop == evidence.StopCompleted && summary.Attempts == 0 {
		fmt.Fprintln(a.stderr, "labspec: the run is finished, so nothing was sent.")
	}
	return a.conclude(c.Dir, summary, err)
}

func (c *resumeCmd) options(a *app, folder *evidence.Folder) (harness.Options, error) {
	if c.Fake && folder.Manifest.Kind == evidence.KindLive {
		return harness.Options{}, fmt.Errorf("%s is a live run, which a simulated model cannot continue; leave out --fake to send the rest for real", c.Dir)
	}
	for _, target := range folder.Setup.Targets {
		switch {
		case target.API == evidence.APIReplay:
			return harness.Options{}, fmt.Errorf("%s is a replay, which costs nothing to repeat; run it again into a new folder", c.Dir)
		case target.API == evidence.APISimulated && target.Model == weakModelName:
			return simulation("middle"), nil
		case target.API == evidence.APISimulated:
			return simulation("none"), nil
		}
	}
	return harness.Options{Transports: transport.ForResume(c.over(a.getenv), folder.Setup.Targets)}, nil
}

// differing returns the deviations that a stored protocol does not have, and what it has instead.
func differing(asked harness.Deviations, stored harness.Protocol) (ignored, kept harness.Deviations) {
	if asked.Pause != nil && stored.Pause != nil && *asked.Pause != *stored.Pause {
		ignored.Pause, kept.Pause = asked.Pause, stored.Pause
	}
	if asked.Concurrency != 0 && asked.Concurrency != stored.Concurrency {
		ignored.Concurrency, kept.Concurrency = asked.Concurrency, stored.Concurrency
	}
	if asked.Temperature != nil && stored.Temperature != nil && *asked.Temperature != *stored.Temperature {
		ignored.Temperature, kept.Temperature = asked.Temperature, stored.Temperature
	}
	if asked.MaxTokens != 0 && asked.MaxTokens != stored.MaxTokens {
		ignored.MaxTokens, kept.MaxTokens = asked.MaxTokens, stored.MaxTokens
	}
	if asked.Timeout != 0 && asked.Timeout != stored.Timeout {
		ignored.Timeout, kept.Timeout = asked.Timeout, stored.Timeout
	}
	return ignored, kept
}

// resumeCommand spells out the address or command, which resume never takes from the folder, and
// any other setting that a variable of this shell would contradict.
func (a *app) resumeCommand(dir string) string {
	words := []string{program(), "resume", pathWord(dir)}
	folder, err := evidence.Open(dir)
	if err != nil {
		return strings.Join(words, " ")
	}
	for _, role := range []struct{ name, flag, variable string }{
		{evidence.RoleSubject, "--", "LABSPEC_"}, {evidence.RoleJudge, "--judge-", "LABSPEC_JUDGE_"},
	} {
		target := folder.Setup.Targets[role.name]
		switch {
		case target.BaseURL != "":
			words = append(words, role.flag+"api", text.ShellWord(string(target.API)), role.flag+"base-url", text.ShellWord(target.BaseURL))
		case len(target.Command) > 0:
			list, _ := json.Marshal(target.Command) // it was read from JSON
			words = append(words, role.flag+"api", "command", role.flag+"command", text.ShellWord(string(list)))
		default:
			continue
		}
		for _, detail := range []struct{ flag, variable, stored string }{
			{"model", "MODEL", target.Model}, {"token-field", "TOKEN_FIELD", target.TokenField}, {"key-header", "KEY_HEADER", target.KeyHeader},
		} {
			if set := a.getenv(role.variable + detail.variable); set != "" && detail.stored != "" && set != detail.stored {
				words = append(words, role.flag+detail.flag, text.ShellWord(detail.stored))
			}
		}
	}
	return strings.Join(words, " ")
}
