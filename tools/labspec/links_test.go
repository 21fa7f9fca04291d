package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingLine = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
	namedPage   = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
)

const repository = "../.."

// TestLinks follows every relative link of the manual and the format, to its file and its heading.
func TestLinks(t *testing.T) {
	t.Parallel()
	followed := 0
	for _, page := range writtenFiles(t, "README.md", "docs") {
		if filepath.Ext(page) != ".md" {
			continue
		}
		for _, link := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, page), ""), -1) {
			if !strings.Contains(link[1], "://") {
				checkLink(t, page, filepath.Dir(page), link[1])
				followed++
			}
		}
	}
	if followed == 0 {
		t.Error("found no link to follow")
	}
}

// TestLinksOfSources follows every path of a page that a comment, a message, a template or a script names.
func TestLinksOfSources(t *testing.T) {
	t.Parallel()
	followed := 0
	for _, source := range writtenFiles(t, "Makefile", ".ci", "evidence", "experiments", "fakes", "harness", "tools") {
		if strings.HasSuffix(source, "_test.go") {
			continue
		}
		for _, link := range namedPage.FindAllString(readPage(t, source), -1) {
			checkLink(t, source, repository, link)
			followed++
		}
	}
	if followed == 0 {
		t.Error("found no path to follow")
	}
}

// writtenFiles lists the files under those paths of the repository, but for stored runs and the data of tests.
func writtenFiles(t *testing.T, paths ...string) []string {
	t.Helper()
	var files []string
	for _, path := range paths {
		must(t, filepath.WalkDir(filepath.Join(repository, path), func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Type().IsRegular():
				files = append(files, file)
			case entry.IsDir() && (entry.Name() == "testdata" || strings.HasSuffix(filepath.ToSlash(file), "evidence/runs")):
				return fs.SkipDir
			}
			return nil
		}))
	}
	return files
}

// checkLink follows a link of the file from, which starts at the folder dir.
func checkLink(t *testing.T, from, dir, link string) {
	t.Helper()
	target := from
	file, anchor, _ := strings.Cut(link, "#")
	if file != "" {
		target = filepath.Join(dir, file)
	}
	if _, err := os.Stat(target); err != nil {
		t.Errorf("%s links to %s, which does not exist", from, link)
	} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
		t.Errorf("%s links to %s, but the anchors there are %v", from, link, anchors(t, target))
	}
}

// prose returns a page without its blocks of code.
func prose(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(readPage(t, page), "")
}

// anchors spells a page's headings as GitHub does.
func anchors(t *testing.T, page string) []string {
	t.Helper()
	var names []string
	for _, heading := range headingLine.FindAllStringSubmatch(prose(t, page), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}
