package results

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/jsonfile"
)

const simulationsFolder = "simulations"

var jsonSuffix = regexp.MustCompile(`(?i)\.json(\.gz)?$`)

// A Folder holds a file for each simulation, named after its id, and lies beside a head file.
type Folder struct {
	Path string
	// Missing has the ids in the head's index that have no file, and Unlisted the files that were
	// left out because it does not list them.
	Missing, Unlisted []string
	// Guessed says that nothing but its place ties the head to the folder: not an index, not the
	// name results.json, and not the user's choice.
	Guessed bool
}

type indexEntry = jsonfile.Loose[struct {
	ID jsonfile.ID `json:"id"`
}]

// isHead is asked of a file without dialogues. It keeps an empty run from taking its neighbour's.
func (f *file) isHead(path string) bool {
	return (hasUsualName(path) || !f.inline || f.index != nil) && isDir(filepath.Join(filepath.Dir(path), simulationsFolder))
}

func (f *file) readFolder(ctx context.Context, head Source) error {
	f.Folder = &Folder{Path: filepath.Join(filepath.Dir(head.Path), simulationsFolder)}
	paths, _, err := list(f.Folder.Path)
	if err != nil {
		return err
	}
	// An index without ids is only a count.
	if f.index != nil && !slices.ContainsFunc(f.index, func(e indexEntry) bool { return e.Value.ID == "" }) {
		paths = f.Folder.keepListed(paths, f.index)
	} else {
		f.Folder.Guessed = head.Found && !hasUsualName(head.Path)
	}
	f.Dialogues, f.Files = make([]Dialogue, len(paths)), append(f.Files, make([]evidence.File, len(paths))...)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for i, path := range paths {
		group.Go(func() (err error) {
			var s simulation
			if f.Files[1+i], err = jsonfile.Read(ctx, path, &s); err != nil {
				return err
			}
			if f.Dialogues[i], err = s.dialogue(f.writes); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// keepListed returns one file for each id in the index, and notes what is left on either side.
func (f *Folder) keepListed(paths []string, index []indexEntry) (listed []string) {
	wanted := map[string]bool{}
	for _, entry := range index {
		wanted[string(entry.Value.ID)] = true
	}
	for _, path := range paths {
		name := filepath.Base(path)
		if id := jsonSuffix.ReplaceAllString(name, ""); wanted[id] {
			listed = append(listed, path)
			delete(wanted, id)
		} else {
			f.Unlisted = append(f.Unlisted, name)
		}
	}
	f.Missing = slices.Sorted(maps.Keys(wanted))
	return listed
}
