package builder

import (
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/configfile"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// This file finds how the cases were split before, so that no edit of a prompt deals them anew.

// frozenSplitFields are those of the latest frozen version that has any. It passes over what cannot be read.
func frozenSplitFields(origin harness.Origin, current int) (fields []string) {
	files, latest := configfile.Files(origin), 0
	names, _ := files.List("frozen")
	for _, name := range names {
		var version int
		var frozen evidence.Outline
		_, _ = fmt.Sscanf(name, "v%d.json", &version)
		text, _ := files.Text("frozen/" + name)
		if version <= latest || version > max(current, 1) || json.Unmarshal([]byte(text), &frozen) != nil {
			continue
		}
		for _, template := range frozen.Templates {
			if by := splitFieldsIn(template.Name, template.Lines); by != nil {
				fields, latest = by, version
			}
		}
	}
	return fields
}

func splitFieldsIn(template string, lines []string) []string {
	for _, line := range lines {
		if list, found := strings.CutPrefix(line, splitKey+": "); found && template == "settings" {
			return strings.Split(list, ", ")
		}
	}
	return nil
}

// An earlierSplit is a set of deciding fields, and the first run that split these cases by them.
type earlierSplit struct {
	dir    string
	fields []string
}

// earlierSplits are those under runs/, the oldest first. It passes over a rehearsal, which showed nobody a reply.
func (p *planner) earlierSplits(origin harness.Origin) (splits []earlierSplit) {
	if origin.FS != nil {
		return nil
	}
	var runs []*evidence.Folder
	entries, _ := os.ReadDir(filepath.Join(origin.Dir, "runs"))
	for _, entry := range entries {
		run, err := evidence.Open(filepath.Join(origin.Dir, "runs", entry.Name()))
		if err == nil && (run.Manifest.Kind == evidence.KindLive || run.Manifest.Kind == evidence.KindRecorded) {
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b *evidence.Folder) int { return a.Manifest.Created.Compare(b.Manifest.Created) })
	for _, run := range runs {
		for _, template := range run.Setup.Design.Templates {
			by := splitFieldsIn(template.Name, strings.Split(template.Text, "\n"))
			isKnown := slices.ContainsFunc(splits, func(s earlierSplit) bool { return sameFields(s.fields, by) })
			if by != nil && !isKnown && p.sharesCase(run, by) {
				splits = append(splits, earlierSplit{run.Dir, by})
			}
		}
	}
	return splits
}

func sameFields(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// sharesCase knows a case by the deciding fields, or if the run read none of those, by all that it read.
func (p *planner) sharesCase(run *evidence.Folder, by []string) bool {
	var names []string
	key := func(hashes map[string]string) (key string) {
		for _, name := range names {
			key += hashes[name] + " "
		}
		return key
	}
	asked := map[string]bool{}
	for stored, err := range run.Cases() {
		if err != nil {
			break
		}
		if len(asked) == 0 {
			names = slices.DeleteFunc(slices.Clone(by), func(name string) bool { return stored.Fields[name] == "" })
		}
		if len(names) == 0 {
			names = slices.Sorted(maps.Keys(stored.Fields))
		}
		asked[key(stored.Fields)] = true
	}
	for c, err := range p.cases.all {
		if err != nil { // planning reports it, and a bad file
			break
		}
		files, _ := p.readFiles(c)
		fields := map[string]string{}
		for _, name := range names {
			fields[name] = valueOf(c, name)
		}
		if asked[key(harness.Block{Fields: files.fingerprints(fields)}.StoredCase().Fields)] {
			return true
		}
	}
	return false
}

// warnOfOtherSplits speaks where the config or a frozen version decides by other fields than a run did.
func (p *planner) warnOfOtherSplits(cases iter.Seq[input.Case], found *findings) {
	for _, earlier := range p.splitsOfRuns {
		if sameFields(earlier.fields, p.splitFields) {
			continue
		}
		for c := range cases {
			found.warn(c, "like every other, it is split by %s, but %s split the cases by %s, so its dev and test "+
				"are mixed here; to keep its split, write holdout: {share: %g, by: [%[3]s]}",
				strings.Join(p.splitFields, ", "), earlier.dir, strings.Join(earlier.fields, ", "),
				p.config.Holdout.Share)
			break
		}
	}
}
