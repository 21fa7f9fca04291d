package input

import (
	"bufio"
	"bytes"
	"errors"
	"iter"
	"path"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Case is one row or object of a file of cases. White space around each value
// is removed, in every format.
type Case struct {
	// ID is the id column, which is never empty. Whether ids are unique is for
	// the caller to check.
	ID string
	// Expected is the expected column. Fields tells an empty one from none.
	Expected string
	// Fields holds every column, id and expected too, by its [FieldName].
	Fields map[string]string
	// Line is where the case starts in its file, counted from 1.
	Line int
}

// FieldName normalises a column's name: lower case, composed accents, no
// space around it and an underscore between words, so " Source Date" is
// source_date. Templates do the same to {{names}}.
func FieldName(header string) string {
	return norm.NFC.String(strings.ToLower(strings.Join(strings.FieldsFunc(header, isPadding), "_")))
}

// isPadding covers white space, and the invisible marks that come with
// pasting and with joining files.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' }

func trim(s string) string { return strings.TrimFunc(s, isPadding) }

// Cases streams the cases of a CSV, TSV, JSON Lines or JSON file. Each range
// reads the file anew. An error is the last thing yielded, and a file with no
// cases is an error.
func (d Dir) Cases(name string) iter.Seq2[Case, error] {
	return func(yield func(Case, error) bool) {
		found := false
		err := d.readCases(name, func(fields map[string]string, line int) error {
			if fields["id"] == "" {
				return problemAt(line, "the case has an empty id. Give it one, or remove it")
			}
			if onlyID(fields) {
				return problemAt(line, "the case %s has nothing but an id. Fill it in, or remove it if it is a note or a total", excerpt(fields["id"]))
			}
			found = true
			if !yield(Case{ID: fields["id"], Expected: fields["expected"], Fields: fields, Line: line}, nil) {
				return errEnough
			}
			return nil
		})
		if err == nil && !found {
			err = errors.New("the file has no cases. Add a row or an object for each, with an id")
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(Case{}, d.inFile(name, err))
		}
	}
}

// onlyID recognises a note under a table, which a spreadsheet pads to a full
// row. With just one other column, it may be a case about empty input.
func onlyID(fields map[string]string) bool {
	for name, value := range fields {
		if value != "" && name != "id" {
			return false
		}
	}
	return len(fields) > 2
}

// errEnough unwinds a reader whose consumer has stopped.
var errEnough = errors.New("no more cases wanted")

// emitFunc receives one case. An error stops the reader.
type emitFunc func(fields map[string]string, line int) error

func (d Dir) readCases(name string, emit emitFunc) error {
	if info, err := d.stat(name); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return errors.New("cases are read more than once, so a pipe or a device will not do. Save them to a file")
	}
	text, file, err := d.open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	src := bufio.NewReaderSize(text, chunkBytes)
	head, _ := src.Peek(chunkBytes) // textReader repeats its error
	if err := refuseFence(head); err != nil {
		return err
	}
	head = bytes.TrimLeftFunc(head, isPadding)

	extension := strings.ToLower(path.Ext(name))
	lines := extension == ".jsonl" || extension == ".ndjson"
	switch {
	case !lines && extension != ".json" && !startsLikeJSON(head):
		return readTable(src, extension == ".tsv" || extension == ".tab", emit)
	case lines || !bytes.HasPrefix(head, []byte("{")):
		return newJSONStream(src).readCases(emit)
	}
	// An object is the first case or holds them all. Only its end tells which.
	key, wrapped, err := newJSONStream(src).findCaseArray()
	if err != nil {
		return err
	}
	again, second, err := d.open(name)
	if err != nil {
		return err
	}
	defer func() { _ = second.Close() }()
	if wrapped {
		return newJSONStream(again).readCasesUnder(key, emit)
	}
	return newJSONStream(again).readCases(emit)
}

// startsLikeJSON tells JSON from a table, whose title may be "[Draft] cases".
func startsLikeJSON(head []byte) bool {
	if rest, ok := bytes.CutPrefix(head, []byte("[")); ok {
		head = bytes.TrimSpace(rest)
	}
	rest, ok := bytes.CutPrefix(head, []byte("{"))
	return ok && bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`))
}
