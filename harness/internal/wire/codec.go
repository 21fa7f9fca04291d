// Package wire writes request bodies and reads replies, as functions of bytes. For an outside program it
// also reads requests and writes replies. Each API has a codec.
package wire

import (
	"strings"

	"github.com/labspec/labspec/evidence"
)

// A codec is what differs between the APIs' bodies.
type codec struct {
	// writeRequest writes the members that follow the model's name.
	writeRequest func(*writer, evidence.Target, evidence.Request)
	// readReply returns what it could read even with an error, since the tokens were still spent.
	readReply func(body []byte) (completion, error)
	newJoiner func() joiner

	// The rest serve an outside program.

	// readMessages adds a body's messages to the call, and returns its other members.
	readMessages func(*Call, object) object
	// writeNative is writeRequest for a request that readMessages read.
	writeNative func(*writer, evidence.Target, evidence.Request)
	writeReply  func(*Call, evidence.Reply) object
	writeEvents func(*eventWriter, object)
}

var codecs = map[evidence.API]codec{
	evidence.APIOpenAI: {
		writeChat, readWhole[chatReply], func() joiner { return newChatJoiner() },
		readChatMessages, writeNativeChat, writeChatReply, writeChatEvents,
	},
	evidence.APIAnthropic: {
		writeAnthropic, readWhole[anthropicReply], func() joiner { return &anthropicJoiner{} },
		readAnthropicMessages, writeNativeAnthropic, writeAnthropicReply, writeAnthropicEvents,
	},
	evidence.APIResponses: {
		writeResponses, readWhole[responsesReply], func() joiner { return &responsesJoiner{} },
		readResponsesMessages, writeNativeResponses, writeResponsesReply, writeResponsesEvents,
	},
}

// APIOf returns the API that a URL's path ends in, or nothing.
func APIOf(path string) evidence.API {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return evidence.APIOpenAI
	case strings.HasSuffix(path, "/messages"):
		return evidence.APIAnthropic
	case strings.HasSuffix(path, "/responses"):
		return evidence.APIResponses
	}
	return ""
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
