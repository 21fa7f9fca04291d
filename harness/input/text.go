package input

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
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

func newTextReader(file io.Reader) (*textReader, error) {
	src := bufio.NewReaderSize(file, chunkBytes)
	head, err := src.Peek(4096)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := refuseNonText(head); err != nil {
		return nil, err
	}
	if width, order := wideEncoding(head); width > 1 {
		src = bufio.NewReaderSize(&wideReader{src: src, width: width, order: order}, chunkBytes)
	}
	for { // A tool that does not know the mark adds a second one.
		if mark, _ := src.Peek(len(bom)); string(mark) != bom {
			return &textReader{src: src, line: 1}, nil
		}
		_, _ = src.Discard(len(bom))
	}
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
		{"PK\x03\x04", "a workbook, document or archive (.xlsx, .ods, .docx, .zip)", export},
		{"\xD0\xCF\x11\xE0", "an Office file (.xls, .doc)", export},
		{`{\rtf1`, "rich text (.rtf)", "Save it as plain text"},
		{"%PDF-1.", "a PDF", "Save its content as plain text"},
		{"\x1F\x8B", "compressed with gzip", "Unpack it first"},
		{"PAR1\x15", "a Parquet file", "Export it as JSON Lines or CSV"},
		{"version https://git-lfs.github.com/spec/", "a Git LFS pointer", "Run: git lfs pull"},
	} {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return fmt.Errorf("the file is %s. %s", kind.what, kind.remedy)
		}
	}
	return nil
}

// wideEncoding recognises UTF-16 and UTF-32, and returns the bytes in a unit.
func wideEncoding(head []byte) (width int, order binary.ByteOrder) {
	switch has := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }; {
	case has("\xFF\xFE\x00\x00"):
		return 4, binary.LittleEndian
	case has("\x00\x00\xFE\xFF"):
		return 4, binary.BigEndian
	case has("\xFF\xFE"):
		return 2, binary.LittleEndian
	case has("\xFE\xFF"):
		return 2, binary.BigEndian
	case has(bom), bytes.IndexByte(head, 0) < 0:
		return 1, nil
	}
	// With no mark, the zero halves of ASCII characters give the byte order.
	// Chinese text has few of those, but UTF-8 with a stray zero has as few:
	// the rest of the bytes tell the two apart.
	var little, big int
	for i := 0; i+1 < len(head); i += 2 {
		switch a, b := head[i], head[i+1]; {
		case b == 0 && isPlainASCII(a):
			little += asciiWeight(a)
		case a == 0 && isPlainASCII(b):
			big += asciiWeight(b)
		}
	}
	zeros := bytes.Count(head, []byte{0})
	if zeros*4 < len(head) && !looksUnlikeUTF8(head) {
		return 1, nil
	}
	switch {
	case little > 2*big:
		return 2, binary.LittleEndian
	case big > 2*little:
		return 2, binary.BigEndian
	}
	return 1, nil
}

func isPlainASCII(b byte) bool { return b == '\t' || b == '\n' || b == '\r' || b >= ' ' && b < 0x7F }

// asciiWeight favours spaces and line ends: a letter with its bytes swapped
// is a Chinese character, as "N" is U+4E00.
func asciiWeight(b byte) int {
	if b <= ' ' {
		return 8
	}
	return 1
}

// looksUnlikeUTF8 reports whether head has broken sequences or control bytes.
func looksUnlikeUTF8(head []byte) bool {
	for len(head) >= utf8.UTFMax {
		r, size := utf8.DecodeRune(head)
		if r == utf8.RuneError && size == 1 || r > 0 && r < '\t' {
			return true
		}
		head = head[size:]
	}
	return false
}

// wideReader turns UTF-16 or UTF-32 into UTF-8. A broken unit becomes a byte
// that is not UTF-8, for textReader to report with its line. The decoders of
// x/text would put U+FFFD there and say nothing.
type wideReader struct {
	src   *bufio.Reader
	width int
	order binary.ByteOrder
	ready bytes.Buffer
}

func (w *wideReader) Read(p []byte) (int, error) {
	if w.ready.Len() > 0 {
		return w.ready.Read(p)
	}
	in, err := w.src.Peek(chunkBytes)
	if len(in) == 0 {
		return 0, err
	}
	reserve := 0
	if err == nil {
		reserve = 2 // the second half of a pair must be in sight
	}
	used := 0
	for used < len(in)-reserve {
		r, size := w.decode(in[used:])
		if used += size; utf8.ValidRune(r) {
			w.ready.WriteRune(r)
		} else {
			w.ready.WriteByte(0xFF)
		}
	}
	_, _ = w.src.Discard(used)
	return w.ready.Read(p)
}

func (w *wideReader) decode(in []byte) (r rune, size int) {
	if len(in) < w.width {
		return -1, len(in)
	}
	if w.width == 4 {
		return rune(w.order.Uint32(in)), 4
	}
	r = rune(w.order.Uint16(in))
	if utf16.IsSurrogate(r) && len(in) >= 4 {
		if pair := utf16.DecodeRune(r, rune(w.order.Uint16(in[2:]))); pair != utf8.RuneError {
			return pair, 4
		}
	}
	return r, 2
}

// refuseFence recognises data that was copied with its Markdown wrapping.
func refuseFence(head []byte) error {
	rest := bytes.TrimLeftFunc(head, isPadding)
	if !bytes.HasPrefix(rest, []byte("```")) {
		return nil
	}
	return problemAt(1+bytes.Count(head[:len(head)-len(rest)], newline), "the content is inside a Markdown code fence. Remove the first and last lines, with the ```")
}
