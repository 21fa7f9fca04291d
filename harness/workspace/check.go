package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/process"
)

// maxOutputBytes ends a command that prints in a loop.
const maxOutputBytes = 32 << 20

// Command is a score of 1 if a command exits with status 0 within the protocol's timeout, and 0 if not.
// If its check never ran, the run stops. It runs in the job's workspace, or else in an empty folder, with the
// answer on its standard input. Its arguments are read as [Setup].Program's are. The score's note
// has the end of its output.
func Command(args ...string) harness.Scoring { return scoringOf(args) }

// A Check is a [Command] with more to it.
type Check struct {
	Run []string
	// Files are installed as a [Setup]'s are, but just before the command runs. So the program neither saw nor
	// changed them.
	Files map[string]string
	// Min and Max, if they differ, are the range of the score, which is then the number on the command's last line.
	Min, Max float64
	// TrustTests runs the workspace's tests as the program left them. By default its changes to them are undone, and so
	// are those to what their runner loads unasked, such as a conftest.py or the test script of a package.json.
	TrustTests bool
}

// command is a Check as it is stored. One with nothing but Run is stored as that list.
type command struct {
	Run   []string          `json:"run"`
	Files map[string]source `json:"files,omitempty"`
	Min   float64           `json:"min,omitzero"`
	Max   float64           `json:"max,omitzero"`

	TrustTests bool `json:"trust_tests,omitzero"`
}

// Command plans a check. The plan holds the hashes of its files.
func (h *Home) Command(c Check) (harness.Scoring, error) {
	if len(c.Files) == 0 && c.Min == c.Max && !c.TrustTests {
		return Command(c.Run...), nil
	}
	files, err := h.files(c.Files, &tree{})
	return scoringOf(command{c.Run, files, c.Min, c.Max, c.TrustTests}), err
}

func scoringOf[T []string | command](planned T) harness.Scoring {
	encoded, _ := json.Marshal(planned) // a range that does not encode is refused with the design
	return harness.Scoring{Kind: evidence.ScoreMetric, Name: Name, Expected: string(encoded)}
}

// CommandOf returns what a score would run, and is nil if it is no [Command].
func CommandOf(s harness.Scoring) []string {
	if s.Kind != evidence.ScoreMetric || s.Name != Name {
		return nil
	}
	return readCommand(s.Expected).Run
}

func readCommand(encoded string) (c command) {
	if json.Unmarshal([]byte(encoded), &c.Run) != nil && json.Unmarshal([]byte(encoded), &c) != nil {
		return command{}
	}
	return c
}

// A check is a command, with the rules that it runs under.
type check struct {
	command
	evidence.Confinement
}

func (h *Home) runCommand(ctx context.Context, answer harness.Answer) (float64, error) {
	c := check{readCommand(answer.Expected), answer.Confinement}
	if len(c.Run) == 0 {
		return 0, neverRan("there is no command; give it as a list, as in run: [go, test, ./...]")
	}
	w, has := answer.Environment.(*workspace)
	if !has {
		var err error
		w, err = h.create(plan{})
		if err != nil {
			return 0, neverRan(err.Error())
		}
		defer func() { _ = w.Close() }()
	}
	var value float64
	var unscored error
	edited, err := w.editedTests(ctx, c.command)
	if err == nil {
		err = w.withFiles(c.Files, edited, func() { value, unscored = w.score(ctx, c, answer, undoneNote(edited)) })
	}
	if err != nil {
		return 0, neverRan(err.Error())
	}
	return value, unscored
}

func (w *workspace) score(ctx context.Context, c check, answer harness.Answer, undone string) (float64, error) {
	result := w.check(ctx, c, answer.Text)
	answer.Note(result.note(undone))
	givesNumber := c.Min != c.Max
	number, printedOne := result.number()
	switch {
	case givesNumber && printedOne:
		return number, nil
	case result.code != 0:
		return c.Min, w.confirmRan(ctx, c, result, answer)
	case givesNumber:
		return 0, w.withoutNumber(ctx, c)
	}
	return 1, nil
}

// The codes of a command that has no exit status. One that a signal ended has -1 too.
const (
	killed     = -1
	notStarted = -2
)

// A checkResult is how a command ended. Its texts have no temporary path in them.
type checkResult struct {
	code           int
	status         string
	stdout, stderr string
	readInput      bool
	// advice is set if it complained of something that the sandbox keeps from it, and confined if that is certain.
	advice   string
	confined bool
}

// note ends with the status, because a long note keeps its end.
func (r checkResult) note(more string) string {
	ending := slices.DeleteFunc([]string{r.status, r.advice, more}, func(text string) bool { return text == "" })
	printed := strings.TrimSpace(strings.TrimSpace(r.stdout) + "\n" + r.stderr)
	return strings.TrimSpace(printed + "\n[" + strings.Join(ending, "; ") + "]")
}

const numberPattern = `[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`

var (
	bareNumber     = regexp.MustCompile(`^(` + numberPattern + `)$`)
	labelledNumber = regexp.MustCompile(`^(?:\pL[\pL\d _@-]*[:= ]\s*)?(` + numberPattern + `)$`)
)

// number reads the last line of standard output. A command that failed must give it bare, since "failures: 1" is none.
func (r checkResult) number() (_ float64, found bool) {
	printed := strings.TrimSpace(r.stdout)
	form := bareNumber
	if r.code == 0 {
		form = labelledNumber
	}
	match := form.FindStringSubmatch(strings.TrimSpace(printed[strings.LastIndexAny(printed, "\r\n")+1:]))
	if match == nil || r.code < 0 {
		return 0, false
	}
	number, err := strconv.ParseFloat(match[1], 64)
	return number, err == nil
}

func (w *workspace) check(ctx context.Context, c check, input string) checkResult {
	var output process.Output
	var unread int64
	program, err := w.find(c)
	if err == nil {
		output, unread, err = runWithInput(ctx, program, input)
	}
	result := checkResult{
		code:      killed,
		stdout:    w.withoutDir(output.Stdout),
		stderr:    w.withoutDir(output.Stderr),
		readInput: unread < int64(len(input)),
	}
	if err != nil {
		result.advice, result.confined = program.Blame(output.Stdout + "\n" + output.Stderr)
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		result.code, result.status = 0, "exit status 0"
	case ctx.Err() != nil:
		result.status = process.AtTimeLimit
	case exited:
		result.code, result.status = exit.ExitCode(), err.Error()
	case errors.Is(err, process.ErrTooMuchOutput):
		result.status = fmt.Sprintf("stopped for printing over %d MiB", maxOutputBytes>>20)
	default:
		result.code, result.status = notStarted, w.withoutDir(err.Error())
	}
	return result
}

func (w *workspace) find(c check) (process.Program, error) {
	env, err := process.Inherited(c.PassEnv)
	if err != nil {
		return process.Program{}, err
	}
	program, err := process.Find(w.locate(c.Run, c.Files), w.dir, env)
	if err == nil {
		err = w.confine(&program, c.Sandbox)
	}
	program.Env = append(program.Env, process.Passed(c.PassEnv)...)
	return program, err
}

// runWithInput also counts the bytes of input that the command left unread.
func runWithInput(ctx context.Context, program process.Program, input string) (process.Output, int64, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return process.Output{}, 0, err
	}
	defer func() { _ = reader.Close() }()
	go func() {
		_, _ = io.WriteString(writer, input) // all of it is read, by the command or below
		_ = writer.Close()
	}()
	program.Stdin = reader
	output, err := program.Run(ctx, "", maxOutputBytes)
	if errors.Is(err, os.ErrNotExist) { // the file was found, so what is missing is what it runs on
		err = fmt.Errorf("%w; correct the interpreter on its #! line, which must not end as Windows lines do", err)
	}
	unread, _ := io.Copy(io.Discard, reader)
	return output, unread, err
}
