package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/labspec/labspec/evidence"
)

func openName(segment int) string { return fmt.Sprintf("journal-%04d.open.jsonl", segment) }

// Lock keeps other processes from running dir until unlock is called or this one dies.
func Lock(dir string) (unlock func(), err error) {
	// Locking the folder itself leaves no file behind. Windows can lock only files.
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" {
		lock = flock.New(filepath.Join(dir, ".lock"))
	}
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w; keep evidence on a file system that has locks", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("another process is running %s; wait for it to end", dir)
	}
	return func() { _ = lock.Unlock() }, nil
}

// A Journal appends to one segment. Records reach the disk at Sync, so that several share one.
// After an error every call fails: a chain with a hole must not grow.
type Journal struct {
	// Segment counts from 1.
	Segment int

	dir     string
	file    *os.File
	head    string
	pending bytes.Buffer
	err     error
}

// OpenJournal starts the folder's next segment. The caller holds the folder's lock.
func OpenJournal(folder *evidence.Folder) (*Journal, error) {
	segments, err := folder.Segments()
	if err != nil {
		return nil, err
	}
	flags := os.O_WRONLY | os.O_APPEND | os.O_CREATE | os.O_EXCL
	if last := len(segments) - 1; last >= 0 && segments[last].Seal == "" {
		info, err := os.Lstat(filepath.Join(folder.Dir, segments[last].Name))
		if err == nil && info.Mode().IsRegular() && info.Size() == 0 {
			segments, flags = segments[:last], os.O_WRONLY|os.O_APPEND
		}
	}
	before := "manifest.json"
	if len(segments) > 0 {
		before = segments[len(segments)-1].Name
	}
	anchor, err := describe(folder.Dir, before)
	if err != nil {
		return nil, err
	}
	j := &Journal{Segment: len(segments) + 1, dir: folder.Dir, head: anchor.SHA256}
	if j.file, err = os.OpenFile(filepath.Join(j.dir, openName(j.Segment)), flags, 0o644); err != nil {
		return nil, err
	}
	if err := syncDir(j.dir); err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// Append chains a record to the one before. Sync reports any error.
func (j *Journal) Append(record evidence.Record) {
	if j.err != nil {
		return
	}
	record.Prev = j.head
	start := j.pending.Len()
	if j.err = json.MarshalWrite(&j.pending, &record, json.Deterministic(true)); j.err != nil {
		return
	}
	j.pending.WriteByte('\n')
	sum := sha256.Sum256(j.pending.Bytes()[start:])
	j.head = hex.EncodeToString(sum[:])
}

// Sync puts every appended record on disk.
func (j *Journal) Sync() error {
	if j.err == nil && j.pending.Len() > 0 {
		if _, j.err = j.pending.WriteTo(j.file); j.err == nil {
			j.err = j.file.Sync()
		}
	}
	return j.err
}

// Seal ends the segment: the records, then the seal, then the file's final name. A crash between
// any two steps leaves a folder that audits, while a file that has its final name and no seal, or
// a seal and no file, is always damage.
func (j *Journal) Seal() error {
	if err := errors.Join(j.Sync(), j.file.Close()); err != nil {
		return err
	}
	stem := filepath.Join(j.dir, fmt.Sprintf("journal-%04d", j.Segment))
	temp := stem + ".seal.tmp"
	if err := CreateFile(temp, []byte(j.head+"\n")); err != nil {
		return err
	}
	if err := errors.Join(os.Rename(temp, stem+".seal"), syncDir(j.dir)); err != nil {
		return err
	}
	return errors.Join(os.Rename(j.file.Name(), stem+".jsonl"), syncDir(j.dir))
}

// Close releases the file, sealed or not.
func (j *Journal) Close() { _ = j.file.Close() }
