package media_test

import (
	"bytes"
	"compress/zlib"
	"encoding/ascii85"
	"encoding/base64"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/labspec/labspec/harness/internal/media"
)

const pages = "<</Type/Pages/Count 2>> <</Type /Page>> <</Type\n/Page/Parent 1 0 R>> <</Type/Outlines/Count 9>>"

func pdf(body string) []byte { return []byte("%PDF-1.7\n" + body + "\n%%EOF\n") }

// wholeFiles are by what New should find in them.
func wholeFiles() map[string][]byte {
	picture := image.NewGray(image.Rect(0, 0, 30, 20))
	var asPNG, asJPEG, asGIF, packed bytes.Buffer
	_, _, _ = png.Encode(&asPNG, picture), jpeg.Encode(&asJPEG, picture, nil), gif.Encode(&asGIF, picture, nil)
	packer := zlib.NewWriter(&packed)
	_, _ = packer.Write([]byte(pages + strings.Repeat(" ", 999) + "<</Type/Page>>"))
	_ = packer.Close()
	webp, _ := base64.StdEncoding.DecodeString("UklGRhwAAABXRUJQVlA4TA8AAAAvAAAAAAcQ/Y/+ByKi/wEA")
	return map[string][]byte{
		"image/png 30 20 0": asPNG.Bytes(), "image/jpeg 30 20 0": asJPEG.Bytes(), "image/gif 30 20 0": asGIF.Bytes(),
		"image/webp 1 1 0": webp, "application/pdf 0 0 2": pdf(pages),
		"application/pdf 0 0 3": pdf("<</Type/ObjStm>>stream\r\n" + packed.String() + "endstream"),
	}
}

func TestAWholeFileIsMeasuredAndACutOneRefused(t *testing.T) {
	for want, data := range wholeFiles() {
		a, err := media.New(data)
		if got := fmt.Sprint(a.MediaType, " ", a.Width, a.Height, a.Pages); got != want || err != nil {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
		for size := range len(data) - 2 {
			if _, err := media.New(data[:size]); err == nil {
				t.Errorf("%s is taken with only %d of its %d bytes", want, size, len(data))
			}
		}
	}
}

func TestWhatNoModelTakesIsRefused(t *testing.T) {
	flipped := wholeFiles()["image/png 30 20 0"]
	flipped[len(flipped)-20]++
	for want, data := range map[string][]byte{
		"is damaged":       flipped,
		"is encrypted":     pdf(pages + "/Encrypt 5 0 R"),
		"run git lfs pull": []byte("version https://git-lfs.github.com/spec/v1\n"),
		"convert it":       []byte("II*\x00 a TIFF"),
		"limit of 50 MB":   make([]byte, media.MaxBytes+1),
		"65535 by 65535":   []byte("GIF89a\xff\xff\xff\xff\x00\x00\x00"),
	} {
		if _, err := media.New(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}

func FuzzNew(f *testing.F) {
	for _, data := range wholeFiles() {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if a, err := media.New(data); err == nil && a.Pages == 0 && a.Width*a.Height == 0 {
			t.Errorf("%+v has no size by which to reserve its cost", a)
		}
	})
}

func TestTheTextOfADensePageIsCounted(t *testing.T) {
	page := "BT " + strings.Repeat(`(a (b) \) c) Tj <00410042> Tj 1 0 0 1 0 -2 Tm `, 5000) + "ET"
	const text = 5000 * (len("a (b) ) c") + len("\x00A\x00B"))
	var packed, printable bytes.Buffer
	packer := zlib.NewWriter(&packed)
	_, _ = packer.Write([]byte(page))
	_ = packer.Close()
	encoder := ascii85.NewEncoder(&printable)
	_, _ = encoder.Write(packed.Bytes())
	_ = encoder.Close()
	for filters, stream := range map[string]string{
		"": page, "/FlateDecode": packed.String(), "/ASCII85Decode /FlateDecode": printable.String() + "~>",
	} {
		const picture = "\n1 0 obj <</Subtype /Image>> stream\nBT (no text) Tj \nendstream endobj"
		a, err := media.New(pdf(pages + picture + "\n2 0 obj <</Filter [" + filters + "]>>\nstream\n" + stream + "\nendstream"))
		if got := int(media.MostText(a)); err != nil || got < 2*text || got > 3*text {
			t.Errorf("with the filters %q, got %d bytes (%v), want a little over %d on each of 2 pages", filters, got, err, text)
		}
	}
}

func TestAColourProfileIsNoText(t *testing.T) {
	profile := make([]byte, 500_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(profile)
	a, err := media.New(pdf(pages + "\n1 0 obj <</N 4>> stream\n" + string(profile) + "\nendstream"))
	if got := media.MostText(a); got != 0 || err != nil {
		t.Errorf("got %d bytes of text (%v), want none", got, err)
	}
}
