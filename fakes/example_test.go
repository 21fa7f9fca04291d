package fakes_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
)

// A script tests what your code does when a provider fails.
func ExampleScript() {
	script := fakes.Script(fakes.Status(429)).Then(fakes.Always("Lima"))
	for range 2 {
		reply := script.Send(context.Background(), harness.Request{})
		fmt.Printf("%s %d %q\n", reply.Class, reply.Status, reply.Text)
	}
	// Output:
	// http_error 429 ""
	// response 200 "Lima"
}

// A server puts a fake behind a real address, for any client of OpenAI's or Anthropic's APIs.
func ExampleNewServer() {
	shouting := fakes.Model(func(request harness.Request) string {
		return strings.ToUpper(request.Messages[0].Content)
	})
	server := fakes.NewServer(shouting)
	defer server.Close()

	client, err := transport.New(harness.Target{API: "anthropic", BaseURL: server.URL, Model: "any"}, "")
	if err != nil {
		log.Panic(err)
	}
	request := harness.Request{Messages: []harness.Message{{Role: "user", Content: "hello"}}}
	reply := client.Send(context.Background(), request)
	fmt.Println(reply.Text, "from", reply.ServedModel)
	// Output: HELLO from labspec-simulated
}
