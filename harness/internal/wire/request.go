package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/draft"
)

// Body returns the JSON body of a request to an HTTP target.
func Body(target evidence.Target, request evidence.Request) ([]byte, error) {
	var d draft.Draft
	if err := Rewrite(&d, target, request); err != nil {
		return nil, err
	}
	return d.Body, nil
}

// Rewrite makes a draft's body that of [Body], and keeps what it can of the one that it has.
func Rewrite(d *draft.Draft, target evidence.Target, request evidence.Request) error {
	w := writer{body: d.Body[:0], last: d.History}
	d.History = draft.History{}
	w.extraBody = bytes.TrimSpace(request.ExtraBody)
	write, options := codecs[target.API].writeRequest, jsontext.AllowInvalidUTF8(false)
	if request.Native != nil {
		if request.Native.API != target.API || len(request.Messages) == 0 {
			return fmt.Errorf("the program's request has no messages in the %s API", target.API)
		}
		w.extraBody, write, options = nativeMembers(target, request), codecs[target.API].writeNative, lenientText
	}
	if len(w.extraBody) > 0 && json.Unmarshal(w.extraBody, &w.extra, options) != nil {
		return errors.New("extra_body is not a JSON object")
	}
	w.raw("{")
	w.field("model")
	w.text("", cmp.Or(request.Model, target.Model))
	write(&w, target, request)
	w.members(w.extraBody)
	w.raw("}")
	if w.err == nil {
		d.Body, d.History = w.body, w.written
	}
	return w.err
}

// A writer appends a body to one buffer. It keeps the first error.
type writer struct {
	body []byte
	// extra has the members of extraBody, which ends the body as it is spelled.
	extraBody jsontext.Value
	extra     map[string]jsontext.Value
	// last is what the buffer holds beyond the body's end, and written is what the body does.
	last, written draft.History
	// openRole is that of the message to which blocks can still be added.
	openRole string
	err      error
}

func (w *writer) fail(err error) { w.err = cmp.Or(w.err, err) }

func (w *writer) raw(syntax string) { w.body = append(w.body, syntax...) }

// next starts an element or a member: with a comma, unless it is the first.
func (w *writer) next(syntax string) {
	if last := w.body[len(w.body)-1]; last != '[' && last != '{' {
		w.raw(",")
	}
	w.raw(syntax)
}

// text writes syntax, and then a string.
func (w *writer) text(syntax, text string) {
	w.raw(syntax)
	var err error
	if w.body, err = jsontext.AppendQuote(w.body, text); err != nil {
		w.fail(errors.New("a message is not valid UTF-8"))
	}
}

// field starts a member of the body itself.
func (w *writer) field(name string) {
	if w.extra[name] != nil {
		w.fail(fmt.Errorf("extra_body sets a field that the request already has, %s; remove it there", name))
	}
	w.next("")
	w.text("", name)
	w.raw(":")
}

// set writes a member of the body whose value is fixed.
func (w *writer) set(name, value string) {
	w.field(name)
	w.raw(value)
}

// suggest is set for a member that some servers refuse, so extra_body may replace it.
func (w *writer) suggest(name, value string) {
	if w.extra[name] == nil {
		w.set(name, value)
	}
}

// members adds those of a valid object, or of nothing, to the open one.
func (w *writer) members(object jsontext.Value) {
	if object.Kind() == '{' && filled(object) {
		w.next("")
		w.body = append(w.body, bytes.TrimSpace(object[1:len(object)-1])...)
	}
}

// schema writes syntax, and then a JSON Schema as it is spelled: models follow its members' order.
func (w *writer) schema(syntax string, schema []byte) {
	if !isObject(schema) {
		w.fail(errors.New("a tool's parameters or the reply's schema is not a JSON object"))
	}
	w.body = append(append(w.body, syntax...), schema...)
}

// format writes a reply's format in a field that holds other settings too, such as the effort of
// reasoning. Those come from extra_body.
func (w *writer) format(field string, describe func()) {
	var others map[string]jsontext.Value
	if json.Unmarshal(w.extra[field], &others) == nil && others["format"] == nil {
		delete(w.extra, field)
		w.extraBody = jsonOf(w.extra)
	}
	w.set(field, `{"format":{"type":"json_schema",`)
	describe()
	w.raw("}")
	w.members(jsonOf(others))
	w.raw("}")
}

// tool writes a tool's members. The APIs differ in their name for the parameters.
func (w *writer) tool(tool evidence.Tool, parameters string) {
	w.text(`"name":`, tool.Name)
	if tool.Description != "" {
		w.text(`,"description":`, tool.Description)
	}
	if len(tool.Parameters) == 0 {
		tool.Parameters = []byte(`{"type":"object","properties":{}}`)
	}
	w.schema(parameters, tool.Parameters)
}

// settings writes the members that every API spells alike.
func (w *writer) settings(target evidence.Target, request evidence.Request) {
	w.field(target.TokenField)
	w.body = strconv.AppendInt(w.body, int64(cmp.Or(request.MaxTokens, 1024)), 10)
	if t := cmp.Or(request.Temperature, &evidence.Temperature{}); !t.Omit {
		w.field("temperature")
		w.body = strconv.AppendFloat(w.body, t.Value, 'f', -1, 64)
	}
	w.set("stream", strconv.FormatBool(target.Stream))
}

func isObject(value jsontext.Value) bool { return value.Kind() == '{' && value.IsValid() }

// usesTools reports whether a request offers tools, or holds a call of one.
func usesTools(request evidence.Request) bool {
	return len(request.Tools) > 0 || slices.ContainsFunc(request.Messages, func(m evidence.Message) bool {
		return len(m.ToolCalls) > 0 || m.Role == "tool"
	})
}
