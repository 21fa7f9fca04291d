package audit

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/labspec/labspec/evidence"
)

func gradeShape(s evidence.Scoring, answer string) (outcome evidence.Outcome, lure string, err error) {
	schema, err := resolvedSchema(string(s.Schema))
	if err != nil {
		return "", "", fmt.Errorf("its schema is not valid: %w", err)
	}
	var instance any
	if value := jsonOfReply(answer); nestedTooDeep(value) || json.Unmarshal(value, &instance) != nil {
		return evidence.FormatError, "", nil
	}
	if schema.Validate(instance) != nil {
		return evidence.Incorrect, "", nil
	}
	return evidence.Correct, "", nil
}

func nestedTooDeep(value jsontext.Value) bool {
	for decoder := jsontext.NewDecoder(bytes.NewReader(value)); decoder.StackDepth() <= 64; {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

var schemaCache = struct {
	sync.Mutex
	resolved map[string]*jsonschema.Resolved
}{resolved: map[string]*jsonschema.Resolved{}}

// resolvedSchema passes no loader, so evidence cannot make the audit open a file or an address.
func resolvedSchema(text string) (*jsonschema.Resolved, error) {
	schemaCache.Lock()
	defer schemaCache.Unlock()
	if resolved := schemaCache.resolved[text]; resolved != nil {
		return resolved, nil
	}
	schema := new(jsonschema.Schema)
	if err := schema.UnmarshalJSON([]byte(text)); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	if len(schemaCache.resolved) == maxPatterns {
		clear(schemaCache.resolved)
	}
	schemaCache.resolved[text] = resolved
	return resolved, nil
}
