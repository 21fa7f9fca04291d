package prompts

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/labspec/labspec/harness/input"
)

// A review is what one reading of the cases found wrong or doubtful.
type review struct {
	fields, ids, leaks findings
	// duplicates holds the numbers, from 1, of the cases whose id an earlier one has.
	duplicates map[int]bool
}

// A reviewCache holds a review for as long as the file of cases is unchanged.
type reviewCache struct {
	sync.Mutex
	review *review
	file   fs.FileInfo
}

func (c *reviewCache) get(s *study) (review, error) {
	c.Lock()
	defer c.Unlock()
	was, now := c.file, s.cases.stat()
	unchanged := (was == nil && now == nil) || (was != nil && now != nil && was.Size() == now.Size() && was.ModTime().Equal(now.ModTime()))
	if c.review == nil || !unchanged {
		r, err := s.review()
		if err != nil {
			return review{}, err
		}
		c.review, c.file = &r, now
	}
	return *c.review, nil
}

// A fingerprint stands in for a text in a set that has an entry per case.
type fingerprint [12]byte

func fingerprintOf(text string) fingerprint {
	sum := sha256.Sum256([]byte(text))
	return fingerprint(sum[:])
}

func (s *study) review() (review, error) {
	r, number := review{duplicates: map[int]bool{}}, 0
	lines, wordings := map[fingerprint]int32{}, s.wordings()
	for c, err := range s.cases.all() {
		if err != nil {
			return r, err
		}
		if fault := s.fieldFault(c); fault != "" {
			r.fields.add("%s %s", s.cases.title(c), fault)
		}
		number++
		id := fingerprintOf(c.ID)
		if first, seen := lines[id]; seen {
			r.duplicates[number] = true
			r.ids.add("%s is a duplicate of the id at %s; give each case its own", s.cases.title(c), s.cases.place(int(first)))
		} else {
			lines[id] = int32(c.Line)
		}
		s.doubtMessages(c, &r.fields)
		s.doubtScores(c, &r.fields)
		s.checkLeakedFields(c, &r.leaks)
		for _, w := range wordings {
			w.see(c, &r.leaks)
		}
	}
	for _, w := range wordings {
		w.report(&r.leaks)
	}
	return r, nil
}

// fieldFault continues a sentence that starts with the case, or is empty.
func (s *study) fieldFault(c input.Case) string {
	for _, factor := range s.factors {
		if _, has := c.Field(factor); !has {
			return fmt.Sprintf("has no field %s, which factors names; it has %s", factor, fieldList(c))
		}
	}
	for _, text := range s.episodeTexts() {
		for field := range text.Fields(c) {
			if _, has := c.Field(field); !has {
				return fmt.Sprintf("has no field {{%s}}, which is used by %s; it has %s", field, text.Name, fieldList(c))
			}
		}
	}
	for _, asked := range s.conditions {
		fields := asked.fields(c)
		for _, m := range asked.messages {
			for field := range m.Fields(c) {
				if _, has := c.Field(field); !has {
					return fmt.Sprintf("has no field {{%s}}, which %s of condition %s uses; it has %s", field, m.title(), asked.name, fieldList(c))
				}
			}
		}
		if len(fields) > 0 && !anyFilled(fields, c) {
			return fmt.Sprintf("leaves {{%s}} empty, so condition %s would ask nothing about it; fill it in, or remove the case", fields[0], asked.name)
		}
		for _, m := range asked.messages {
			if m.role != "system" && m.blankFor(c) {
				return fmt.Sprintf("leaves {{%s}} empty, and with it %s of condition %s; fill it in, or remove the case", slices.Collect(m.Fields(c))[0], m.title(), asked.name)
			}
			if len(fields) == 0 {
				if field := misspelledField(m.Text, c); field != "" {
					return fmt.Sprintf("never reaches the model, because %s of condition %s has the wrong braces; write {{%s}}", m.title(), asked.name, field)
				}
			}
		}
	}
	return ""
}

// misspelledField finds {question} or {{question in a template.
func misspelledField(text string, c input.Case) string {
	for _, after := range strings.Split(text, "{")[1:] {
		name, _, _ := strings.Cut(after, "}")
		if _, has := c.Field(name); has {
			return input.FieldName(name)
		}
	}
	return ""
}
