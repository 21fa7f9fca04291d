package plan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness/internal/store"
)

// Frozen is the result of [Freeze].
type Frozen struct {
	Path string
	// Wrote is false if this version was already frozen with the same design.
	Wrote bool
	Plan  Plan
	// Previous is the highest earlier version, or 0. Diff is what this one changes from it.
	Previous int
	Diff     string
}

// Freeze checks the experiment and writes its design to frozen/vN.json. It never overwrites.
func Freeze(exp Experiment) (Frozen, error) {
	if exp.prepared != nil {
		return Frozen{}, errors.New("a prepared folder cannot be frozen; " +
			"freeze the config or the code that it came from")
	}
	plan, now, err := generateFrozen(context.Background(), exp, nil)
	if err != nil {
		return Frozen{}, err
	}
	plan.Frozen = true
	version := plan.Design.Version
	result := Frozen{Path: exp.Origin.frozenPath(version), Plan: plan}

	names, _ := exp.Origin.files().List("frozen") // no folder means no earlier version
	for _, name := range names {
		var earlier int
		if _, err := fmt.Sscanf(name, "v%d.json", &earlier); err == nil && earlier < version {
			result.Previous = max(result.Previous, earlier)
		}
	}
	previous, err := readFrozen(exp.Origin, result.Previous)
	if err != nil {
		return Frozen{}, err
	}
	if previous != nil {
		result.Diff = previous.diff(now)
	}

	existing, err := readFrozen(exp.Origin, version)
	if err != nil {
		return Frozen{}, err
	}
	if existing != nil {
		if err := existing.match(now, exp.Origin); err != nil {
			return Frozen{}, err
		}
		return result, nil
	}
	if err = os.MkdirAll(filepath.Dir(result.Path), 0o755); err == nil {
		err = store.CreateFile(result.Path, now.encode())
	}
	if err != nil {
		return Frozen{}, fmt.Errorf("cannot freeze %s: %w", plan.Design.Experiment, err)
	}
	result.Wrote = true
	return result, nil
}

// FrozenDiff shows the lines in which two frozen files differ, as "- before" and "+ after". It is
// empty if they hold the same design.
func FrozenDiff(before, after []byte) (string, error) {
	var files [2]*frozenFile
	for i, data := range [][]byte{before, after} {
		var err error
		if files[i], err = parseFrozen(strings.TrimPrefix(string(data), "\uFEFF")); err != nil {
			return "", err
		}
	}
	return files[0].diff(files[1]), nil
}

// A frozenFile is frozen/vN.json.
type frozenFile struct {
	Format int `json:"format"`
	// Edition is that of the defaults. A file that names none has the first.
	Edition    int    `json:"edition"`
	DesignHash string `json:"design_hash"`
	// TestHash is the design hash of the split test, in a design with a holdout.
	TestHash string `json:"test_hash,omitempty"`
	Source   string `json:"source,omitempty"`
	Config   string `json:"config,omitempty"`
	evidence.Outline
}

func generateOutline(ctx context.Context, exp Experiment, out sink) (Plan, *frozenFile, error) {
	file := &frozenFile{Source: exp.Origin.Source, Config: exp.Origin.Config}
	plan, err := generate(ctx, exp, exp.AllInvariants(), func(block evidence.Block, line []byte, newCase bool) error {
		file.AddBlock(block.ID, line)
		if out == nil {
			return nil
		}
		return out(block, line, newCase)
	})
	file.Format, file.Edition, file.DesignHash = evidence.Format, plan.defaults.Edition, plan.DesignHash
	file.SetDesign(plan.Design)
	return plan, file, err
}

// readFrozen returns nil if the version is not frozen.
func readFrozen(origin Origin, version int) (*frozenFile, error) {
	text, err := origin.files().Text(fmt.Sprintf("frozen/v%d.json", version))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	file, err := parseFrozen(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin.frozenPath(version), err)
	}
	return file, nil
}

func parseFrozen(text string) (*frozenFile, error) {
	file := frozenFile{Edition: 1}
	err := json.Unmarshal([]byte(text), &file, json.RejectUnknownMembers(true))
	if file.Format > evidence.Format {
		return nil, fmt.Errorf("it has format %d and this labspec reads up to %d; upgrade labspec",
			file.Format, evidence.Format)
	}
	if file.Edition < 1 || file.Edition > len(editions) {
		return nil, fmt.Errorf("it has edition %d of the defaults, and this labspec knows 1 to %d; upgrade labspec",
			file.Edition, len(editions))
	}
	if err == nil && file.DesignHash == "" {
		err = errors.New("it has no design_hash")
	}
	if err != nil {
		return nil, fmt.Errorf("not a frozen design: %s; restore it from version control", locate(err, text))
	}
	return &file, nil
}

// locate puts a line number in place of a JSON error's byte offset and Go types.
func locate(err error, text string) string {
	line := func(offset int64) int { return 1 + strings.Count(text[:min(int(offset), len(text))], "\n") }
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Sprintf("line %d has an unknown key or a wrong value at %q", line(e.ByteOffset), e.JSONPointer)
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Sprintf("line %d is not valid JSON (%v)", line(e.ByteOffset), e.Err)
	}
	return err.Error()
}

func (f frozenFile) encode() []byte {
	// It cannot fail: f was either parsed from JSON or has already been hashed as JSON.
	data, _ := json.Marshal(f, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(data, '\n')
}

func (f frozenFile) diff(now *frozenFile) string {
	if lines := f.Diff(now.Outline); len(lines) > 0 {
		return strings.Join(lines, "\n") + "\n"
	}
	// The hash only repeats the other lines, unless it was edited alone.
	if f.DesignHash != now.DesignHash {
		return fmt.Sprintf("- \"design_hash\": %q\n+ \"design_hash\": %q\n", f.DesignHash, now.DesignHash)
	}
	if f.TestHash != now.TestHash {
		return fmt.Sprintf("- \"test_hash\": %q\n+ \"test_hash\": %q\n", f.TestHash, now.TestHash)
	}
	return ""
}

func (f frozenFile) match(now *frozenFile, origin Origin) error {
	diff := f.diff(now)
	if diff == "" {
		return nil
	}
	remedy := "LABSPEC_FREEZE=1 go test ."
	if origin.Config != "" && origin.FS == nil {
		config := text.ShellWord(filepath.Join(origin.Dir, origin.Config))
		remedy = fmt.Sprintf("labspec freeze %s\nOr, in a suite: %s", config, remedy)
	}
	if f.Config != origin.Config && f.Config != "" {
		remedy += fmt.Sprintf("\nThat file was frozen from %s. "+
			"A folder has one frozen/, so give each experiment a folder of its own.", f.Config)
	}
	version := now.Design.Version
	indented := strings.ReplaceAll(strings.TrimSuffix(diff, "\n"), "\n", "\n  ")
	problem := fmt.Sprintf("%s v%d no longer matches %s (-frozen +now):\n  %s\n"+
		"If you meant this, raise the version to %d and run: %s",
		now.Design.Experiment, version, origin.frozenPath(version), indented, version+1, remedy)
	return &CheckError{[]string{problem}}
}
