package wire

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness/internal/secret"
)

// A carry lays out an assistant's turn whose provider wants more back than its text and calls.
// Its data is a line with the API's name, and then a line for each part, in the turn's order:
//
//	kept {"type":"thinking",...}   what goes back as it came
//	text 12 {"phase":...}          the place of the next 12 bytes of text; the last such place takes the rest
//	call {"id":...}                the place of the next call
//
// The object at a place has members to add there. The text and the calls themselves come from the
// message, so a request shows what the evidence does. Lines are used because every later request
// reads them, and need not decode anything. Runs may store this form, so it cannot change.
type carry []part

type part struct {
	kind   partKind
	object jsontext.Value
	// text and call fill a place.
	text string
	call evidence.ToolCall
}

type partKind string

const (
	keptPart partKind = "kept"
	textPart partKind = "text"
	callPart partKind = "call"
)

// jsonOf marshals values that were read from a reply.
func jsonOf(members any) jsontext.Value {
	object, _ := json.Marshal(members, lenientText, json.Deterministic(true)) // they were JSON before
	return object
}

func (c carry) has(kind partKind) bool {
	return slices.ContainsFunc(c, func(p part) bool { return p.kind == kind })
}

// seal returns the carry with no key in it, or nil if there is nothing to carry.
func (c carry) seal(api evidence.API, keys secret.Keys) *evidence.Carry {
	if len(c) == 0 {
		return nil
	}
	data := []byte(api + "\n")
	for _, p := range c {
		object := jsontext.Value("{}")
		if p.object != nil {
			object = jsontext.Value(keys.Redact(string(p.object)))
		}
		// One line, with U+FFFD for what is not text.
		if object.Format(lenientText) != nil || !isObject(object) {
			return nil // redaction cut into an escape
		}
		data = append(append(data, p.kind...), ' ')
		if p.kind == textPart {
			data = fmt.Appendf(data, "%d ", len(p.text))
		}
		data = append(append(data, object...), '\n')
	}
	return &evidence.Carry{Data: data}
}

// carried returns the lines of a message's carry, if it has one for this API.
func carried(api evidence.API, message evidence.Message) []byte {
	if message.Carry == nil {
		return nil
	}
	name, lines, _ := bytes.Cut(message.Carry.Data, []byte("\n"))
	if string(name) != string(api) {
		return nil
	}
	return lines
}

// parts yields an assistant's turn in the order in which it goes back. Text without a place comes
// before the calls, and calls without one come last.
func (w *writer) parts(api evidence.API, message evidence.Message) iter.Seq[part] {
	return func(yield func(part) bool) {
		lines, text, calls := carried(api, message), message.Content, message.ToolCalls
		places := 0
		for line := range bytes.Lines(lines) {
			if bytes.HasPrefix(line, []byte(textPart)) {
				places++
			}
		}
		more := true
		emit := func(p part) { more = more && yield(p) }
		emitText := func(size int, object jsontext.Value) {
			for size < len(text) && !utf8.RuneStart(text[size]) {
				size++
			}
			if size > 0 || object != nil {
				emit(part{kind: textPart, text: text[:size], object: object})
			}
			text = text[size:]
		}
		emitCall := func(object jsontext.Value) {
			if places == 0 {
				emitText(len(text), nil)
			}
			if len(calls) > 0 {
				emit(part{kind: callPart, call: calls[0], object: object})
				calls = calls[1:]
			}
		}

		for line := range bytes.Lines(lines) {
			start := max(bytes.IndexByte(line, '{'), 0)
			kind, size, _ := bytes.Cut(bytes.TrimSpace(line[:start]), []byte(" "))
			object := jsontext.Value(bytes.TrimSpace(line[start:]))
			n, err := strconv.ParseUint(string(append([]byte{'0'}, size...)), 10, 31)
			if err != nil || !isObject(object) {
				kind = nil
			}
			switch partKind(kind) {
			case keptPart:
				emit(part{kind: keptPart, object: object})
			case callPart:
				emitCall(object)
			case textPart:
				if places--; places == 0 {
					n = uint64(len(text))
				}
				emitText(min(int(n), len(text)), object)
			default:
				w.fail(errors.New("the reasoning that goes back with an earlier turn is damaged"))
				return
			}
		}
		emitText(len(text), nil)
		for len(calls) > 0 {
			emitCall(nil)
		}
	}
}
