// Package console holds what labspec and labspec-cluster share as commands: parsing, flags, signals, exit statuses,
// and keeping keys off the terminal.
package console

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
)

// The exit statuses.
const (
	ExitCheckFailed  = 1
	ExitBadInput     = 2
	ExitStoppedEarly = 3
)

// WithStatus gives an error the status to exit with.
func WithStatus(status int, err error) error { return statusError{err, status} }

type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

// ExitStatus is the one that an error was given, or else tells a failed check from bad input.
func ExitStatus(err error) int {
	given, wasGiven := errors.AsType[statusError](err)
	switch {
	case wasGiven:
		return given.status
	case errors.As(err, new(*audit.Error)), errors.As(err, new(*harness.CheckError)):
		return ExitCheckFailed
	}
	return ExitBadInput
}

// Parse reads a command line. If it has printed help or an error, it returns no command, and the status to exit with.
func Parse(grammar any, args []string, options ...kong.Option) (command *kong.Context, status int) {
	helped := false
	parser := kong.Must(grammar, append(options,
		kong.Vars{"apis": transport.APINames},
		groups,
		kong.Exit(func(int) { helped = true }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}))...)
	name := parser.Model.Name
	if err := refuseKeys(args); err != nil {
		PrintError(parser.Stderr, name, err)
		return nil, ExitBadInput
	}
	switch {
	case len(args) == 0:
		args, parser.Stdout, status = []string{"--help"}, parser.Stderr, ExitBadInput
	case args[0] == "help":
		args = slices.Concat(args[1:], []string{"--help"})
	}
	command, err := parser.Parse(args)
	if helped {
		return nil, status
	}
	if err != nil {
		PrintError(parser.Stderr, name, usageError(err, args))
		fmt.Fprintf(parser.Stderr, "See %s --help, or %[1]s COMMAND --help.\n", name)
		return nil, ExitBadInput
	}
	return command, 0
}

// PrintError writes an error under the program's name, made safe for a terminal.
func PrintError(stderr io.Writer, name string, err error) {
	fmt.Fprintf(stderr, "%s: %s\n", name, text.Lines(err.Error()))
}
