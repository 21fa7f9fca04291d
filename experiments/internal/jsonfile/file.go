// Package jsonfile streams JSON as Python writes it, bare NaN and Infinity included, into json v2.
package jsonfile

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// As in Python, the last of two fields with one name counts, and half a surrogate pair is a character.
var asPython = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// The folder format has thousands of small files, which share these.
var (
	decoders = sync.Pool{New: func() any { return roomyDecoder() }}
	buffers  = sync.Pool{New: func() any { return new([chunkSize]byte) }}
)

// roomyDecoder has a buffer that takes a whole chunk. A new decoder's holds 4 KiB, and it scans a string
// twice if that runs past the buffer's end. Only reading a long value makes it grow.
func roomyDecoder() *jsontext.Decoder {
	in := jsontext.NewDecoder(strings.NewReader(`"` + strings.Repeat(" ", chunkSize) + `"`))
	_, _ = in.ReadValue() // It is valid.
	return in
}

// Read decodes the one JSON value in a file, and describes the file as it is on disk.
func Read[T any](ctx context.Context, path string, into *T) (evidence.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return evidence.File{}, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return Decode(ctx, path, file, into)
}

// A Stream is read once from its start, and again only to find the line of an error.
type Stream interface {
	io.Reader
	io.ReaderAt
}

// Decode is Read for a file that is open. Hashing and unpacking run beside decoding, on another core.
func Decode[T any](ctx context.Context, path string, raw Stream, into *T) (evidence.File, error) {
	hash, size := sha256.New(), new(byteCount)
	r, w := io.Pipe()
	defer r.Close() //nolint:errcheck // It only stops the writer.
	defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
	go func() { w.CloseWithError(copyAsJSON(w, io.TeeReader(raw, io.MultiWriter(hash, size)))) }()

	in := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(in)
	in.Reset(r, asPython)
	if err := decodeOne(in, into); err != nil || ctx.Err() != nil {
		return evidence.File{}, fmt.Errorf("%s: %w", path, cmp.Or(ctx.Err(), explain(err, in, raw)))
	}
	return evidence.File{Name: path, SHA256: hex.EncodeToString(hash.Sum(nil)), Bytes: int64(*size)}, nil
}

// Parse decodes the one JSON value in a string, such as a call's arguments.
func Parse[T any](document string, into *T) error {
	data := []byte(document)
	respell(data, false)
	return json.Unmarshal(data, into, asPython)
}

func decodeOne[T any](in *jsontext.Decoder, into *T) error {
	if err := json.UnmarshalDecode(in, into); err != nil {
		return err
	}
	switch token, err := in.ReadToken(); {
	case err == nil:
		return &jsontext.SyntacticError{ByteOffset: in.InputOffset() - int64(len(token.String())), Err: errors.New("more follows, but a file must hold one JSON value")}
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}

// unpack returns the text of a file that may be gzipped.
func unpack(raw io.Reader) (io.Reader, error) {
	src := bufio.NewReaderSize(raw, 16<<10)
	switch head, _ := src.Peek(4); { // The first Read meets the same error.
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return nil, errors.New("this is a zip archive. Unpack it and name the results inside")
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unzipped, err := gzip.NewReader(src)
		if err != nil {
			return nil, err
		}
		return text.Decode(unzipped), nil
	}
	return text.Decode(src), nil
}
