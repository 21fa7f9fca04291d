package workspace

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"github.com/labspec/labspec/harness/internal/process"
)

// In an empty home, every go test would compile the standard library again, and many at once would pass the timeout.
// The user's own cache holds the user's code. So one is built from an empty test, and each private home gets a copy.
var goCache struct {
	build sync.Once
	files fs.FS
}

const (
	goCacheFolder = ".cache/go-build"
	emptyGoTest   = `echo 'module empty' >go.mod
		echo 'package empty; import "testing"; func Test(*testing.T) {}' >empty_test.go; go test`
)

// seedGoCache fills the cache of a confined program whose fixture is in Go. Without it the program is only slower.
func (w *workspace) seedGoCache(p process.Program) {
	for name := range w.fixture.entries {
		if path.Base(name) != "go.mod" {
			continue
		}
		goCache.build.Do(func() { goCache.files, _ = w.home.buildGoCache(p) })
		if goCache.files != nil {
			_ = os.CopyFS(filepath.Join(p.Home, goCacheFolder), goCache.files)
		}
		return
	}
}

// buildGoCache keeps the cache in memory, so that nothing is left to remove.
func (h *Home) buildGoCache(like process.Program) (fs.FS, error) {
	w, err := h.create(plan{})
	if err != nil {
		return nil, err
	}
	defer func() { _ = w.Close() }()
	p := process.Program{Path: "/bin/sh", Args: []string{"-c", emptyGoTest}, Dir: w.dir, Env: like.Env}
	p.Sandbox = &process.Sandbox{Experiment: like.Sandbox.Experiment}
	if err := p.MakeHome(w.root.Name()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	if _, err := p.Run(ctx, "", maxOutputBytes); err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	if err := errors.Join(archive.AddFS(os.DirFS(filepath.Join(p.Home, goCacheFolder))), archive.Close()); err != nil {
		return nil, err
	}
	files, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	if err != nil {
		return nil, err
	}
	return files, nil
}
