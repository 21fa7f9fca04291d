package relay_test

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/relay"
)

// The client opens no connection. Each call becomes a request to the model, and its reply that API's answer.
func ExampleClient() {
	client := relay.Client(func(_ context.Context, request evidence.Request) (evidence.Reply, error) {
		fmt.Println("asked:", request.Messages[0].Content)
		return evidence.Reply{Class: evidence.ClassResponse, Text: "Lima"}, nil
	})
	const call = `{"messages": [{"role": "user", "content": "The capital of Peru?"}]}`
	response, err := client.Post("http://127.0.0.1/v1/chat/completions", "application/json", strings.NewReader(call))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	fmt.Println(evidence.Member(body, "choices.0.message.content"))
	// Output:
	// asked: The capital of Peru?
	// Lima true
}
