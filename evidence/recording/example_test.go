package recording_test

import (
	"fmt"
	"log"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/recording"
)

// Check that the transcript which a reviewer reads is that of the calls which a test replays.
func Example() {
	folder, err := evidence.Open("../runs/format-3/recording")
	if err != nil {
		log.Fatal(err)
	}
	calls, err := recording.Calls(folder)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(calls), recording.CheckTranscript(folder, calls))
	// Output: 1 <nil>
}

func ExampleDescribe() {
	messages := []evidence.Message{{Role: "user", Content: "Which team handles refunds?"}}
	fmt.Print(recording.Describe(evidence.Request{Model: "small", Messages: messages}))
	// Output:
	// model: small
	// user:
	//     Which team handles refunds?
}
