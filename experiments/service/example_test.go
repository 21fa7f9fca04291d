package service_test

import (
	"context"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/labspec/labspec/experiments/service"
	"github.com/labspec/labspec/fakes"
)

// The code under test takes its vendor's client. Here that is pointed at a scripted model on loopback.
func ExampleRoute() {
	server := fakes.NewServer(fakes.Always("Billing"))
	defer server.Close()
	client := openai.NewClient(option.WithBaseURL(server.URL), option.WithAPIKey("none"))

	fmt.Println(service.Route(context.Background(), client, "I was charged twice."))
	// Output: billing <nil>
}
