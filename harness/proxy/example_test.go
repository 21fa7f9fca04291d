package proxy_test

import (
	"context"
	"fmt"
	"log"

	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/proxy"
)

// The program knows nothing of labspec. It finds the proxy in OPENAI_BASE_URL, asks its question there, and prints the
// answer. In an experiment, call Run from a [harness.Agent], with the task and the model that the agent is given.
func ExampleProgram_Run() {
	model := func(_ context.Context, request harness.Request) (harness.Reply, error) {
		fmt.Println("the model is asked:", request.Messages[0].Content)
		return fakes.Say("Lima"), nil
	}
	program := proxy.Program{Args: []string{"go", "run", "testdata/agent.go"}, Stdin: "What is the capital of Peru?"}
	answer, err := program.Run(context.Background(), harness.Task{}, model)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the program prints:", answer)
	// Output:
	// the model is asked: What is the capital of Peru?
	// the program prints: Lima
}
