package jsonfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence/text"
)

var (
	jsonKinds = map[jsontext.Kind]string{'"': "a string", '0': "a number", '{': "an object", '[': "a list", 't': "true", 'f': "false"}
	goKinds   = map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "a list", reflect.Struct: "an object", reflect.Map: "an object"}
)

// mismatch is the error for a value of the wrong kind, which the decoder has just read.
func mismatch(found jsontext.Kind, want string) error {
	return fmt.Errorf("found %s, want %s", jsonKinds[found], want)
}

// explain says where the decoder stopped, and why. It quotes no value, since one may be a key.
func explain(err error, in *jsontext.Decoder, raw io.ReaderAt) error {
	offset := in.InputOffset() + int64(len(in.UnreadBuffer()))
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	meaning, misshapen := errors.AsType[*json.SemanticError](err)
	switch cut := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF); {
	case cut && offset == 0:
		return errors.New("the file is empty")
	case cut:
		err = errors.New("the file ends in the middle of its JSON. Was it cut short, or is it still being written?")
	case malformed:
		offset, err = syntax.ByteOffset, fmt.Errorf("%w. Mend the JSON there, or copy the file again", syntax.Err)
	case misshapen:
		if err = meaning.Err; err == nil {
			err = mismatch(meaning.JSONKind, goKinds[meaning.GoType.Kind()])
		}
		if offset = in.InputOffset(); in.StackPointer() != "" {
			err = fmt.Errorf("in %s: %w", text.Line(string(in.StackPointer())), err)
		}
	default: // The read failed.
		err = cmp.Or(errors.Unwrap(err), err)
	}
	return fmt.Errorf("%s: %w", place(raw, offset), err)
}

// place names an offset in the text. A pipe cannot be read again, so it gets no line.
func place(raw io.ReaderAt, offset int64) string {
	if src, err := unpack(io.NewSectionReader(raw, 0, math.MaxInt64)); err == nil {
		line, column := 1, 1
		for before, left := bufio.NewReader(src), offset; err == nil; left-- {
			if left == 0 {
				return fmt.Sprintf("line %d, column %d (byte %d)", line, column, offset)
			}
			var c byte
			if c, err = before.ReadByte(); c == '\n' {
				line, column = line+1, 0
			}
			column++
		}
	}
	return fmt.Sprintf("byte %d", offset)
}
