package fake_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/labspec/labspec/experiments/drift/internal/fake"
)

func ExampleWrite() {
	var file bytes.Buffer
	if err := fake.Write(&file, 2, 3, 100, 1); err != nil {
		log.Fatal(err)
	}
	fmt.Println(bytes.Count(file.Bytes(), []byte(`"task_id"`)), "dialogues")
	// Output: 6 dialogues
}
