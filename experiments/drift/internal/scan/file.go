package scan

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// A Digest identifies the bytes of a file as they are on disk.
type Digest struct {
	Path   string
	SHA256 string
	Bytes  int64
}

// File lets read consume the one JSON value in a file. Errors name the file.
func File(ctx context.Context, path string, read func(*Scanner)) (Digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return Digest{}, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return Stream(ctx, path, file, read)
}

// Stream is File for bytes that are already open. They may be gzipped, and in UTF-8, UTF-16 or
// UTF-32. Reading, hashing and unpacking run beside read, on another core.
func Stream(ctx context.Context, path string, raw io.Reader, read func(*Scanner)) (Digest, error) {
	hashed := &hashingReader{src: raw, hash: sha256.New()}
	text, err := decode(hashed)
	if err != nil {
		return Digest{}, fmt.Errorf("%s: %w", path, err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := New(readAhead(ctx, text))
	if s.Peek(); s.err == nil && s.pos == len(s.buf) {
		s.Fail(errors.New("the file is empty"))
	}
	read(s)
	if s.End(); s.err != nil {
		return Digest{}, fmt.Errorf("%s: %w", path, s.err)
	}
	return Digest{Path: path, SHA256: hex.EncodeToString(hashed.hash.Sum(nil)), Bytes: hashed.bytes}, nil
}

type hashingReader struct {
	src   io.Reader
	hash  hash.Hash
	bytes int64
}

func (r *hashingReader) Read(p []byte) (int, error) {
	n, err := r.src.Read(p)
	r.hash.Write(p[:n])
	r.bytes += int64(n)
	return n, err
}

// decode returns the text of raw as UTF-8 without a byte-order mark.
func decode(raw io.Reader) (io.Reader, error) {
	src := bufio.NewReaderSize(raw, 16<<10)
	head, _ := src.Peek(4) // The first Read meets the same error.
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	if starts("\x1f\x8b") {
		unzipped, err := gzip.NewReader(src)
		if err != nil {
			return nil, fmt.Errorf("byte 0: the gzip header is cut or damaged: %w", err)
		}
		src = bufio.NewReader(unzipped)
		head, _ = src.Peek(4)
	}
	// JSON starts with ASCII, so zero bytes give a wide encoding away even without a mark.
	zero := func(i int) bool { return i < len(head) && head[i] == 0 }
	switch {
	case starts("PK\x03\x04"):
		return nil, errors.New("this is a zip archive. Unpack it and name the results inside")
	case starts("\xef\xbb\xbf"):
		_, err := src.Discard(3)
		return src, err
	case zero(0) && zero(1):
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewDecoder().Reader(src), nil
	case zero(2) && zero(3):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder().Reader(src), nil
	case starts("\xfe\xff") || zero(0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(src), nil
	case starts("\xff\xfe") || zero(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(src), nil
	}
	return src, nil
}
