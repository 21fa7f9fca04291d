package harness

import (
	"context"
	"fmt"

	"github.com/labspec/labspec/evidence"
)

// A Transport sends requests to one target. It must be safe for concurrent use.
type Transport interface {
	// Target says where requests go. It is stored in the evidence, so it must hold no key.
	Target() Target
	// Send makes at most one request, leaves it unchanged, and returns soon after ctx ends. A failure is a Reply too.
	Send(ctx context.Context, request Request) Reply
}

// Transports returns the transport of a role. It is called once for each role in the plan, before
// anything is sent.
type Transports func(role string) (Transport, error)

// Use serves every role with one transport.
func Use(transport Transport) Transports {
	return func(string) (Transport, error) { return transport, nil }
}

// Func makes a transport of your own Go function or agent. model names it in the evidence. An
// error is recorded, with its text, as a transport failure.
func Func(model string, answer func(context.Context, Request) (string, error)) Transport {
	return funcTransport{model, answer}
}

type funcTransport struct {
	model  string
	answer func(context.Context, Request) (string, error)
}

func (f funcTransport) Target() Target { return Target{API: evidence.APIFunc, Model: f.model} }

func (f funcTransport) Send(ctx context.Context, request Request) Reply {
	text, err := within(ctx, func() (string, error) { return f.answer(ctx, request) })
	if err != nil {
		return Reply{Class: evidence.ClassTransportError, Error: err.Error()}
	}
	return Reply{Class: evidence.ClassResponse, Text: text, Finish: evidence.FinishStop}
}

// guarded turns a panic into a recorded failure, so that it cannot take other replies with it.
func guarded(send func() Reply) (reply Reply) {
	defer func() {
		if cause := recover(); cause != nil {
			reply = Reply{Class: evidence.ClassTransportError, Error: fmt.Sprint("the transport panicked: ", cause)}
		}
	}()
	return send()
}
