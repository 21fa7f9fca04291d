package input

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"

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
		return fmt.Errorf("the gzip file is damaged or cut short (%s). Copy it again", err.Error())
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

func (d Dir) readWorkbook(name string, to *collector) error {
	if packed.Workbook == nil {
		return fmt.Errorf(`the file is a workbook (.xlsx) or an archive. Save the sheet as "CSV UTF-8", or add this line to your Go program: `+importLine, "xlsx")
	}
	return d.readPacked(name, packed.Workbook, to.Sheet, func(sheet packed.Rows) error {
		start, err := firstRow(numbered(sheet, 1, 1), to.CaseOptions)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		return readTable(numbered(sheet, 1, start.line), to)
	})
}

func (d Dir) readParquet(name string, to *collector) error {
	switch {
	case packed.Parquet == nil:
		return fmt.Errorf("the file is a Parquet file. Export it as JSON Lines, or add this line to your Go program: "+importLine, "parquet")
	case len(to.Columns) > 0:
		return errNoColumns
	}
	return d.readPacked(name, packed.Parquet, "", func(rows packed.Rows) error {
		var h header
		for r, err := range numbered(rows, 0, 0) {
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

func (d Dir) readPacked(name string, reader packed.Reader, sheet string, read func(packed.Rows) error) error {
	file, err := d.openFile(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	content, err := randomAccess(file)
	if err != nil {
		return err
	}
	err = reader(content, sheet, read)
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
