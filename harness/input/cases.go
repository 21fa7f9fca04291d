package input

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Case is one row or object of a file of cases. White space around each value
// is removed, in every format, unless [CaseOptions] keep it.
type Case struct {
	// ID is never empty. Whether ids are unique is for the caller to check.
	ID string
	// Expected is the expected answer. Fields tells an empty one from none.
	Expected string
	// Fields holds every column by its [FieldName]. It holds ID as id and
	// Expected as expected, whatever the file calls them.
	Fields map[string]string
	// Line is where the case starts in its file, counted from 1. In a workbook
	// or a Parquet file it is the row.
	Line int
	// Unindented names, in order, the fields of several lines whose first line
	// lost its indentation to trimming. KeepSpace would keep it.
	Unindented []string `json:",omitempty"`
}

// CaseOptions say how to read a file of cases as it was published. Embed them
// in an experiment's config.
type CaseOptions struct {
	// ID is the field, or the dotted path, that names each case. The default is
	// the field id, or else the case's number in the whole file, from 1.
	ID string `json:"id,omitempty"`
	// Expected is the field, or the dotted path, of the expected answer. The
	// default is the field expected, which a file need not have.
	Expected string `json:"expected,omitempty"`
	// Columns names the columns of a table that has no header.
	Columns []string `json:"columns,omitempty"`
	// Limit keeps only so many cases from the start of the file.
	Limit int `json:"limit,omitempty" min:"1"`
	// Sample keeps only so many cases, drawn by Seed and their ids, in the
	// file's order. A larger sample contains a smaller one.
	Sample int `json:"sample,omitempty" min:"1"`
	// Seed chooses the sample.
	Seed int64 `json:"seed,omitempty"`
	// KeepSpace keeps the white space around every value but the id.
	KeepSpace bool `json:"keep_space,omitempty"`
	// Sheet is the sheet to read in a workbook that has several.
	Sheet string `json:"sheet,omitempty"`
}

// FieldName normalises a column's name: lower case, composed accents, no
// space around it and an underscore between words, so " Source Date" is
// source_date. Templates do the same to {{names}}.
func FieldName(header string) string {
	if !strings.ContainsFunc(header, mayChangeInName) { // as with most keys, which every case repeats
		return header
	}
	return norm.NFC.String(strings.ToLower(strings.Join(strings.FieldsFunc(header, isPadding), "_")))
}

func mayChangeInName(r rune) bool { return r <= ' ' || 'A' <= r && r <= 'Z' || r > '~' }

// isPadding covers white space, and the invisible marks that come with
// pasting and with joining files.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' }

func trim(s string) string { return strings.TrimFunc(s, isPadding) }

// Cases streams a file whose cases each have a field named id. It is
// [Dir.CasesWith] with that field as the ID.
func (d Dir) Cases(name string) iter.Seq2[Case, error] {
	return d.CasesWith(name, CaseOptions{ID: "id"})
}

// CasesWith streams the cases of a file. Each range reads the file anew. An
// error is the last thing yielded, and a file with no cases is an error.
func (d Dir) CasesWith(name string, opts CaseOptions) iter.Seq2[Case, error] {
	return func(yield func(Case, error) bool) {
		err := d.chooseCases(name, opts, func(c Case) bool { return yield(c, nil) })
		if err != nil {
			yield(Case{}, d.inFile(name, err))
		}
	}
}

// eachCase reads the whole file, or until yield returns false.
func (d Dir) eachCase(name string, opts CaseOptions, yield func(Case) bool) error {
	return d.collect(name, &collector{CaseOptions: opts, yield: yield})
}

func (d Dir) collect(name string, to *collector) error {
	err := d.readCases(name, to)
	switch {
	case errors.Is(err, errEnough):
		return nil
	case err == nil && to.count == 0:
		return errors.New("the file has no cases. Add a row or an object for each")
	}
	return err
}

// errEnough unwinds a reader whose consumer has stopped.
var errEnough = errors.New("no more cases wanted")

// collector makes cases of the fields that any format gives.
type collector struct {
	CaseOptions
	yield    func(Case) bool
	count    int
	numbered bool // the first case had no id
	// knownRows is true for [Dir.Sheet].
	knownRows bool
}

func (o CaseOptions) idPath() string {
	if o.ID == "" {
		return "id"
	}
	return FieldName(o.ID)
}

// add takes a case's values as the file has them. An error stops the reader.
func (to *collector) add(fields map[string]string, line int) error {
	if len(fields) == 0 {
		return problemAt(line, "the case is empty. Fill it in, or remove it")
	}
	to.count++
	c := Case{Fields: fields, Line: line}
	id, err := to.idOf(c)
	if err != nil {
		return err
	}
	if to.Expected != "" {
		expected, ok := c.Field(to.Expected)
		if !ok {
			return problemAt(line, `the case has no field %s; it has %s. Set "expected" in the config to the field that holds the answer`, excerpt(to.Expected), c.names())
		}
		fields["expected"] = expected
	}
	fields["id"] = id
	if !to.KeepSpace {
		c.trim()
	}
	c.ID, c.Expected = id, fields["expected"]
	if !to.yield(c) {
		return errEnough
	}
	return nil
}

func (to *collector) idOf(c Case) (string, error) {
	path := to.idPath()
	id, has := c.Field(path)
	if to.count == 1 {
		to.numbered = !has && to.ID == ""
	}
	switch id = trim(id); {
	case to.numbered && has:
		return "", problemAt(c.Line, "the case has an id, and those above it have none. Give an id to every case, or to none")
	case to.numbered:
		return strconv.Itoa(to.count), nil
	case !has:
		return "", problemAt(c.Line, "the case has no key named %s; it has %s. Give every case this key", path, c.names())
	case id == "":
		return "", problemAt(c.Line, "the case has an empty id. Give it one, or remove it")
	case c.hasOnly(path):
		return "", problemAt(c.Line, "the case %s has nothing but an id. Fill it in, or remove it if it is a note or a total", excerpt(id))
	}
	return id, nil
}

func (c Case) names() string { return excerpts(slices.Sorted(maps.Keys(c.Fields))) }

// hasOnly recognises a note under a table, which a spreadsheet pads to a full
// row. With just one other column, it may be a case about empty input.
func (c Case) hasOnly(field string) bool {
	for name, value := range c.Fields {
		if name != field && trim(value) != "" {
			return false
		}
	}
	return len(c.Fields) > 2
}

func (c *Case) trim() {
	for name, value := range c.Fields {
		text := strings.TrimLeftFunc(value, isPadding)
		lost := value[:len(value)-len(text)]
		if (strings.HasSuffix(lost, " ") || strings.HasSuffix(lost, "\t")) && strings.Contains(text, "\n") {
			c.Unindented = append(c.Unindented, name)
		}
		if text = trim(text); len(text) < len(value) {
			c.Fields[name] = text
		}
	}
	slices.Sort(c.Unindented)
}
