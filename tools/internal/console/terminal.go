package console

import (
	"io"
	"os"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/term"
)

// A Terminal keeps one line of status below all that is written to it. It uses no escape codes.
type Terminal struct {
	out   io.Writer
	width func() int

	mu sync.Mutex
	// shown is the length of the status on the screen.
	shown int
}

// TerminalOn returns nil unless out is one.
func TerminalOn(out io.Writer) *Terminal {
	file, isFile := out.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &Terminal{out: out, width: func() int {
		width, _, err := term.GetSize(int(file.Fd()))
		if err != nil || width == 0 {
			return 80
		}
		return width
	}}
}

// HasColour reports whether out may be sent colours. Older consoles of Windows would print the codes.
func HasColour(out io.Writer) bool {
	return TerminalOn(out) != nil && os.Getenv("NO_COLOR") == "" && runtime.GOOS != "windows"
}

// echoRoom is for the ^C that the terminal itself adds to the line, and keeps the cursor from wrapping.
const echoRoom = 3

// Write takes the status away, until it is next shown.
func (t *Terminal) Write(message []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.shown > 0 {
		_, _ = io.WriteString(t.out, "\r"+strings.Repeat(" ", min(t.shown+echoRoom, t.width())-1)+"\r")
		t.shown = 0
	}
	return t.out.Write(message)
}

// showStatus replaces the status with what draw makes of the room. That must be ASCII, and empty changes nothing.
func (t *Terminal) showStatus(draw func(room int) string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	room := max(t.width()-echoRoom, 0)
	line := draw(room)
	if line == "" {
		return
	}
	line += strings.Repeat(" ", max(t.shown-len(line), 0))
	t.shown = min(len(line), room)
	_, _ = io.WriteString(t.out, "\r"+line[:t.shown])
}
