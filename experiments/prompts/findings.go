package prompts

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// findings keeps the first few of what may be one mistake in every case.
type findings struct {
	first  []string
	count  int
	doubts []doubt
}

// A doubt is a warning, in the words of the first case that raised it.
type doubt struct {
	topic, text string
	lastCase    string
	others      int
}

const shownFindings = 5

func (f *findings) add(format string, args ...any) {
	if f.count++; f.count <= shownFindings {
		f.first = append(f.first, fmt.Sprintf(format, args...))
	}
}

// addOnce is add for a mistake in the config, which each case would repeat.
func (f *findings) addOnce(format string, args ...any) {
	if finding := fmt.Sprintf(format, args...); f.count < shownFindings && !slices.Contains(f.first, finding) {
		f.add("%s", finding)
	}
}

func (f *findings) doubt(c input.Case, topic, format string, args ...any) {
	i := slices.IndexFunc(f.doubts, func(d doubt) bool { return d.topic == topic })
	if i < 0 {
		f.doubts = append(f.doubts, doubt{topic: topic, text: fmt.Sprintf(format, args...), lastCase: c.ID})
	} else if d := &f.doubts[i]; d.lastCase != c.ID {
		d.lastCase, d.others = c.ID, d.others+1
	}
}

// err is a [harness.Warning] if there are only doubts.
func (f findings) err() error {
	if f.count > 0 {
		lines := strings.Join(f.first, "\n  ")
		if more := f.count - len(f.first); more > 0 {
			lines += fmt.Sprintf("\n  and %d more", more)
		}
		return errors.New(lines)
	}
	var lines []string
	for _, d := range f.doubts {
		if d.others > 0 {
			d.text += " (and " + text.Count(d.others, "more case") + ")"
		}
		lines = append(lines, d.text)
	}
	if len(lines) == 0 {
		return nil
	}
	return harness.Warning(strings.Join(lines, ". Also, "))
}
