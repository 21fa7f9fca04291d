package input

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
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
	// KeepIndent keeps only the indentation of a value of several lines, such as code: a tab, or two spaces or more.
	KeepIndent bool `json:"-"`
	// Sheet is the sheet to read in a workbook that has several.
	Sheet string `json:"sheet,omitempty"`
}

// FieldName normalises a column's name: lower case, composed accents, no
// space around it and an underscore between words, so " Source Date" is
// source_date. Templates do the same to {{names}}.
func FieldName(header string) string {
	return norm.NFC.String(strings.ToLower(strings.Join(strings.FieldsFunc(header, isPadding), "_")))
}

// isPadding covers white space, and the invisible marks that come with
// pasting and with joining files.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == bom || r == '\u200B' }

func trim(s string) string { return strings.TrimFunc(s, isPadding) }

// Cases streams a file whose cases each have a field named id. It is
// [Dir.CasesWith] with that field as the ID.
func (d Dir) Cases(name string) iter.Seq2[Case, error] {
	return d.CasesWith(name, CaseOptions{ID: "id"})
}

// CasesWith streams the cases of a file. Each range reads the file anew. An
// error is the last thing yielded, and a file with no cases is an error.
func (d Dir) CasesWith(name string, opts CaseOptions) iter.Seq2[Case, error] {
	return d.stream(name, collector{CaseOptions: opts})
}

// KnownRows streams a table whose rows each have an id, for a caller that needs only ids and numbers from
// it, and knows which ids there are. So it takes what [Dir.Cases] must refuse: text in a legacy encoding,
// of which only the ASCII is kept, rows that end early, and rows that do not look like cases.
func (d Dir) KnownRows(name string) iter.Seq2[Case, error] {
	return d.stream(name, collector{CaseOptions: CaseOptions{ID: "id"}, lenient: true})
}

// stream yields the cases that the limit or the sample keeps.
func (d Dir) stream(name string, to collector) iter.Seq2[Case, error] {
	return func(yield func(Case, error) bool) {
		highest, err := d.highestRank(name, to)
		wanted, taken := max(to.Limit, to.Sample), 0
		if err == nil {
			err = d.eachCase(name, to, func(c Case) bool {
				if to.Sample > 0 && rank(to.Seed, c.ID) > highest {
					return true
				}
				taken++
				return yield(c, nil) && taken != wanted
			})
		}
		if err != nil {
			yield(Case{}, d.inFile(name, err))
		}
	}
}

// rank orders the cases for a sample, which is those of the lowest ranks. It
// decides users' design hashes, so it can never change.
func rank(seed int64, id string) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", seed, id))
	return binary.BigEndian.Uint64(sum[:])
}

// highestRank returns the rank of the last case that the sample takes, if there is a sample.
func (d Dir) highestRank(name string, to collector) (uint64, error) {
	if min(to.Limit, to.Sample) != 0 {
		return 0, errors.New("limit takes the first cases, and sample draws from all. Keep one, of at least 1")
	} else if to.Sample == 0 {
		return 0, nil
	}
	var ranks []uint64
	err := d.eachCase(name, to, func(c Case) bool {
		ranks = append(ranks, rank(to.Seed, c.ID))
		return true
	})
	if err != nil {
		return 0, err
	}
	slices.Sort(ranks)
	return ranks[min(len(ranks), to.Sample)-1], nil
}

// errEnough unwinds a reader whose consumer has stopped.
var errEnough = errors.New("no more cases wanted")

// eachCase reads the whole file, or until yield returns false.
func (d Dir) eachCase(name string, to collector, yield func(Case) bool) error {
	to.yield = yield
	err := d.withContent(name, func(content *io.SectionReader) error { return to.read(name, content) })
	switch {
	case errors.Is(err, errEnough):
		return nil
	case err == nil && to.count == 0:
		return errors.New("the file has no cases. Add a row or an object for each")
	}
	return err
}

// collector makes cases of the fields that any format gives.
type collector struct {
	CaseOptions
	yield    func(Case) bool
	count    int
	numbered bool // the first case had no id
	lenient  bool // see [Dir.KnownRows]
}

func (o CaseOptions) idPath() string { return FieldName(cmp.Or(o.ID, "id")) }

// add takes a case's values as the file has them. An error stops the reader.
func (to *collector) add(fields map[string]string, line int) error {
	to.count++
	c := Case{Fields: fields, Line: line}
	id, hasID := c.Field(to.idPath())
	expected, hasExpected := c.Field(to.Expected)
	if to.count == 1 {
		to.numbered = !hasID && to.ID == ""
	}
	size, filled := 0, 0
	for name, value := range fields {
		size += len(value)
		if name != to.idPath() && trim(value) != "" {
			filled++
		}
	}
	switch {
	case size > maxCaseBytes:
		return tooLarge(line)
	case len(fields) > maxColumns:
		return errorAt(line, "the case has %d fields, over the limit of %d. If they are its cases, make them a list",
			len(fields), maxColumns)
	case len(fields) == 0:
		return errorAt(line, "the case is empty. Fill it in, or remove it")
	case to.Expected != "" && !hasExpected:
		return errorAt(line, "the case has no field %s; it has %s. "+
			`Set "expected" in the config to the field that holds the answer`, excerpt(to.Expected), c.names())
	case to.numbered && hasID:
		return errorAt(line, "the case has an id, and those above it have none. Give an id to every case, or to none")
	case to.numbered:
		id = strconv.Itoa(to.count)
	case !hasID:
		return errorAt(line, "the case has no key named %s; it has %s. Give every case this key",
			to.idPath(), c.names())
	case trim(id) == "":
		return errorAt(line, "the case has an empty id. Give it one, or remove it")
	case filled == 0 && len(fields) > 2: // With just one other column, it may be a case about empty input.
		return errorAt(line, "the case %s has nothing but an id. Fill it in, or remove it if it is a note or a total",
			excerpt(trim(id)))
	}
	if to.Expected != "" {
		fields["expected"] = expected
	}
	fields["id"] = trim(id)
	if !to.KeepSpace {
		c.trim(to.KeepIndent)
	}
	c.ID, c.Expected = fields["id"], fields["expected"]
	if !to.yield(c) {
		return errEnough
	}
	return nil
}

func (c Case) names() string { return excerpt(slices.Sorted(maps.Keys(c.Fields))...) }

func (c *Case) trim(keepIndent bool) {
	for name, value := range c.Fields {
		text := strings.TrimLeftFunc(value, isPadding)
		before := value[:len(value)-len(text)]
		indent := before[len(strings.TrimRight(before, " \t")):]
		c.Fields[name] = trim(text)
		switch {
		case indent == "" || !strings.Contains(text, "\n"):
		case keepIndent && indent != " " && strings.Contains(c.Fields[name], "\n"):
			c.Fields[name] = indent + c.Fields[name]
		default:
			c.Unindented = append(c.Unindented, name)
		}
	}
	slices.Sort(c.Unindented)
}
