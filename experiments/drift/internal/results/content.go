package results

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/experiments/internal/jsonfile"
)

// content is what is kept of a message's text, which is nearly all of a file.
type content struct {
	chars   int
	isError bool
}

type part struct {
	Text content `json:"text"`
}

// UnmarshalJSONFrom measures a string, or the text in an OpenAI message's list of parts.
func (c *content) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	*c = content{}
	if kind := in.PeekKind(); kind == '[' {
		return jsonfile.Each(in, part{}, func(p *part) error {
			c.chars += p.Text.chars
			return nil
		})
	} else if kind != '"' {
		return json.UnmarshalDecode(in, new(string)) // null, or an error
	}
	quoted, err := in.ReadValue()
	if err != nil {
		return err
	}
	text := []byte(quoted[1 : len(quoted)-1])
	chars, ok := countInPlace(text)
	if !ok {
		text, _ = jsontext.AppendUnquote(nil, quoted) // Half a surrogate pair becomes one character.
		chars = utf8.RuneCount(text)
	}
	*c = content{chars: chars, isError: bytes.HasPrefix(text, []byte("Error"))}
	return nil
}

const ones, tops uint64 = 0x0101010101010101, 0x8080808080808080

// countInPlace counts the bytes that are no backslash and continue no character, eight at a time.
// That is the length of a JSON string unless it holds \\ or \u, for which it reports false.
// Unquoting every string would take as long as all the rest of the decoding.
func countInPlace(text []byte) (chars int, ok bool) {
	whole := max(0, len(text)-1) &^ 7
	var padded [9]byte
	copy(padded[:], text[whole:])
	chars = len(text)
	for _, rest := range [][]byte{text, padded[:]} {
		for i := 0; i+9 <= len(rest); i += 8 {
			window := rest[i : i+9]
			word := binary.LittleEndian.Uint64(window)
			if (word|((word^'\\'*ones)-ones))&tops == 0 { // ASCII without a backslash
				continue
			}
			backslashes, next := marks(word, '\\'), binary.LittleEndian.Uint64(window[1:])
			if backslashes&(marks(next, '\\')|marks(next, 'u')) != 0 {
				return 0, false
			}
			chars -= bits.OnesCount64(backslashes | word&^(word<<1)&tops)
		}
	}
	return chars, true
}

// marks has the top bit set of each byte of word that is c.
func marks(word uint64, c byte) uint64 {
	word ^= uint64(c) * ones
	return ^(word&^tops + ^tops | word) & tops
}
