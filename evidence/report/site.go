package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/analysis"
	"github.com/labspec/labspec/evidence/audit"
)

const (
	indexPage = "index.html"
	// sitePages has a folder for each run, at the run's own path.
	sitePages = "pages"
	// siteMark is in the index of a site, and so shows that it may be replaced.
	siteMark = `<meta name="generator" content="labspec index">`
)

// WriteSite audits every evidence folder under folder, and writes a static site to out: index.html, with
// a list of the runs and each experiment's trend, and a page for each run. It replaces the site that out
// may hold, and nothing else there.
//
// A folder that fails its audit is listed as such, and its page has the problems in place of results. That is
// no error: WriteSite returns each folder's audit.
func WriteSite(ctx context.Context, folder, out string) ([]audit.Result, error) {
	names, err := findRuns(folder)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s holds no runs; name a folder above those that labspec wrote", folder)
	}
	if err := checkSiteFolder(out); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return nil, err
	}
	draft, err := os.MkdirTemp(out, ".labspec-draft-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(draft) }()

	var runs []*listedRun
	var audits []audit.Result
	var opener audit.Opener
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		run, err := writeSitePage(&opener, draft, folder, name)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
		audits = append(audits, run.audit)
	}
	list := newIndex(folderName(folder), runs)
	for _, t := range list.Trends {
		if err := t.writeFalls(ctx, draft); err != nil {
			return nil, err
		}
	}
	index := func(w io.Writer) error { return templates().ExecuteTemplate(w, "site.html", list) }
	if err := createFile(filepath.Join(draft, indexPage), index); err != nil {
		return nil, err
	}
	// The index goes first, since pages without its mark could not be replaced.
	if err := os.Rename(filepath.Join(draft, indexPage), filepath.Join(out, indexPage)); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(filepath.Join(out, sitePages)); err != nil {
		return nil, err
	}
	return audits, os.Rename(filepath.Join(draft, sitePages), filepath.Join(out, sitePages))
}

func folderName(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return filepath.Base(dir)
}

func createFile(name string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(buffered(file, write), file.Close())
}

// homeFrom is the way from a page of the site to its index.
func homeFrom(address string) string {
	return strings.Repeat("../", strings.Count(address, "/")) + indexPage
}

// writeSitePage writes the page of the run at the path name under folder.
func writeSitePage(opener *audit.Opener, site, folder, name string) (*listedRun, error) {
	dir := filepath.Join(folder, name)
	if name == "." {
		name = folderName(folder)
	}
	address := path.Join(sitePages, name, indexPage)
	file := filepath.Join(site, address)
	home := homeFrom(address)
	listed := &listedRun{Name: name, Address: (&url.URL{Path: address}).EscapedPath()}

	run, err := opener.Open(dir)
	if failed, ok := errors.AsType[*audit.Error](err); ok {
		listed.audit = audit.Result{Dir: dir, Problems: failed.Problems}
		d := &Document{
			Home: home, Folder: folderName(dir), Title: name + " fails its audit",
			Conclusion: "The evidence is not consistent, so no results are shown. " +
				"Restore the folder from where it was published.",
			Sections: []Section{{Heading: "Problems", List: failed.Problems}},
		}
		return listed, createFile(file, page{Document: d}.write)
	}
	if err != nil {
		return nil, err
	}
	result, err := analysis.Of(run)
	if err != nil {
		return nil, err
	}
	listed.describe(run, result)
	isPage := func(f evidence.File) bool { return f.Name == indexPage }
	if result.Kind == evidence.KindAnalysis && slices.ContainsFunc(run.Manifest.Files, isPage) {
		return listed, copyAnalysis(filepath.Dir(file), run, home)
	}
	p := runPage(run, result)
	p.Home = home
	return listed, createFile(file, p.write)
}

// An audit does not vouch for what an analysis's page does, so it may run no script and load only its figures.
const copiedPageStart = `<!doctype html>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; ` +
	`img-src 'self' file:; base-uri 'none'; form-action 'none'">
`

// copyAnalysis copies an analysis's own page to dir, with a way home, and its tables and figures.
func copyAnalysis(dir string, run *audit.Run, home string) error {
	var link strings.Builder
	err := templates().ExecuteTemplate(&link, "home", Document{Home: home, Folder: folderName(run.Dir)})
	if err != nil {
		return err
	}
	for _, file := range run.Manifest.Files {
		if file.Name != indexPage && !isTableOrFigure(file.Name) {
			continue
		}
		data, err := fs.ReadFile(run.Folder, file.Name)
		if err != nil {
			return err
		}
		content := string(data)
		if file.Name == indexPage {
			content = strings.TrimPrefix(content, "<!doctype html>\n")
			content = copiedPageStart + strings.Replace(content, "<main>", "<main>"+link.String(), 1)
		}
		err = createFile(filepath.Join(dir, file.Name), func(w io.Writer) error {
			_, err := io.WriteString(w, content)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func isTableOrFigure(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	isData := slices.Contains([]string{".svg", ".png", ".csv", ".json"}, path.Ext(name))
	return isData && (top == "figures" || top == "tables")
}
