package plan

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/media"
	"github.com/labspec/labspec/harness/internal/wire"
)

// A WorstCase is the most that a request can be billed for, beside its max_tokens.
type WorstCase struct {
	// Input bounds the tokens. None of a text is shorter than a byte, and an image counts by its pixels.
	Input int64
	// Cached and CachedLong say that it asks for a write to the prompt cache, and for one with the longer lifetime.
	Cached, CachedLong bool
	// Unbounded names a part whose cost has no bound, if it has one.
	Unbounded string

	model string
}

// These are room, in tokens, for a provider's own framing.
const (
	requestFraming = 64
	messageFraming = 16
	toolFraming    = 32
	toolsPreamble  = 600
)

// WorstCaseOf reads a request, with what a program wrote in its API's own form.
func WorstCaseOf(r evidence.Request) WorstCase {
	w := WorstCase{Input: requestFraming, Cached: r.Repeated != evidence.Prefix{}, model: r.Model}
	if len(r.Tools) > 0 || r.Schema != nil {
		w.Input += toolsPreamble + int64(toolFraming*len(r.Tools))
	}
	for _, m := range r.Messages {
		w.addMessage(m)
	}
	if r.Previous != nil { // a paused turn goes back with its request
		w.addMessage(evidence.Message{Content: r.Previous.Text, Carry: r.Previous.Carry})
	}
	if r.Native != nil { // which has the tools, the schema and the extra body
		var native struct{ Members jsontext.Value }
		decode(r.Native.Data, &native)
		w.addBody(native.Members)
		return w
	}
	w.addBody(r.ExtraBody)
	w.Input += int64(len(r.Schema))
	for _, tool := range r.Tools {
		w.Input += int64(len(tool.Name) + len(tool.Description) + len(tool.Parameters))
	}
	return w
}

// decode takes what fits. Whether a request is valid is for the server to say.
func decode[T any](data []byte, into *T) {
	_ = json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true))
}

func (w *WorstCase) addMessage(m evidence.Message) {
	size := messageFraming + len(m.Content) + len(m.ToolCallID)
	for _, part := range m.Parts {
		size += len(part.Text)
	}
	for _, call := range m.ToolCalls {
		size += toolFraming + len(call.ID) + len(call.Name) + len(call.Arguments)
	}
	if m.Carry != nil {
		size += len(m.Carry.Data)
	}
	if m.Native != nil { // which has the attachments
		w.noteCacheMarks(m.Native.Data)
		size = max(size, len(m.Native.Data)-w.addMedia(m.Native.Data))
	} else {
		for _, attachment := range m.Attachments {
			w.Input += mostTokens(w.model, attachment)
		}
	}
	w.Input += int64(size)
}

var longLifetime = regexp.MustCompile(`"ttl"\s*:\s*"\d+h"`)

func (w *WorstCase) noteCacheMarks(data []byte) {
	w.Cached = w.Cached || bytes.Contains(data, []byte(`"cache_control"`))
	w.CachedLong = w.CachedLong || bytes.Contains(data, []byte(`"ttl"`)) && longLifetime.Match(data)
}

// A contentPart is a message, a tool's result or a part of either, in any of the APIs.
type contentPart struct {
	Type    jsontext.Value `json:"type"`
	Content jsontext.Value `json:"content"`
	Output  jsontext.Value `json:"output"`
	Source  jsontext.Value `json:"source"`
}

// addMedia adds the tokens of the images and PDFs in a message, and returns the bytes that those stand for.
func (w *WorstCase) addMedia(content jsontext.Value) (imageBytes int) {
	if content.Kind() == '[' {
		var items []jsontext.Value
		decode(content, &items)
		for _, item := range items {
			imageBytes += w.addMedia(item)
		}
		return imageBytes
	}
	if content.Kind() != '{' {
		return 0
	}
	var part contentPart
	decode(content, &part)
	switch kind := textOf(part.Type); kind {
	case "image", "image_url", "input_image", "computer_screenshot":
		image, _ := wire.AttachmentIn(content)
		w.Input += mostTokens(w.model, image)
		return len(content)
	case "document", "file", "input_file", "input_audio", "audio_url", "video_url":
		if pdf, isInline := wire.AttachmentIn(content); isInline {
			w.Input += mostTokens(w.model, pdf)
			return len(content)
		}
		if textOf(member(part.Source, "type")) != "text" {
			w.Unbounded = fmt.Sprintf("a part of the type %q", kind) // its bytes say nothing of its tokens
		}
	}
	return w.addMedia(part.Content) + w.addMedia(part.Output)
}

func member(object jsontext.Value, name string) jsontext.Value {
	var members map[string]jsontext.Value
	decode(object, &members)
	return members[name]
}

func textOf(value jsontext.Value) (text string) {
	decode(value, &text)
	return text
}

// mostTokens bounds those of an attachment. An image of no known size counts as the largest that the model takes. A
// PDF's page is shown as a picture and as text, for which there is room for three full pages, or more if it has more.
func mostTokens(model string, a evidence.Attachment) int64 {
	const (
		// patch is the side, in pixels, of the smallest square that a provider counts as a token.
		patch = 28
		// extra covers the providers that count a small image at a flat or a higher rate.
		extra = 2500
		// A page is drawn at up to 200 dots an inch.
		pageWidth, pageHeight, pageText = 1700, 2400, 9000
	)
	most := int64(36_000)
	switch {
	case a.Pages > 0:
		page := evidence.Attachment{Width: pageWidth, Height: pageHeight}
		return int64(a.Pages)*mostTokens(model, page) + max(int64(a.Pages)*pageText, media.MostText(a))
	case strings.Contains(model, "gpt-4o-mini"):
		return 48_200 // it counts 33 times the usual tokens, for up to eight tiles
	case strings.Contains(model, "claude"):
		most = 4800
	}
	if a.Width == 0 {
		return most
	}
	return min(int64(a.Width/patch+1)*int64(a.Height/patch+1)+extra, most)
}

// pricedApart are the members of a body that can add to the bill, each with the values that do not.
var pricedApart = map[string][]string{
	"n":                  {"1"},
	"best_of":            {"1"},
	"service_tier":       {`"auto"`, `"default"`, `"flex"`, `"standard_only"`},
	"speed":              {`"standard"`},
	"inference_geo":      {`"global"`},
	"modalities":         {`["text"]`},
	"web_search_options": nil, "search_parameters": nil, "enable_search": nil, "plugins": nil,
	"mcp_servers": nil, "models": nil, "previous_response_id": nil, "conversation": nil,
}

// clientTool matches the types of the tools that the caller runs. The server runs any other, for a fee or more tokens.
var clientTool = regexp.MustCompile(
	`^(|function|custom|namespace|tool_search|local_shell|apply_patch|computer.*|(bash|text_editor|memory)_\d+)$`)

// addBody adds the members that go to the server beside the messages.
func (w *WorstCase) addBody(body []byte) {
	if len(body) == 0 {
		return
	}
	w.Input += int64(len(body))
	w.noteCacheMarks(body)
	var members map[string]jsontext.Value
	decode(body, &members)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		free, mayCost := pricedApart[name]
		if mayCost && !isOneOf(members[name], append([]string{"null", "false", "[]"}, free...)) {
			w.Unbounded = name
		}
	}
	if bytes.Contains(members["context_management"], []byte(`"compact`)) {
		w.Unbounded = "the server's compaction in context_management"
	}
	var tools []jsontext.Value
	decode(members["tools"], &tools)
	for _, tool := range tools {
		kind := textOf(member(tool, "type"))
		isLocal := textOf(member(member(tool, "environment"), "type")) == "local"
		if !clientTool.MatchString(kind) && !isLocal {
			w.Unbounded = fmt.Sprintf("the server's tool %q", kind)
		}
	}
}

func isOneOf(value jsontext.Value, spellings []string) bool {
	value = value.Clone()
	return value.Compact() == nil && slices.Contains(spellings, string(value))
}
