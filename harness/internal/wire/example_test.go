package wire_test

import (
	"fmt"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
	"github.com/labspec/labspec/harness/internal/wire"
)

func ExampleAPI_Body() {
	target := evidence.Target{API: evidence.APIAnthropic, Model: "demo", TokenField: "max_tokens"}
	request := evidence.Request{Messages: []evidence.Message{{Role: "user", Content: "2 + 2?"}}}
	body, err := wire.Named(target.API).Body(target, request, wire.NoCaching)
	fmt.Println(string(body), err)
	// Output: {"model":"demo","temperature":0,"stream":false,"max_tokens":1024,"messages":[{"role":"user","content":"2 + 2?"}]} <nil>
}

// Some gateways report an error with the status of a success.
func ExampleAPI_Read() {
	response := wire.Response{Status: 200, Body: []byte(`{"error":{"code":429,"message":"Slow down."}}`)}
	reply := wire.Named(evidence.APIOpenAI).Read(response, secret.Keys{})
	fmt.Println(reply.Class, reply.InnerStatus, reply.Error)
	// Output: protocol_error 429 error inside HTTP 200: Slow down.
}
