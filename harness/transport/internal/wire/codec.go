// Package wire writes request bodies and reads replies, as pure functions of bytes. Each API has a
// codec in a file of its own.
package wire

import "github.com/labspec/labspec/evidence"

// A codec is what differs between the APIs' bodies.
type codec struct {
	// writeRequest writes the members that follow the model's name.
	writeRequest func(*writer, evidence.Target, evidence.Request)
	// readReply returns what it could read even with an error, since the tokens were still spent.
	readReply func(body []byte) (completion, error)
	newJoiner func() joiner
}

var codecs = map[evidence.API]codec{
	evidence.APIOpenAI:    {writeChat, readWhole[chatReply], func() joiner { return newChatJoiner() }},
	evidence.APIAnthropic: {writeAnthropic, readWhole[anthropicReply], func() joiner { return &anthropicJoiner{} }},
	evidence.APIResponses: {writeResponses, readWhole[responsesReply], func() joiner { return &responsesJoiner{} }},
}

// A wholeReply is an API's reply, as it was decoded or as a stream's events add up to it.
type wholeReply interface {
	completion() (completion, error)
}

func readWhole[R wholeReply](body []byte) (completion, error) {
	var reply R
	if err := decode(body, &reply); err != nil {
		return completion{}, err
	}
	return reply.completion()
}
