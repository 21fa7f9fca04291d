package prompts

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

func (s *study) invariants() []harness.Invariant {
	// Blocks know no fields or lines, so three invariants share one more reading of the cases.
	reviewing := func(name string, part func(review) findings) harness.Invariant {
		return harness.WholePlan(name, func(harness.Design, iter.Seq[harness.Block]) error {
			r, err := s.reviews.get(s)
			if err != nil {
				return err
			}
			return part(r).err()
		})
	}
	return []harness.Invariant{
		reviewing("every case has the fields that the templates use", func(r review) findings { return r.fields }),
		reviewing("no two cases share an id", func(r review) findings { return r.ids }),
		reviewing("no template gives an expected answer away", func(r review) findings { return r.leaks }),
		harness.WholePlan("no two conditions send the same requests", checkDistinct),
		harness.WholePlan("each condition takes each place in the order equally often", checkBalance),
	}
}

// findings keeps the first few of what may be one mistake in every case.
type findings struct {
	first []string
	count int
}

const shownFindings = 5

func (f *findings) add(format string, args ...any) {
	if f.count++; f.count <= shownFindings {
		f.first = append(f.first, fmt.Sprintf(format, args...))
	}
}

func (f *findings) merge(other findings) {
	f.first, f.count = append(f.first, other.first...), f.count+other.count
}

func (f findings) err() error {
	if f.count == 0 {
		return nil
	}
	text := strings.Join(f.first, "\n  ")
	if more := f.count - len(f.first); more > 0 {
		text += fmt.Sprintf("\n  and %d more", more)
	}
	return errors.New(text)
}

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
	lines, leaks := map[fingerprint]int32{}, newLeakFinder(s)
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
		leaks.see(c)
	}
	r.leaks = leaks.findings()
	return r, nil
}

// fieldFault continues a sentence that starts with the case, or is empty.
func (s *study) fieldFault(c input.Case) string {
	for _, factor := range s.factors {
		if _, has := c.Fields[factor]; !has {
			return fmt.Sprintf("has no field %s, which factors names; it has %s", factor, fieldList(c))
		}
	}
	for _, asked := range s.conditions {
		for _, field := range asked.fields {
			if _, has := c.Fields[field]; !has {
				return fmt.Sprintf("has no field {{%s}}, which %s uses; it has %s", field, asked.using(field), fieldList(c))
			}
		}
		if len(asked.fields) > 0 && !anyFilled(asked.fields, c) {
			return fmt.Sprintf("leaves {{%s}} empty, so condition %s would ask nothing about it; fill it in, or remove the case", asked.fields[0], asked.name)
		}
		for _, m := range asked.messages {
			if m.role != "system" && m.blankFor(c) {
				return fmt.Sprintf("leaves {{%s}} empty, and with it %s of condition %s; fill it in, or remove the case", m.fields[0], m.title(), asked.name)
			}
			if len(asked.fields) == 0 {
				if field := misspelledField(m.text, c); field != "" {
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
		if _, has := c.Fields[input.FieldName(name)]; has {
			return input.FieldName(name)
		}
	}
	return ""
}

func fieldList(c input.Case) string { return strings.Join(slices.Sorted(maps.Keys(c.Fields)), ", ") }

// checkDistinct compares requests and not templates, so that a setting which only repeats the
// protocol's, or a field which is always empty, makes no difference.
func checkDistinct(design harness.Design, blocks iter.Seq[harness.Block]) error {
	var alike [][2]string
	for i, a := range design.Conditions {
		for _, b := range design.Conditions[i+1:] {
			alike = append(alike, [2]string{a, b})
		}
	}
	setup := evidence.Setup{Design: design}
	for block := range blocks {
		requests := map[string]harness.Request{}
		for _, job := range block.Jobs {
			requests[job.Condition] = setup.Request(job, nil)
		}
		alike = slices.DeleteFunc(alike, func(pair [2]string) bool { return !sameRequest(requests[pair[0]], requests[pair[1]]) })
		if len(alike) == 0 {
			return nil
		}
	}
	var found findings
	for _, pair := range alike {
		found.add("conditions %s and %s are identical in every case; give one its own template, parameters or role, or use repeats to ask twice", pair[0], pair[1])
	}
	return found.err()
}

func sameRequest(a, b harness.Request) bool {
	return a.Role == b.Role && a.MaxTokens == b.MaxTokens && a.Temperature.String() == b.Temperature.String() &&
		bytes.Equal(a.ExtraBody, b.ExtraBody) &&
		slices.EqualFunc(a.Messages, b.Messages, func(x, y harness.Message) bool { return x.Role == y.Role && x.Content == y.Content })
}

func checkBalance(design harness.Design, blocks iter.Seq[harness.Block]) error {
	type seat struct {
		condition string
		place     int
	}
	counts, total := map[seat]int{}, 0
	for block := range blocks {
		total++
		for place, job := range block.Jobs {
			counts[seat{job.Condition, place}]++
		}
	}
	n := len(design.Conditions)
	for _, condition := range design.Conditions {
		for place := range n {
			if got := counts[seat{condition, place}]; got < total/n || got > (total+n-1)/n {
				return fmt.Errorf("condition %s is in place %d in %d of %d blocks, want %d to %d", condition, place+1, got, total, total/n, (total+n-1)/n)
			}
		}
	}
	return nil
}
