package results

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Source is a results file, or the head file of the folder format.
type Source struct {
	Path string
	// Found says that it was met in a folder, where other JSON may lie, and not named.
	Found bool
	// Run says that it is the folder of a labspec run, which is not for [Read].
	Run bool
	// Data, if set, is the content, and Path is only a name.
	Data []byte
}

// Stem is a short name for the source: the file's, or its folder's if the file is results.json.
func (s Source) Stem() string {
	path, err := filepath.Abs(s.Path)
	if err != nil {
		path = s.Path
	}
	if hasUsualName(path) {
		return filepath.Base(filepath.Dir(path))
	}
	name := strings.TrimSuffix(filepath.Base(path), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// Find expands the folders among paths that are not runs. A file that is reached twice is listed once.
func Find(paths []string, isRun func(path string) bool) ([]Source, error) {
	var sources []Source
	var seen []fs.FileInfo
	for _, path := range paths {
		run := isRun(path)
		files, found, err := expand(path, run)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			info, err := os.Stat(file)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				seen, sources = append(seen, info), append(sources, Source{Path: file, Found: found, Run: run})
			}
		}
	}
	return sources, nil
}

func expand(path string, run bool) (files []string, found bool, err error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, false, fmt.Errorf("%s: %w. Name a results file, or a folder of them", path, fs.ErrNotExist)
	case err != nil:
		return nil, false, err
	case !info.IsDir() || run:
		return []string{path}, false, nil
	}
	files, folders, err := list(path)
	if err != nil {
		return nil, false, err
	}
	for _, folder := range folders {
		inside, _, err := list(folder)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return nil, false, err
		}
		if i := slices.IndexFunc(inside, hasUsualName); i >= 0 {
			files = append(files, inside[i])
		} else if isDir(filepath.Join(folder, simulationsFolder)) {
			files = append(files, inside...) // One of them is a head file by another name.
		}
	}
	if len(files) == 0 {
		return nil, false, fmt.Errorf("%s holds no results: want .json or .json.gz files, or folders with a results.json or a simulations folder. For labspec runs, name the folder of each", path)
	}
	slices.Sort(files)
	return files, true, nil
}

// list returns a folder's JSON files and its folders, leaving out hidden ones.
func list(dir string) (files, folders []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(name, "."):
		case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && isDir(path):
			folders = append(folders, path)
		case jsonSuffix.MatchString(name):
			files = append(files, path)
		}
	}
	return files, folders, err
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func hasUsualName(path string) bool {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".gz") == "results.json"
}
