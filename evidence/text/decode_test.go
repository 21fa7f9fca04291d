package text_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/labspec/labspec/evidence/text"
)

func decoded(t *testing.T, r io.Reader) string {
	t.Helper()
	all, err := io.ReadAll(text.Decode(r))
	if err != nil {
		t.Fatal(err)
	}
	return string(all)
}

func TestDecodeGivesTheSameTextFromEveryEncoding(t *testing.T) {
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8":    unicode.UTF8,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-32LE": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
		"UTF-32BE": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
	} {
		for _, want := range []string{
			"", "1", "a\uFFFD\uFFFD", `{"a":"é"}`, "你是一个助手。请用一句话回答。\n", "Достопримечательности\r\n",
			"a real \uFFFD and an inner \uFEFF stay", strings.Repeat("a🙂\uFFFD\n", 3000),
		} {
			for marks := range 3 {
				file, err := saved.NewEncoder().String(strings.Repeat("\uFEFF", marks) + want)
				if err != nil {
					t.Fatal(err)
				}
				for _, r := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
					if got := decoded(t, r); got != want {
						t.Errorf("%s with %d marks: got %.40q, want %.40q", name, marks, got, want)
					}
				}
			}
		}
	}
}

func TestDecodeMendsNothing(t *testing.T) {
	const broken = "\xFF\xBF\xBD"
	cutByThePeek := "a\x00b" + strings.Repeat("é", 3000)
	for _, c := range []struct{ name, file, want string }{
		{"a legacy encoding", "caf\xE9 noir", "caf\xE9 noir"},
		{"a legacy encoding after a mark", "\uFEFFcaf\xE9", "caf\xE9"},
		{"a stray zero", "some words\nand\x00 more", "some words\nand\x00 more"},
		{"a stray zero in a long file", cutByThePeek, cutByThePeek},
		{"half a UTF-16 pair", "\xFF\xFEa\x00\x3D\xD8c\x00", "a" + broken + "c"},
		{"a cut UTF-16 unit", "\xFE\xFF\x00a\x00", "a" + broken},
		{"a UTF-32 unit past the last character", "\xFF\xFE\x00\x00a\x00\x00\x00\x00\x00\x11\x00", "a" + broken},
		{"a cut UTF-32 unit", "\xFF\xFE\x00\x00a\x00\x00\x00b\x00", "a" + broken},
	} {
		if got := decoded(t, strings.NewReader(c.file)); got != c.want {
			t.Errorf("%s: got %.40q, want %.40q", c.name, got, c.want)
		}
	}
}

func TestDecodeKeepsTheReadersError(t *testing.T) {
	failure := errors.New("the disk failed")
	for _, start := range []string{"", "ab", "\xFF\xFEa\x00"} {
		_, err := io.ReadAll(text.Decode(io.MultiReader(strings.NewReader(start), iotest.ErrReader(failure))))
		if !errors.Is(err, failure) {
			t.Errorf("after %q: got %v, want %v", start, err, failure)
		}
	}
}
