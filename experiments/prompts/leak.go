package prompts

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/score"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// checkLeakedFields refuses the one certain leak: a condition that sends the field of an expected answer.
func (s *study) checkLeakedFields(c input.Case, found *findings) {
	for _, asked := range s.conditions {
		for _, field := range asked.fields(c) {
			for _, scorer := range s.scorers {
				switch answer := scorer.answerField; {
				case field == answer || field == "expected" || field == s.cases.options.Expected:
					found.addOnce("condition %s uses {{%s}}, which leaks every answer; remove it", asked.name, field)
				case strings.HasPrefix(answer, field+".") || strings.HasPrefix(field, answer+"."):
					found.doubt(c, "overlap "+field, "%s: {{%s}} overlaps the expected answer, %s, and may leak it; use a narrower field if it does", s.cases.title(c), field, answer)
				}
			}
		}
	}
}

// A wording is what a condition says to every case, and which of one score's answers are in it. They
// may be there by chance, so that is only warned of. A case's own fields are not searched: a passage
// may hold the answer to its question.
type wording struct {
	*study
	asked       condition
	scorer      scorer
	text, lower string
	// holds remembers, of the answers that occur in the text at all, whether they do as whole words.
	holds map[string]bool
	// named are the answers found, in count cases, from first on.
	named map[string]bool
	count int
	first input.Case
	omits bool
}

func (s *study) wordings() (all []*wording) {
	for _, asked := range s.conditions {
		var literals []string
		for _, m := range asked.messages {
			literals = append(literals, m.Literals...)
		}
		own := squeeze(strings.Join(literals, " \x00 ")) // no match spans a field
		for _, scorer := range s.scorers {
			all = append(all, &wording{study: s, asked: asked, scorer: scorer, text: own, lower: strings.ToLower(own), holds: map[string]bool{}, named: map[string]bool{}})
		}
	}
	return all
}

func squeeze(s string) string { return norm.NFC.String(strings.Join(strings.Fields(s), " ")) }

func (w *wording) see(c input.Case, found *findings) {
	answers := w.scorer.giveaways(c)
	switch i := slices.IndexFunc(answers, w.names); {
	case i < 0:
		w.omits = w.omits || len(answers) > 0
	case w.copies(c):
		found.doubt(c, "copy "+w.asked.name, "%s: condition %s has this case and its answer in a template, which may leak it; take worked examples from outside the cases",
			w.cases.title(c), w.asked.name)
	case !slices.Contains(w.labels, strings.ToLower(answers[i])):
		if w.count++; w.count == 1 {
			w.first = c
		}
		w.named[answers[i]] = true
	}
}

func (w *wording) names(answer string) bool {
	if !strings.Contains(w.lower, strings.ToLower(answer)) {
		return false
	}
	if _, known := w.holds[answer]; !known {
		// The choice A is not the article a.
		whole := harness.Scoring{Kind: evidence.ScoreContains, Expected: answer, Whole: true, IgnoreCase: utf8.RuneCountInString(answer) > 1}
		w.holds[answer] = score.PassesEcho(whole, w.text)
	}
	return w.holds[answer]
}

// shortestCopy keeps a word or a short phrase from counting as a copy of a case.
const shortestCopy = 12

// copies says that the templates hold the longest field that they take from the case.
func (w *wording) copies(c input.Case) bool {
	longest := ""
	for _, field := range w.asked.fields(c) {
		if value := valueOf(c, field); len(value) > len(longest) {
			longest = value
		}
	}
	return len(longest) >= shortestCopy && len(longest) <= len(w.text) && strings.Contains(w.lower, strings.ToLower(squeeze(longest)))
}

func (w *wording) report(found *findings) {
	// To name all of a few labels, as a classifier does, tells no case from another.
	if labels := !w.omits && 1 < len(w.named) && len(w.named) < w.count; w.count == 0 || labels {
		return
	}
	some := slices.Sorted(maps.Keys(w.named))[:min(len(w.named), shownFindings)]
	found.doubt(w.first, "words "+w.asked.name+" "+w.scorer.name, "%s: its answer may leak into a template of condition %s, which names the answers of %s, such as %q; "+
		"reword the template, or list under labels those that give nothing away", w.cases.title(w.first), w.asked.name, text.Count(w.count, "case"), some)
}
