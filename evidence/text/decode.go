package text

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// Decode turns UTF-8, UTF-16 or UTF-32 into UTF-8 without a byte-order mark. It mends nothing:
// other bytes pass through, and damaged UTF-16 or UTF-32 comes out as bytes that are not UTF-8,
// so the caller can say where the fault is.
func Decode(r io.Reader) io.Reader {
	src := bufio.NewReader(r)
	head, _ := src.Peek(4096) // A later Read meets the same error.
	if wide := wideEncoding(head); wide != nil {
		src = bufio.NewReader(transform.NewReader(src, unmended{wide.NewDecoder(), wide}))
	}
	for { // A tool that does not know the mark adds a second one.
		if mark, _ := src.Peek(len(byteOrderMark)); string(mark) != byteOrderMark {
			return src
		}
		_, _ = src.Discard(len(byteOrderMark))
	}
}

// wideEncoding returns nil unless head starts UTF-16 or UTF-32.
func wideEncoding(head []byte) encoding.Encoding {
	has := func(at int, s string) bool { return len(head) > at && bytes.HasPrefix(head[at:], []byte(s)) }
	little, big := asciiUnits(head)
	switch {
	case has(0, byteOrderMark):
		return nil
	case has(0, "\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case has(2, "\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case has(0, "\xFE\xFF"), !has(0, "\xFF\xFE") && big > 2*little:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case has(0, "\xFF\xFE"), little > 2*big:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}

// asciiUnits weighs the ASCII that head holds as UTF-16 of each byte order. Spaces and line ends
// count most, because a letter with its bytes swapped is a Chinese character: "N" is U+4E00.
func asciiUnits(head []byte) (little, big int) {
	if bytes.Count(head, []byte{0})*4 < len(head) && looksLikeUTF8(head) {
		return 0, 0 // UTF-8, with a stray zero at most
	}
	weight := func(low, high byte) int {
		switch {
		case high == 0 && (low == ' ' || low == '\t' || low == '\n' || low == '\r'):
			return 8
		case high == 0 && low > ' ' && low <= '~':
			return 1
		}
		return 0
	}
	for i := 0; i+1 < len(head); i += 2 {
		little += weight(head[i], head[i+1])
		big += weight(head[i+1], head[i])
	}
	return little, big
}

// looksLikeUTF8 leaves out the last character, which may be cut.
func looksLikeUTF8(head []byte) bool {
	for len(head) >= utf8.UTFMax {
		r, size := utf8.DecodeRune(head)
		if r == utf8.RuneError && size == 1 || r > 0 && r < '\t' {
			return false
		}
		head = head[size:]
	}
	return true
}

// unmended is a decoder that takes back the U+FFFD which x/text silently puts for a broken unit.
type unmended struct {
	transform.Transformer
	encoding encoding.Encoding
}

func (u unmended) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = u.Transformer.Transform(dst, src, atEOF)
	if at := bytes.Index(dst[:written], []byte("\uFFFD")); at >= 0 {
		// A U+FFFD that the file really holds encodes back to the same bytes.
		if again, _ := u.encoding.NewEncoder().Bytes(dst[:written]); !bytes.Equal(again, src[:read]) {
			dst[at] = 0xFF
		}
	}
	return written, read, err
}
