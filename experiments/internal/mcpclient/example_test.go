package mcpclient_test

import (
	"fmt"

	"github.com/labspec/labspec/experiments/internal/mcpclient"
	"github.com/labspec/labspec/harness"
)

// A config may name a tool as the server does, though a model's API allows no dot in a name.
func ExampleClient_IndexOf() {
	offered := []harness.Tool{{Name: "orders_find"}, {Name: "orders_refund"}}
	fmt.Println(mcpclient.Client{}.IndexOf(offered, "orders.refund"))
	// Output: 1
}
