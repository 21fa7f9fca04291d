// Package xlsx lets package input read cases from Excel workbooks. Import it
// for that effect alone:
//
//	import _ "github.com/labspec/labspec/harness/input/xlsx"
//
// A cell is read as the sheet shows it, which is what its CSV would hold.
package xlsx

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/labspec/labspec/harness/input/internal/packed"
)

// maxUnpacked bounds memory: a workbook's XML is held whole.
const maxUnpacked = 256 << 20

func init() { packed.Workbook = read }

func read(file *io.SectionReader, sheet string, use func(packed.Rows) error) error {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return unreadable(err)
	}
	limit := packed.Limit(file.Size())
	var size uint64
	for _, part := range archive.File { // archive/zip holds each part to its stated size.
		if size += min(part.UncompressedSize64, maxUnpacked+1); size > uint64(limit) {
			return packed.ErrLimit
		} else if size > maxUnpacked {
			return fmt.Errorf(`the workbook unpacks beyond the limit of %d MiB. Save the sheet as "CSV UTF-8"`, maxUnpacked>>20)
		}
	}
	book, err := excelize.OpenReader(file, excelize.Options{
		UnzipSizeLimit:    maxUnpacked,
		UnzipXMLSizeLimit: maxUnpacked, // no temporary files
		ShortDatePattern:  "m/d/yyyy",  // The file leaves this format to the reader's region.
	})
	if err != nil {
		return unreadable(err)
	}
	defer func() { _ = book.Close() }()
	if sheet, err = chooseSheet(book, sheet); err != nil {
		return err
	}
	if err := checkFormulas(archive, book, sheet); err != nil {
		return err
	}
	return use(rowsOf(book, sheet, limit))
}

func unreadable(err error) error {
	return fmt.Errorf(`the file is not a whole Excel workbook (%s). Save it as .xlsx or "CSV UTF-8", or unpack it if it is an archive`, err.Error())
}

// chooseSheet returns the sheet that was asked for, or the only one that is
// visible and not empty.
func chooseSheet(book *excelize.File, asked string) (string, error) {
	names := book.GetSheetList()
	if len(names) == 0 {
		return "", unreadable(errors.New("it has no sheets"))
	}
	if asked != "" {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(asked)) })
		if i < 0 {
			return "", fmt.Errorf(`the workbook has no sheet %q. Set "sheet" in the config to one of %q`, asked, names)
		}
		return names[i], nil
	}
	filled := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		visible, _ := book.GetSheetVisible(name)
		return !visible || isEmpty(book, name)
	})
	if len(filled) > 1 {
		return "", fmt.Errorf(`the workbook has several sheets. Set "sheet" in the config to one of %q`, filled)
	}
	return append(filled, names[0])[0], nil
}

func isEmpty(book *excelize.File, sheet string) bool {
	for cells, err := range rowsOf(book, sheet, packed.Limit(0)) {
		if len(cells) > 0 || err != nil {
			return false
		}
	}
	return true
}

// rowsOf counts what it yields against limit, because many cells can share one
// string, and a far cell implies all those before it.
func rowsOf(book *excelize.File, sheet string, limit int64) packed.Rows {
	return func(yield func([]string, error) bool) {
		rows, err := book.Rows(sheet)
		if err != nil {
			yield(nil, unreadable(err))
			return
		}
		defer func() { _ = rows.Close() }()
		var size int64
		for rows.Next() {
			cells, err := rows.Columns()
			for _, cell := range cells {
				size += int64(len(cell)) + 4
			}
			if err != nil {
				err = unreadable(err)
			} else if size > limit {
				err = packed.ErrLimit
			}
			if !yield(cells, err) || err != nil {
				return
			}
		}
		if err := rows.Error(); err != nil {
			yield(nil, unreadable(err))
		}
	}
}
