package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

const scratchPrefix = "labspec-scratch-"

// Scratch makes a temporary folder for a run that its caller will delete. Nothing in it waits for the disk.
func Scratch() (string, error) { return os.MkdirTemp("", scratchPrefix) }

// inScratch is also true where the temporary folder is itself a scratch folder, as it is under make test.
func inScratch(path string) bool {
	temp := os.TempDir()
	if strings.HasPrefix(filepath.Base(temp), scratchPrefix) {
		return strings.HasPrefix(path, temp+string(filepath.Separator))
	}
	return strings.HasPrefix(path, filepath.Join(temp, scratchPrefix))
}

func syncFile(file *os.File) error {
	if inScratch(file.Name()) {
		return nil
	}
	return file.Sync()
}

// CreateFile writes and syncs a new file. It overwrites nothing, and leaves nothing half-written.
func CreateFile(path string, data []byte) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return createIn(root, filepath.Base(path), bytes.NewReader(data))
}

func createIn(root *os.Root, name string, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, syncFile(file), file.Close()); err != nil {
		_ = root.Remove(name)
	}
	return err
}

// syncDir makes the new names in an opened folder survive a power cut, and closes it. Windows has no
// such call, and some network file systems refuse it. A spec replaces it, to make it fail.
var syncDir = func(dir *os.File, err error) error {
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	err = syncFile(dir)
	if runtime.GOOS == "windows" || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}
