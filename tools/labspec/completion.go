package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/labspec/labspec/harness/transport"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (*completionCmd) Help() string {
	return `Add one line to your shell's start-up file:

    source <(labspec completion bash)     # or zsh
    labspec completion fish | source`
}

// Each shell calls labspec back, with the line up to the cursor in COMP_LINE, and offers files where it prints nothing.
var completionScripts = map[string]string{
	"bash": "complete -o default -C labspec labspec",
	"zsh":  "autoload -U +X compinit bashcompinit && compinit && bashcompinit\ncomplete -o default -C labspec labspec",
	"fish": "complete -c labspec -a '(env COMP_LINE=(commandline -cp) labspec)'\n" +
		"complete -c labspec -n __fish_use_subcommand --no-files",
}

func (c *completionCmd) Run(a *app) error {
	_, err := fmt.Fprintln(a.stdout, completionScripts[c.Shell])
	return err
}

// complete prints the commands, flags or values with which the line's last word could go on.
func complete(w io.Writer, line string) {
	words := strings.Fields(line)
	if strings.HasSuffix(line, " ") {
		words = append(words, "")
	}
	if len(words) < 2 {
		return
	}
	last, before := words[len(words)-1], words[len(words)-2]
	var choices []string
	grammar := kong.Must(&commands{}, kong.Vars{"apis": transport.APINames, "version": ""})
	for _, command := range grammar.Model.Children {
		if len(words) == 2 {
			choices = append(choices, command.Name)
		} else if command.Name == words[1] {
			choices = choicesAfter(command, before, last)
		}
	}
	slices.Sort(choices)
	for _, choice := range choices {
		if choice != "" && strings.HasPrefix(choice, last) {
			fmt.Fprintln(w, choice)
		}
	}
}

func choicesAfter(command *kong.Node, before, last string) (choices []string) {
	for _, flag := range command.Flags {
		switch {
		case "--"+flag.Name == before && !flag.IsBool():
			return flag.EnumSlice()
		case strings.HasPrefix(last, "-") && !flag.Hidden:
			choices = append(choices, "--"+flag.Name)
		}
	}
	if len(command.Positional) > 0 {
		choices = append(choices, command.Positional[0].EnumSlice()...)
	}
	return choices
}
