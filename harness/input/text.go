package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/labspec/labspec/evidence/text"
)

const (
	chunkBytes = 64 << 10
	bom        = "\uFEFF"
)

var newline = []byte{'\n'}

// textReader streams a file as valid UTF-8 with LF line ends and no
// byte-order mark. It delivers all that precedes a fault, then the fault.
type textReader struct {
	src   *bufio.Reader
	ready []byte // checked, and not yet delivered
	spare []byte // where a chunk's line ends are rewritten
	line  int    // of the next byte of src
	err   error
}

func newTextReader(file io.Reader, anyEncoding bool) (*textReader, error) {
	raw := bufio.NewReader(file)
	head, _ := raw.Peek(64) // A later Read meets the same error.
	if err := refuseNonText(head); err != nil {
		return nil, err
	}
	decoded := text.Decode(raw)
	if anyEncoding {
		decoded = transform.NewReader(decoded, runes.ReplaceIllFormed())
	}
	return &textReader{src: bufio.NewReaderSize(decoded, chunkBytes), line: 1}, nil
}

func (t *textReader) Read(p []byte) (int, error) {
	for len(t.ready) == 0 {
		if t.err != nil {
			return 0, t.err
		}
		t.fill()
	}
	n := copy(p, t.ready)
	t.ready = t.ready[n:]
	return n, nil
}

func (t *textReader) fill() {
	chunk, err := t.src.Peek(chunkBytes)
	t.err = err
	if err == nil {
		chunk = chunk[:safeCut(chunk)]
	}
	_, _ = t.src.Discard(len(chunk))
	if errors.Is(err, io.EOF) {
		chunk = bytes.TrimSuffix(chunk, []byte{0x1A}) // the end mark that "copy a+b" appends
	}
	if bytes.IndexByte(chunk, '\r') >= 0 {
		t.spare = appendWithLF(t.spare[:0], chunk)
		chunk = t.spare
	}
	good := validPrefix(chunk)
	t.ready = chunk[:good]
	t.line += bytes.Count(t.ready, newline)
	switch {
	case good == len(chunk):
	case chunk[good] == 0:
		t.err = problemAt(t.line, "a zero byte: the file is not text, or mixes two encodings. Save it again as UTF-8")
	default:
		before := chunk[bytes.LastIndexByte(t.ready, '\n')+1 : good]
		before = bytes.ToValidUTF8(before[max(0, len(before)-20):], nil)
		t.err = problemAt(t.line, `the text after %q is not UTF-8 or UTF-16, and a legacy encoding cannot be told from its bytes. Save the file as UTF-8 (in Excel, "CSV UTF-8")`, before)
	}
}

// safeCut returns where to end a full chunk so that no character, line end or
// end mark is split from what decides its meaning.
func safeCut(chunk []byte) int {
	cut := len(chunk) - 1
	for i := 1; i < utf8.UTFMax && !utf8.RuneStart(chunk[cut]); i++ {
		cut--
	}
	for i := 0; i < 2 && chunk[cut-1] == '\r'; i++ {
		cut--
	}
	return cut
}

func withLF(s string) string {
	if !strings.Contains(s, "\r") {
		return s
	}
	return string(appendWithLF(nil, []byte(s)))
}

// appendWithLF turns CR, CRLF and CRCRLF, which is CRLF converted twice, into LF.
func appendWithLF(dst, src []byte) []byte {
	for {
		before, after, found := bytes.Cut(src, []byte{'\r'})
		dst = append(dst, before...)
		if !found {
			return dst
		}
		if !bytes.HasPrefix(after, newline) && !bytes.HasPrefix(after, []byte("\r\n")) {
			dst = append(dst, '\n')
		}
		src = after
	}
}

// validPrefix returns the length of the UTF-8 text that b starts with.
func validPrefix(b []byte) int {
	if zero := bytes.IndexByte(b, 0); zero >= 0 {
		b = b[:zero]
	}
	if utf8.Valid(b) {
		return len(b)
	}
	for i := 0; ; {
		r, size := utf8.DecodeRune(b[i:])
		if r == utf8.RuneError && size <= 1 {
			return i
		}
		i += size
	}
}

func refuseNonText(head []byte) error {
	const export = `Save it as text: a sheet as "CSV UTF-8", a document as plain text`
	for _, kind := range []struct{ magic, what, remedy string }{
		{zipMagic, "a workbook, document or archive (.xlsx, .ods, .docx, .zip)", export},
		{"\xD0\xCF\x11\xE0", "an Office file (.xls, .doc)", export},
		{`{\rtf1`, "rich text (.rtf)", "Save it as plain text"},
		{"%PDF-1.", "a PDF", "Save its content as plain text"},
		{gzipMagic, "compressed with gzip", "Unpack it first"},
		{parquetMagic, "a Parquet file", "Export it as JSON Lines or CSV"},
		{"version https://git-lfs.github.com/spec/", "a Git LFS pointer", "Run: git lfs pull"},
	} {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return fmt.Errorf("the file is %s. %s", kind.what, kind.remedy)
		}
	}
	return nil
}

// refuseFence recognises data that was copied with its Markdown wrapping.
func refuseFence(head []byte) error {
	rest := bytes.TrimLeftFunc(head, isPadding)
	if !bytes.HasPrefix(rest, []byte("```")) {
		return nil
	}
	return problemAt(1+bytes.Count(head[:len(head)-len(rest)], newline), "the content is inside a Markdown code fence. Remove the first and last lines, with the ```")
}
