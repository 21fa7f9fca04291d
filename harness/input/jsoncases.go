package input

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// readCases reads a series of objects, or of arrays of them. That covers
// JSON Lines and a JSON array, whatever the file is called.
func (s *jsonStream) readCases(emit emitFunc) error {
	for {
		token, err := s.token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case token.Kind() == '[':
			err = s.readArray(emit)
		default:
			err = s.readCase(token, emit)
		}
		if err != nil {
			return err
		}
	}
}

// readArray reads the rest of an array of cases.
func (s *jsonStream) readArray(emit emitFunc) error {
	for {
		token, err := s.token()
		if err != nil || token.Kind() == ']' {
			return err
		}
		if err := s.readCase(token, emit); err != nil {
			return err
		}
	}
}

func (s *jsonStream) readCase(first jsontext.Token, emit emitFunc) error {
	line := s.mark()
	if first.Kind() != '{' {
		return problemAt(line, `%s is not a case. Write each as an object, such as {"id": "1", "question": "..."}`, excerpt(first.String()))
	}
	fields := map[string]string{}
	for {
		token, err := s.token()
		if err != nil {
			return err
		}
		if token.Kind() == '}' {
			break
		}
		name := FieldName(token.String())
		if _, ok := fields[name]; ok {
			return problemAt(s.mark(), "the case has two keys named %s. Rename or remove one", excerpt(name))
		}
		if len(fields) == maxColumns {
			return problemAt(line, "the case is over the limit of %d keys. Write the cases as an array of objects", maxColumns)
		}
		if fields[name], err = s.readField(name == "id"); err != nil {
			return err
		}
	}
	delete(fields, "") // as in a table, the row numbers of pandas
	if _, ok := fields["id"]; !ok {
		if len(fields) == 0 {
			return problemAt(line, "the case is empty. Give it an id, or remove it")
		}
		return problemAt(line, `the case has no key named id; it has %s. Write each case as an object with an "id"`, excerpts(slices.Sorted(maps.Keys(fields))))
	}
	return emit(fields, line)
}

// readField returns a value as the text that a table's cell would hold.
func (s *jsonStream) readField(isID bool) (string, error) {
	token, err := s.token()
	if err != nil {
		return "", err
	}
	switch token.Kind() {
	case 'n':
		return "", nil
	case '{', '[':
		if isID {
			return "", problemAt(s.mark(), "the id is a list or an object. Give each case an id that is text or a number")
		}
		return s.readNested(token)
	}
	text := token.String()
	if strings.Contains(text, "\r") {
		text = string(appendWithLF(nil, []byte(text)))
	}
	return trim(text), nil
}

// readNested returns the array or object that first opens as compact JSON
// with sorted keys, so that its layout does not reach a hash.
func (s *jsonStream) readNested(first jsontext.Token) (string, error) {
	start := s.InputOffset() - 1
	if err := s.skipRest(first, false); err != nil {
		return "", err
	}
	value := jsontext.Value(s.window.Bytes()[start-s.offset : s.InputOffset()-s.offset]).Clone()
	if err := value.Format(jsontext.ReorderRawObjects(true)); err != nil {
		return "", problemAt(s.markAt(start), "the value that starts here has the same key twice. Rename or remove one")
	}
	return string(value), nil
}

// skipRest reads to the end of the value that first starts.
func (s *jsonStream) skipRest(first jsontext.Token, forget bool) error {
	if kind := first.Kind(); kind != '{' && kind != '[' {
		return nil
	}
	for depth := s.StackDepth(); s.StackDepth() >= depth; {
		if _, err := s.token(); err != nil {
			return err
		}
		if forget {
			s.mark()
		}
	}
	return nil
}

// findCaseArray reads an object. If it is the whole file and holds one array
// of objects, it returns that array's key.
func (s *jsonStream) findCaseArray() (key string, found bool, err error) {
	var keys []string
	secondLine := 0
	err = s.eachMember(func(name string, value jsontext.Token) error {
		value = value.Clone()
		if line := s.mark(); value.Kind() == '[' && (s.PeekKind() == '{' || s.PeekKind() == ']' && FieldName(name) == "cases") {
			if keys = append(keys, name); len(keys) == 2 {
				secondLine = line
			}
		}
		return s.skipRest(value, true)
	})
	if err != nil {
		return "", false, err
	}
	if _, err := s.token(); !errors.Is(err, io.EOF) {
		return "", false, err
	}
	switch len(keys) {
	case 0:
		return "", false, nil
	case 1:
		return keys[0], true, nil
	}
	return "", false, problemAt(secondLine, "any of %s could hold the cases. Keep one array of objects in the file", excerpts(keys))
}

func (s *jsonStream) readCasesUnder(key string, emit emitFunc) error {
	return s.eachMember(func(name string, value jsontext.Token) error {
		if s.mark(); name == key && value.Kind() == '[' {
			return s.readArray(emit)
		}
		return s.skipRest(value, true)
	})
}

// eachMember reads an object. visit gets the first token of each value, and
// reads the rest.
func (s *jsonStream) eachMember(visit func(name string, value jsontext.Token) error) error {
	if _, err := s.token(); err != nil {
		return err
	}
	for {
		token, err := s.token()
		if err != nil || token.Kind() == '}' {
			return err
		}
		name := token.String()
		if token, err = s.token(); err != nil {
			return err
		}
		if err := visit(name, token); err != nil {
			return err
		}
	}
}
