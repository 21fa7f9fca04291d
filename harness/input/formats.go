package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path"
	"strings"
)

// readCases tells a file's format, and reads it.
func (d Dir) readCases(name string, to *collector) error {
	if info, err := d.stat(name); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return errors.New("cases are read more than once, so a pipe or a device will not do. Save them to a file")
	}
	if to.Sheet != "" {
		return errors.New(`only a workbook has sheets. Remove "sheet" from the config`)
	}
	file := &textFile{dir: d, name: name}
	defer file.close()
	src, err := file.fromStart()
	if err != nil {
		return err
	}
	head, _ := src.Peek(chunkBytes) // textReader repeats its error
	if err := refuseFence(head); err != nil {
		return err
	}
	head = bytes.TrimLeftFunc(head, isPadding)

	extension := strings.ToLower(path.Ext(name))
	lines := extension == ".jsonl" || extension == ".ndjson"
	switch {
	case !lines && extension != ".json" && !startsLikeJSON(head):
		return readDelimited(file, extension == ".tsv" || extension == ".tab", to)
	case len(to.Columns) > 0:
		return errNoColumns
	case lines || !bytes.HasPrefix(head, []byte("{")):
		return newJSONStream(src).readCases(to)
	}
	return readJSONObject(file, to)
}

var errNoColumns = errors.New(`the file names its own fields. Remove "columns" from the config`)

// startsLikeJSON tells JSON from a table, whose title may be "[Draft] cases".
func startsLikeJSON(head []byte) bool {
	if rest, ok := bytes.CutPrefix(head, []byte("[")); ok {
		head = bytes.TrimSpace(rest)
	}
	rest, ok := bytes.CutPrefix(head, []byte("{"))
	return ok && bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`))
}

// textFile is text that can be read again, once its layout is known.
type textFile struct {
	dir  Dir
	name string
	src  *bufio.Reader
	file io.Closer
}

func (f *textFile) fromStart() (*bufio.Reader, error) {
	f.close()
	text, file, err := f.dir.open(f.name)
	if err != nil {
		return nil, err
	}
	f.src, f.file = bufio.NewReaderSize(text, chunkBytes), file
	return f.src, nil
}

func (f *textFile) close() {
	if f.file != nil {
		_ = f.file.Close()
		f.file = nil
	}
}
