// Package wire writes request bodies and reads replies, as pure functions of bytes.
package wire

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// Body returns the JSON body of a request to an HTTP target. It appends to one buffer, because
// it runs for every request and one member's name is a setting.
func Body(target evidence.Target, request evidence.Request) ([]byte, error) {
	size := 256 + len(request.ExtraBody)
	for _, message := range request.Messages {
		size += 48 + len(message.Content) + len(message.Content)/16
	}
	body := make([]byte, 0, size)
	valid := true
	add := func(syntax, text string) {
		var err error
		body, err = jsontext.AppendQuote(append(body, syntax...), text)
		valid = valid && err == nil
	}

	add(`{"model":`, cmp.Or(request.Model, target.Model))
	body = append(body, `,"messages":[`...)
	var system []string
	for _, message := range request.Messages {
		if target.API == evidence.APIAnthropic && message.Role == "system" {
			system = append(system, message.Content)
			continue
		}
		add(`{"role":`, message.Role)
		add(`,"content":`, message.Content)
		body = append(body, "},"...)
	}
	body = append(bytes.TrimSuffix(body, []byte(",")), ']')
	if system != nil {
		add(`,"system":`, strings.Join(system, "\n\n"))
	}
	add(",", target.TokenField)
	body = strconv.AppendInt(append(body, ':'), int64(cmp.Or(request.MaxTokens, 1024)), 10)
	if t := cmp.Or(request.Temperature, &evidence.Temperature{}); !t.Omit {
		body = strconv.AppendFloat(append(body, `,"temperature":`...), t.Value, 'f', -1, 64)
	}
	body = append(body, `,"stream":false`...)
	if !valid {
		return nil, errors.New("a message is not valid UTF-8")
	}
	return closeWith(body, bytes.TrimSpace(request.ExtraBody))
}

// closeWith ends an open object with the members of extra.
func closeWith(body, extra []byte) ([]byte, error) {
	if len(extra) == 0 || string(extra) == "null" {
		return append(body, '}'), nil
	}
	if extra[0] != '{' || !jsontext.Value(extra).IsValid() {
		return nil, errors.New("extra_body is not a JSON object")
	}
	if members := bytes.TrimSpace(extra[1 : len(extra)-1]); len(members) > 0 {
		body = append(append(body, ','), members...)
	}
	if body = append(body, '}'); !jsontext.Value(body).IsValid() {
		return nil, errors.New("extra_body sets a field that the request already has; remove it there")
	}
	return body, nil
}
