package media_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"

	"github.com/labspec/labspec/harness/internal/media"
)

func ExampleNew() {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 30, 20)))

	whole, err := media.New(file.Bytes())
	fmt.Println(whole.MediaType, whole.Width, whole.Height, err)
	_, err = media.New(file.Bytes()[:file.Len()-10])
	fmt.Println("scan.png", err)
	// Output:
	// image/png 30 20 <nil>
	// scan.png is damaged or cut short; copy or export it again
}
