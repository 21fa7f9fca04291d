//go:build unix

package mcp_test

import (
	"context"
	"fmt"
	"log"

	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/mcp"
)

// Plan an episode with a server's tools, and then call one as a run would for the model.
func Example() {
	ctx := context.Background()
	server := mcp.Server{Command: []string{"sh", "shop.sh"}}
	tools, err := server.Tools(ctx, "testdata")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("offered:", tools[0].Name) // which the server calls shop.refund

	// A run does this for each episode, once the experiment's Environments has mcp.Open.
	shop, err := mcp.Open("testdata")(ctx, server.Setup(tools))
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = shop.Close() }()
	fmt.Println(shop.Call(ctx, harness.ToolCall{Name: "shop_refund", Arguments: `{"order": "A17"}`}))
	// Output:
	// offered: shop_refund
	// Refunded. <nil>
}
