package input

import (
	"bufio"
	"bytes"
	"cmp"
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
	magic, err := d.start(name, len(parquetMagic))
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(magic, zipMagic):
		return d.readWorkbook(name, to)
	case to.Sheet != "":
		return errors.New(`only a workbook has sheets. Remove "sheet" from the config`)
	case strings.HasPrefix(magic, parquetMagic):
		return d.readParquet(name, to)
	}
	file := &textFile{dir: d, name: name, gzipped: strings.HasPrefix(magic, gzipMagic), anyEncoding: to.knownRows}
	defer file.close()
	if file.gzipped {
		start, err := d.start(name, mebibyte)
		if err = cmp.Or(err, refuseGzipBomb(start)); err != nil {
			return err
		}
	}
	return file.readCases(to)
}

// InRows reports whether a file of cases is a workbook or a Parquet file, in which [Case.Line] is a row.
func (d Dir) InRows(name string) bool {
	if info, err := d.stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	magic, _ := d.start(name, len(parquetMagic)) // reading the cases gives the error
	return strings.HasPrefix(magic, zipMagic) || magic == parquetMagic
}

// start returns the bytes that a file starts with.
func (d Dir) start(name string, size int) (string, error) {
	file, err := d.openFile(name)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	start, err := io.ReadAll(io.LimitReader(file, int64(size)))
	return string(start), err
}

func (f *textFile) readCases(to *collector) error {
	src, err := f.fromStart()
	if err != nil {
		return err
	}
	head, _ := src.Peek(chunkBytes) // textReader repeats its error
	if err := refuseFence(head); err != nil {
		return err
	}
	head = bytes.TrimLeftFunc(head, isPadding)

	extension := path.Ext(strings.TrimSuffix(strings.ToLower(f.name), ".gz"))
	lines := extension == ".jsonl" || extension == ".ndjson"
	isJSON := lines || extension == ".json" || startsLikeJSON(head)
	switch {
	case !isJSON && extension != ".yaml" && extension != ".yml":
		return readDelimited(f, extension == ".tsv" || extension == ".tab", to)
	case len(to.Columns) > 0:
		return errNoColumns
	case !isJSON:
		return readYAML(src, to)
	case lines || !bytes.HasPrefix(head, []byte("{")):
		return newJSONStream(src).readCases(to)
	}
	return readJSONObject(f, to)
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
	dir     Dir
	name    string
	gzipped bool
	// anyEncoding replaces bytes that are not UTF-8, where they would be refused.
	anyEncoding bool
	src         *bufio.Reader
	file        io.Closer
}

func (f *textFile) fromStart() (*bufio.Reader, error) {
	f.close()
	file, err := f.dir.openFile(f.name)
	if err != nil {
		return nil, err
	}
	f.file = file
	var content io.Reader = file
	if f.gzipped {
		if content, err = gunzip(file); err != nil {
			return nil, err
		}
	}
	text, err := newTextReader(content, f.anyEncoding)
	if err != nil {
		return nil, err
	}
	f.src = bufio.NewReaderSize(text, chunkBytes)
	return f.src, nil
}

func (f *textFile) close() {
	if f.file != nil {
		_ = f.file.Close()
		f.file = nil
	}
}
