package fakes

import (
	"context"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
)

// A Model is a transport that answers with a function of the request. It sees what a real model
// would, and never the expected answer. Its usage is one token for every four bytes.
type Model func(harness.Request) string

// Target implements harness.Transport.
func (Model) Target() harness.Target { return simulatedTarget }

// Send implements harness.Transport.
func (m Model) Send(_ context.Context, request harness.Request) harness.Reply {
	reply, size := Say(m(request)), 0
	for _, message := range request.Messages {
		size += len(message.Content)
	}
	input, output := int64(size+3)/4, int64(len(reply.Text)+3)/4
	reply.Usage = evidence.Usage{Input: &input, Output: &output, Total: new(input + output)}
	return reply
}

// Always is a model with one answer.
func Always(text string) Model { return func(harness.Request) string { return text } }

// Simulated is the model behind --fake. By reading the prompt it looks up a hand-over code, reviews
// code, judges two outputs, or answers the example's questions. To anything else it says UNKNOWN.
func Simulated() Model {
	return func(request harness.Request) string {
		for _, skill := range []func([]harness.Message) (string, bool){answerJudge, answerRecords, answerReview, answerQuestion} {
			if answer, understood := skill(request.Messages); understood {
				return answer
			}
		}
		return unknown
	}
}
