// Package process runs a program, and leaves nothing of it running. It chooses the variables that the program
// inherits, puts it in a [Sandbox], and says when either is why it failed.
package process

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// ErrTooMuchOutput means that the program was ended for writing more than its limit.
var ErrTooMuchOutput = errors.New("too much output")

const (
	stderrKept = 64 << 10
	// linger is how long to wait for pipes held open by a descendant that left the process group.
	linger = time.Second
)

// A Program is what to run. Path and Dir are absolute.
type Program struct {
	Path, Dir string
	Args, Env []string
	// Stdin, if set, takes the place of the input that Run or Start would give it.
	Stdin *os.File
	// Home is set by MakeHome.
	Home string
	// Sandbox, if set, holds the program, which needs a Home. Dir is then its workspace.
	Sandbox *Sandbox

	// extraFiles are its descriptors from 3 on.
	extraFiles []*os.File
}

// Output is what a program wrote.
type Output struct {
	Stdout string
	// Stderr is the end of standard error, from the start of a word.
	Stderr string
}

// Run gives the program its input, and waits for it. The error is ctx's, ErrTooMuchOutput,
// an *exec.ExitError, or says why the program did not start.
func (p Program) Run(ctx context.Context, input string, maxOutput int) (Output, error) {
	if err := ctx.Err(); err != nil {
		return Output{}, err
	}
	running, err := p.Start()
	if err != nil {
		return Output{}, err
	}
	stopWatching := context.AfterFunc(ctx, running.Kill)
	go func() {
		_, _ = io.WriteString(running.Stdin, input) // a program need not read its input, and its exit ends this
		closeAll(running.Stdin)
	}()
	stdout, _ := io.ReadAll(io.LimitReader(running.Stdout, int64(maxOutput)+1)) // fails only when we close it
	if len(stdout) > maxOutput {
		running.Kill()
	}
	stderr, err := running.Wait()
	interrupted := !stopWatching()
	switch {
	case len(stdout) > maxOutput:
		err = ErrTooMuchOutput
	case interrupted && err != nil:
		err = ctx.Err()
	}
	return Output{string(stdout), string(stderr)}, err
}

// tail reads to the end in bounded memory.
func tail(r io.Reader) []byte {
	var kept []byte
	cut := false
	chunk := make([]byte, 4<<10)
	for {
		n, err := r.Read(chunk)
		kept = append(kept, chunk[:n]...)
		if len(kept) > 2*stderrKept {
			kept, cut = append(kept[:0], kept[len(kept)-stderrKept:]...), true
		}
		if err != nil {
			break
		}
	}
	// The cut may have split a key, whose rest could no longer be recognised.
	if space := bytes.IndexAny(kept, " \t\r\n"); cut && space >= 0 {
		return kept[space:]
	}
	return kept
}

func closeAll(files ...io.Closer) {
	for _, file := range files {
		_ = file.Close() // closing twice is expected
	}
}
