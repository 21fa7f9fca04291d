package input

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// readCases reads a series of objects, or of arrays of them. That covers
// JSON Lines and a JSON array, whatever the file is called.
func (s *jsonStream) readCases(to *collector) error {
	for {
		token, err := s.token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case token.Kind() == '[':
			err = s.readArray(to)
		default:
			err = s.readCase(token, to)
		}
		if err != nil {
			return err
		}
	}
}

// readArray reads the rest of an array of cases.
func (s *jsonStream) readArray(to *collector) error {
	for {
		token, err := s.token()
		if err != nil || token.Kind() == ']' {
			return err
		}
		if err := s.readCase(token, to); err != nil {
			return err
		}
	}
}

func (s *jsonStream) readCase(first jsontext.Token, to *collector) error {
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
		if fields[name], err = s.readField(name == to.idPath()); err != nil {
			return err
		}
	}
	delete(fields, "") // as in a table, the row numbers of pandas
	return to.add(fields, line)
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
	return withLF(token.String()), nil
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

// readJSONObject reads a file that starts with an object. That is the first
// case or holds them all, and only its end tells which.
func readJSONObject(file *textFile, to *collector) error {
	outline, err := newJSONStream(file.src).outline()
	if err != nil {
		return err
	}
	src, err := file.fromStart()
	switch {
	case err != nil:
		return err
	case outline.alone && len(outline.arrays) > 1:
		return problemAt(outline.secondLine, "any of %s could hold the cases. Keep one array of objects in the file", excerpts(outline.arrays))
	case outline.alone && len(outline.arrays) == 1:
		return newJSONStream(src).readCasesUnder(outline.arrays[0], to)
	case outline.alone && to.ID == "" && !outline.hasID:
		// It may hold a column, or a case, under each key.
		return problemAt(0, `the file is one object, with no id and no array of cases. Write the cases as an array of objects (in pandas, orient="records")`)
	}
	return newJSONStream(src).readCases(to)
}

// outline describes the object that a file starts with.
type outline struct {
	alone      bool // nothing follows it
	hasID      bool
	arrays     []string // the keys of its arrays of objects
	secondLine int      // where the second of them starts
}

func (s *jsonStream) outline() (o outline, err error) {
	err = s.eachMember(func(name string, value jsontext.Token) error {
		value = value.Clone()
		o.hasID = o.hasID || FieldName(name) == "id"
		if line := s.mark(); value.Kind() == '[' && (s.PeekKind() == '{' || s.PeekKind() == ']' && FieldName(name) == "cases") {
			if o.arrays = append(o.arrays, name); len(o.arrays) == 2 {
				o.secondLine = line
			}
		}
		return s.skipRest(value, true)
	})
	if err != nil {
		return o, err
	}
	if _, err = s.token(); errors.Is(err, io.EOF) {
		o.alone, err = true, nil
	}
	return o, err
}

func (s *jsonStream) readCasesUnder(key string, to *collector) error {
	return s.eachMember(func(name string, value jsontext.Token) error {
		if s.mark(); name == key && value.Kind() == '[' {
			return s.readArray(to)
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
