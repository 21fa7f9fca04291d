package scaffold

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A transaction writes files, and can put everything back as it was.
type transaction struct {
	created, updated []string
	undo             []func() error
}

func (t *transaction) mkdir(dir string) error {
	if exists(dir) || filepath.Dir(dir) == dir {
		return nil
	}
	if err := t.mkdir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	t.undo = append(t.undo, func() error { return os.Remove(dir) })
	return nil
}

// create fails if the file exists.
func (t *transaction) create(path string, data []byte) error {
	if err := t.mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	t.adopt(path)
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// adopt records a file that something else has just created.
func (t *transaction) adopt(path string) {
	t.created = append(t.created, path)
	t.undo = append(t.undo, func() error { return os.Remove(path) })
}

// update writes a file that may exist.
func (t *transaction) update(path string, data []byte) error {
	old, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return t.create(path, data)
	}
	if err != nil || bytes.Equal(old, data) {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	t.updated = append(t.updated, path)
	t.undo = append(t.undo, func() error { return os.WriteFile(path, old, 0o666) })
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (t *transaction) rollBack() (err error) {
	for _, undo := range slices.Backward(t.undo) {
		err = errors.Join(err, undo())
	}
	return err
}
