// Package explorer is the part of an HTML report that lists the cases of one run or two, and shows each side by
// side. It writes the runs as data, and the scripts in web/ draw them.
package explorer

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/audit"
	"github.com/labspec/labspec/evidence/internal/judged"
	"github.com/labspec/labspec/evidence/internal/marks"
)

var (
	// Style is what the explorer adds to a page's stylesheet.
	//
	//go:embed web/explorer.css
	Style string

	//go:embed web/*.js
	scripts embed.FS
)

// ScriptHash names the script in a page's content security policy.
func ScriptHash() string {
	sum := sha256.Sum256([]byte(wholeScript()))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// wholeScript joins the files, which only declare things until the page has loaded.
func wholeScript() string {
	script := `"use strict";`
	names, _ := fs.Glob(scripts, "web/*.js") // they are embedded
	for _, name := range names {
		source, _ := scripts.ReadFile(name)
		script += "\n" + string(source)
	}
	// A browser hashes the script after it has made line ends uniform.
	return strings.ReplaceAll(script, "\r\n", "\n")
}

// A View says what to show.
type View struct {
	Runs    []*Run             `json:"runs"`
	Columns []Column           `json:"columns"`
	Scores  []evidence.Measure `json:"scores"`
	// Pair holds the columns that are compared at first: the baseline, and the other.
	Pair [2]int `json:"pair"`
	// Blocks pairs the blocks of two runs, by their indexes in the runs.
	Blocks [][2]int `json:"blocks,omitempty"`

	// Write fills in Previews.
	Previews previews `json:"previews"`

	// A link may lead past the top of the page, so the section says again where its replies come from.
	Simulated bool   `json:"-"`
	Key       string `json:"-"`
}

// A Run is an audited run.
type Run struct {
	// Folder gives the marks of today's rules.
	Folder *audit.Run `json:"-"`
	// Scores has this run's names for those of the view.
	Scores []string `json:"-"`
	// Only has the ids of the cases to show. If it is nil, all are.
	Only map[string]bool `json:"-"`

	// Write fills in the rest. Unstarted counts the blocks that are left out, because nothing of them was sent.
	Unstarted int               `json:"unstarted"`
	Judging   *evidence.Judging `json:"judging"`
}

// A Column is a condition of a run. In a comparison, each of the old run's is followed by its partner.
type Column struct {
	Name string `json:"name"`
	Run  int    `json:"run"`
	// Job is the condition's place in the design, and so in a row's cells and a block's jobs.
	Job int `json:"job"`
}

// Write writes two script elements. The first is the data: a line of JSON for each chunk, and then the view.
func (v *View) Write(w io.Writer) error {
	fmt.Fprint(w, `<script type="application/jsonl" id="data">`)
	for i, run := range v.Runs {
		run.Judging = run.Folder.Setup.Design.Analysis.Judging
		if err := run.writeChunks(w, i, &v.Previews); err != nil {
			return err
		}
	}
	if err := writeLine(w, v); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "</script>\n<script>%s</script>\n", wholeScript())
	return err
}

// writeChunks reads the run once more, and holds one chunk of it in memory.
func (r *Run) writeChunks(w io.Writer, index int, files *previews) error {
	excluded, err := judged.ReadExclusions(r.Folder)
	if err != nil {
		return err
	}
	// The first chunk of a whole run is not packed, so a small one has its text in plain sight.
	current := newChunk(index, r.Only != nil)
	for run, err := range r.Folder.BlockRuns() {
		if err != nil {
			return err
		}
		if r.Only != nil && !r.Only[run.Block.Case.ID] {
			continue
		}
		if !marks.Started(run) {
			r.Unstarted++
			continue
		}
		if current.size > chunkBytes {
			if err := current.write(w); err != nil {
				return err
			}
			current = newChunk(index, true)
		}
		if err := current.add(blockReader{run, r.Folder.Setup, r.Scores, excluded, current, files}.read()); err != nil {
			return err
		}
	}
	return current.write(w)
}
