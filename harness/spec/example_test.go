package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/labspec/labspec/experiments/prompts"
	"github.com/labspec/labspec/fakes"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/spec"
)

// Rehearse an experiment on a fake model, and put a hypothesis to the run. In a Ginkgo spec, that is
// Expect(dir).To(spec.ShowBetter("terse", "plain")).
func Example() {
	config := prompts.Config{
		Conditions: []prompts.Condition{
			{Name: "plain", User: "What is {{id}} + 1?"},
			{Name: "terse", User: "Only the number: {{id}} + 1"},
		},
	}
	for n := range 20 {
		config.Cases = append(config.Cases, prompts.Case{ID: fmt.Sprint(n), Expected: fmt.Sprint(n + 1)})
	}
	model := fakes.Model(func(request harness.Request) string {
		var n int
		if _, err := fmt.Sscanf(request.Messages[0].Content, "Only the number: %d", &n); err != nil {
			return "I would rather not say."
		}
		return fmt.Sprint(n + 1)
	})

	dir := spec.Simulate(prompts.New(config), model)
	fmt.Println(spec.ShowBetter("terse", "plain").Match(dir))
	// Output: true <nil>
}

// In a test, hand the client to the code that calls a model. A vendor's library takes it as an option.
func ExampleClient() {
	_ = func(t *testing.T) {
		client := spec.Client(t, spec.Mask(`\d{4}-\d\d-\d\d`)) // today's date is in the prompt
		const body = `{"model": "gpt-4.1-mini", "messages": [{"role": "user", "content": "Route this ticket."}]}`

		reply, err := client.Post("https://api.example.com/v1/chat/completions", "application/json",
			strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		_ = reply.Body.Close()
	}
}
