// Package workload is the dialogue that the floor and labspec both hold.
package workload

import "strings"

// The opening, and the one tool.
const (
	System      = "You help the customers of a shop."
	Task        = "Look up each of my orders."
	Tool        = "lookup"
	Description = "Looks up an order."
	Schema      = `{"type":"object","properties":{"order":{"type":"string"}},"required":["order"]}`
)

// Result is what every call of the tool returns: 1,000 bytes.
var Result = strings.Repeat(`{"item": "desk lamp", "status": "shipped today"},`+"\n", 20)
