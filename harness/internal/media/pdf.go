package media

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"regexp"
	"strconv"
)

var (
	pageObject = regexp.MustCompile(`/Type\s*/Page\b`)
	pageCount  = regexp.MustCompile(`/Count\s+(\d+)(\s+\d+\s+R)?`)
	// packedObjects ends where the stream starts in which a newer PDF keeps its objects.
	packedObjects = regexp.MustCompile(`(?s)/ObjStm\b.*?stream\r?\n`)
	encrypted     = regexp.MustCompile(`/Encrypt\s*(\d+\s+\d+\s+R|<<)`)
)

// mostUnpacked limits what is read of a PDF's compressed streams.
const mostUnpacked = 256 << 20

// countPages may count too many in a PDF that still holds pages which were deleted, and never counts too few.
func countPages(data []byte) (int, error) {
	const ending = 2048
	switch {
	case !bytes.Contains(data[max(len(data)-ending, 0):], []byte("%%EOF")):
		return 0, errDamaged
	case encrypted.Match(data):
		return 0, errors.New("is encrypted, which providers refuse; save a copy without its password")
	}
	objects := bytes.NewBuffer(bytes.Clone(data))
	for _, found := range packedObjects.FindAllIndex(data, -1) {
		if stream, err := zlib.NewReader(bytes.NewReader(data[found[1]:])); err == nil {
			_, _ = io.CopyN(objects, stream, int64(mostUnpacked-objects.Len())) // it ends with its stream
		}
	}
	// An edited page is there twice, and an outline has a count too, so each of these may be too high.
	pages, stated := len(pageObject.FindAllIndex(objects.Bytes(), -1)), 0
	for _, match := range pageCount.FindAllSubmatch(objects.Bytes(), -1) {
		count, _ := strconv.Atoi(string(match[1]))
		if isElsewhere := match[2] != nil; isElsewhere {
			count = pages
		}
		stated = max(stated, count)
	}
	if min(pages, stated) == 0 {
		return 0, errDamaged
	}
	return min(pages, stated), nil
}
