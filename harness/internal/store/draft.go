// Package store writes evidence folders. Package evidence reads them.
package store

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

const draftPrefix = ".labspec-draft-"

// A Draft is a folder being written under a temporary name, so that no crash leaves half a plan
// where a whole one is expected.
type Draft struct {
	dir, temp   string
	plan, cases *lineFile
	root        *os.Root
}

type existsError string

func (e existsError) Error() string {
	return string(e) + " already exists, and evidence is never overwritten; name a new folder"
}

func (existsError) Is(target error) bool { return target == fs.ErrExist }

// CannotWrite explains an error in making the folder dir. It returns nil for nil.
func CannotWrite(dir string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s, so nothing was sent: %w", dir, err)
}

// NewDraft starts the folder dir. The error wraps fs.ErrExist if dir is not new.
func NewDraft(dir string) (*Draft, error) {
	if dir == "" {
		return nil, errors.New("the output folder has no name; name a new folder")
	}
	d := &Draft{dir: filepath.Clean(dir)}
	if _, err := os.Lstat(d.dir); err == nil {
		return nil, existsError(dir)
	}
	if err := d.open(); err != nil {
		d.Discard()
		// Not wrapped: a parent that is a file must not read as a claimed folder.
		return nil, fmt.Errorf("cannot create %s: %s; name a place that you can write to", dir, err.Error())
	}
	return d, nil
}

func (d *Draft) open() (err error) {
	parent := filepath.Dir(d.dir)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	if d.temp, err = os.MkdirTemp(parent, draftPrefix); err != nil {
		return err
	}
	if d.plan, err = newLineFile(d.temp, "plan.jsonl"); err != nil {
		return err
	}
	if d.cases, err = newLineFile(d.temp, "cases.jsonl"); err != nil {
		return err
	}
	if d.root, err = os.OpenRoot(d.temp); err != nil {
		return err
	}
	return os.Chmod(d.temp, 0o755)
}

// AddBlock appends an encoded block, with its newline.
func (d *Draft) AddBlock(line []byte) error {
	_, err := d.plan.out.Write(line)
	return err
}

// AddCase appends a case.
func (d *Draft) AddCase(c evidence.StoredCase) error {
	line, err := json.Marshal(c, json.Deterministic(true))
	if err == nil {
		_, err = d.cases.out.Write(append(line, '\n'))
	}
	return err
}

// Commit completes the folder and gives it its name. The rename is the claim: of two processes,
// one gets an error that wraps fs.ErrExist.
func (d *Draft) Commit(setup evidence.Setup, manifest evidence.Manifest, planSHA256 string) error {
	protocol, err := json.Marshal(setup, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	err = CreateFile(filepath.Join(d.temp, "protocol.json"), append(protocol, '\n'))
	if err := errors.Join(err, d.plan.finish(), d.cases.finish()); err != nil {
		return err
	}
	for _, name := range []string{"protocol.json", "cases.jsonl"} {
		file, err := describe(d.temp, name)
		if err != nil {
			return err
		}
		manifest.Files = append(manifest.Files, file)
	}
	info, err := os.Stat(d.plan.file.Name())
	if err != nil {
		return err
	}
	manifest.Files = append(manifest.Files, evidence.File{Name: "plan.jsonl", SHA256: planSHA256, Bytes: info.Size()})
	if err := manifest.Write(d.temp, CreateFile); err != nil {
		return err
	}
	if manifest.Kind != evidence.KindPrepared && setup.Shards == 0 {
		// A run always has a journal, so that a missing one is damage and never a crash.
		if err := CreateFile(filepath.Join(d.temp, openName(1)), nil); err != nil {
			return err
		}
	}
	if err := syncDir(d.root.Open(evidence.AttachmentsDir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := cmp.Or(syncDir(os.Open(d.temp)), d.root.Close()); err != nil {
		return err
	}
	if err := os.Rename(d.temp, d.dir); err != nil {
		if _, statErr := os.Lstat(d.dir); statErr == nil {
			return existsError(d.dir)
		}
		return err
	}
	d.temp = ""
	return syncDir(os.Open(filepath.Dir(d.dir)))
}

// Discard removes a draft that was not committed.
func (d *Draft) Discard() {
	if d.temp == "" {
		return
	}
	for _, f := range []*lineFile{d.plan, d.cases} {
		if f != nil {
			_ = f.file.Close()
		}
	}
	if d.root != nil {
		_ = d.root.Close()
	}
	_ = os.RemoveAll(d.temp)
}

type lineFile struct {
	file *os.File
	out  *bufio.Writer
}

func newLineFile(dir, name string) (*lineFile, error) {
	file, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	return &lineFile{file, bufio.NewWriterSize(file, 256<<10)}, nil
}

func (f *lineFile) finish() error {
	return errors.Join(f.out.Flush(), syncFile(f.file), f.file.Close())
}

func describe(dir, name string) (evidence.File, error) {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return evidence.File{}, err
	}
	defer func() { _ = file.Close() }()
	digest := sha256.New()
	size, err := file.WriteTo(digest)
	return evidence.File{Name: name, SHA256: hex.EncodeToString(digest.Sum(nil)), Bytes: size}, err
}
