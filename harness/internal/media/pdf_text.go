package media

import (
	"bytes"
	"compress/zlib"
	"encoding/ascii85"
	"io"
	"regexp"
	"sync"

	"golang.org/x/image/tiff/lzw"

	"github.com/labspec/labspec/evidence"
)

// textSizes spares each request a reading of its PDFs. It is by their hashes.
var textSizes sync.Map

// MostText bounds the bytes of text that a provider can extract from a PDF. Pages may share what they draw, so each is
// taken to have as much as the densest stream. It is 0 for a file that cannot be read, which is never sent.
func MostText(pdf evidence.Attachment) int64 {
	if size, known := textSizes.Load(pdf.SHA256); known {
		return size.(int64)
	}
	data, err := pdf.Read()
	if err != nil {
		return 0
	}
	var all, densest int64
	room := int64(mostUnpacked)
	for object := range bytes.SplitSeq(data, []byte("endstream")) {
		content, _ := io.ReadAll(io.LimitReader(unpacked(object), room)) // a damaged stream shows what it can
		room -= int64(len(content))
		size := textIn(content)
		all, densest = all+size, max(densest, size)
	}
	size := max(all, densest*int64(pdf.Pages))
	if room == 0 {
		size = mostUnpacked
	}
	textSizes.Store(pdf.SHA256, size)
	return size
}

var (
	streamStart = regexp.MustCompile(`>>\s*stream\r?\n?`)
	// drawsNoText matches the dictionary of an image, a font, or a stream of other objects.
	drawsNoText = regexp.MustCompile(`/Subtype\s*/(Image|Type1C|CIDFontType0C|OpenType)|/Length1|/ObjStm|/EmbeddedFile`)
	filterName  = regexp.MustCompile(`/(Flate|ASCII85|LZW)Decode`)
)

// unpacked reads the stream at the end of some objects, if that may be a part of a page.
func unpacked(objects []byte) io.Reader {
	start := streamStart.FindIndex(objects)
	if start == nil {
		return bytes.NewReader(nil)
	}
	dictionary := objects[max(bytes.LastIndex(objects[:start[0]], []byte("endobj")), 0):start[0]]
	if drawsNoText.Match(dictionary) {
		return bytes.NewReader(nil)
	}
	stream := bytes.TrimSuffix(bytes.TrimRight(objects[start[1]:], "\r\n"), []byte("~>")) // which ends ASCII85
	var content io.Reader = bytes.NewReader(stream)
	for _, filter := range filterName.FindAllSubmatch(dictionary, -1) {
		switch string(filter[1]) {
		case "ASCII85":
			content = ascii85.NewDecoder(content)
		case "LZW":
			content = lzw.NewReader(content, lzw.MSB, 8)
		default:
			inflated, err := zlib.NewReader(content)
			if err != nil {
				return bytes.NewReader(nil)
			}
			content = inflated
		}
	}
	return content
}

// textOperator shows text, or chooses its font. Other data, such as a colour profile, seldom has one by chance.
var textOperator = regexp.MustCompile(`[)>\]]\s*T[jJ]\s|\d\sTf\s`)

// textIn counts the bytes of the strings that a stream draws, and one more for each, since a space may follow it.
func textIn(content []byte) int64 {
	if !textOperator.Match(content) {
		return 0
	}
	var halves int64 // of bytes, as the digits of a string in hexadecimal are
	depth, inHex := 0, false
	for i := 0; i < len(content); i++ {
		switch c := content[i]; {
		case depth > 0 && c == '\\':
			i++
		case c == '(':
			depth++
		case depth > 0 && c == ')':
			depth--
			continue
		case depth == 0 && (c == '<' || c == '>'):
			inHex = c == '<'
		}
		if depth > 0 {
			halves += 2
		} else if inHex {
			halves++
		}
	}
	return halves / 2
}
