package input

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"

	"github.com/labspec/labspec/harness/input/internal/packed"
)

const (
	zipMagic     = "PK\x03\x04"
	gzipMagic    = "\x1F\x8B"
	parquetMagic = "PAR1\x15"
	importLine   = `import _ "github.com/labspec/labspec/harness/input/%s"`
)

// gunzip unpacks a stream, up to the limit for as much of it as has been read.
func gunzip(file io.Reader) (io.Reader, error) {
	damaged := func(err error) error {
		return problemAt(0, "the gzip file is damaged or cut short (%s). Copy it again", err.Error())
	}
	var in, out int64
	unpacked, err := gzip.NewReader(readerFunc(func(p []byte) (int, error) {
		n, err := file.Read(p)
		in += int64(n)
		return n, err
	}))
	if err != nil {
		return nil, damaged(err)
	}
	return readerFunc(func(p []byte) (int, error) {
		n, err := unpacked.Read(p)
		if out += int64(n); out > packed.Limit(in) {
			return 0, packed.ErrLimit
		}
		if err != nil && !errors.Is(err, io.EOF) {
			err = damaged(err)
		}
		return n, err
	}), nil
}

// refuseGzipBomb unpacks the start of a file, which is far quicker than to
// parse it up to the limit. Other faults are left for the reader, to give a line.
func refuseGzipBomb(start string) error {
	content, err := gunzip(strings.NewReader(start))
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	if errors.Is(err, packed.ErrLimit) {
		return err
	}
	return nil
}

func (d Dir) readWorkbook(name string, to *collector) error {
	if packed.Workbook == nil {
		return fmt.Errorf(`the file is a workbook (.xlsx) or an archive. Save the sheet as "CSV UTF-8", or add this line to your Go program: `+importLine, "xlsx")
	}
	return d.readPacked(name, packed.Workbook, func(sheets []packed.Table) error {
		sheet, err := chooseSheet(sheets, to.CaseOptions)
		if err != nil {
			return err
		}
		if err := sheet.Check(); err != nil {
			return err
		}
		start, err := firstRow(numbered(sheet.Rows, 1, 1), to.CaseOptions)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		return readTable(numbered(sheet.Rows, 1, start.line), to)
	})
}

// chooseSheet returns the sheet that was asked for, or else the only visible
// one that is not empty, or else the only one whose header shows it to hold cases.
func chooseSheet(sheets []packed.Table, opts CaseOptions) (packed.Table, error) {
	var names []string
	var filled, marked []packed.Table
	for _, sheet := range sheets {
		names = append(names, sheet.Name)
		if opts.Sheet != "" && FieldName(sheet.Name) == FieldName(opts.Sheet) {
			return sheet, nil
		}
		if opts.Sheet != "" || sheet.Hidden {
			continue
		}
		start, err := firstRow(numbered(sheet.Rows, 1, 1), opts)
		if errors.Is(err, packed.ErrLimit) {
			return sheet, err
		}
		if !errors.Is(err, io.EOF) {
			filled = append(filled, sheet)
		}
		if id, expected := opts.marks(start.cells); id || expected {
			marked = append(marked, sheet)
		}
	}
	switch {
	case opts.Sheet != "":
		return packed.Table{}, fmt.Errorf(`the workbook has no sheet %s. Set "sheet" in the config to one of %s`, excerpt(opts.Sheet), excerpts(names))
	case len(filled) == 0:
		return sheets[0], nil
	case len(filled) == 1:
		return filled[0], nil
	case len(marked) == 1:
		return marked[0], nil
	}
	return packed.Table{}, fmt.Errorf(`several sheets could hold the cases. Set "sheet" in the config to one of %s`, excerpts(names))
}

func (d Dir) readParquet(name string, to *collector) error {
	switch {
	case packed.Parquet == nil:
		return fmt.Errorf("the file is a Parquet file. Export it as JSON Lines, or add this line to your Go program: "+importLine, "parquet")
	case len(to.Columns) > 0:
		return errNoColumns
	}
	return d.readPacked(name, packed.Parquet, func(tables []packed.Table) error {
		var h header
		for r, err := range numbered(tables[0].Rows, 0, 0) {
			if err == nil && r.line == 0 {
				h, err = newHeader(r, to.CaseOptions)
			} else if err == nil {
				err = h.add(r, to)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (d Dir) readPacked(name string, reader packed.Reader, read func([]packed.Table) error) error {
	file, err := d.openFile(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	content, err := randomAccess(file)
	if err != nil {
		return err
	}
	err = reader(content, read)
	if p, ok := errors.AsType[*problem](err); ok {
		p.inRows = true
	}
	return err
}

func randomAccess(file fs.File) (*io.SectionReader, error) {
	if at, ok := file.(io.ReaderAt); ok {
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		return io.NewSectionReader(at, 0, info.Size()), nil
	}
	all, err := io.ReadAll(file)
	return io.NewSectionReader(bytes.NewReader(all), 0, int64(len(all))), err
}

// numbered counts rows from first, and yields those from the row from on with
// the line ends and the limit of a text file.
func numbered(rows packed.Rows, first, from int) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		line := first - 1
		for cells, err := range rows {
			line++
			size := 0
			for i, cell := range cells {
				size += len(cell)
				cells[i] = withLF(cell)
			}
			if size > maxCaseBytes {
				err = fmt.Errorf("the row is over the limit of %d MiB. Shorten it", maxCaseBytes/mebibyte)
			}
			if err != nil {
				yield(row{}, problemAt(line, "%w", err))
				return
			}
			if line >= from && !yield(row{cells: cells, line: line}, nil) {
				return
			}
		}
	}
}
