package rules

import (
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A numberForm is an expected number, perhaps with a unit.
type numberForm struct {
	value     *big.Rat
	unit      string
	tolerance float64
}

var (
	currencyOnly = regexp.MustCompile(`\A(?:[\s+\\(]|\p{Sc}|[a-z] ?=)*\z`)
	unitOnly     = regexp.MustCompile(`\A(?:\\?%|°[CF]?|(?: +[\pL/.]+(?:\^\{?\d\}?)?){1,3}|[\s$.]|\\\)|\p{Sc})*\z`)
	unitAfter    = regexp.MustCompile(`\A[\s\\$~,]*?(%|°[CF]?|\pL+)`)
	paddedCode   = regexp.MustCompile(`\A0\d{3}`)
)

func expectedNumber(expected string, tolerance float64) (numberForm, bool) {
	n, ok := soleNumber(spacedFonts(expected))
	if !ok || n.value() == nil || paddedCode.MatchString(n.body) {
		return numberForm{}, false
	}
	ok = currencyOnly.MatchString(n.text[:n.start]) && unitOnly.MatchString(n.text[n.end:])
	return numberForm{value: n.value(), unit: n.unit(), tolerance: tolerance}, ok
}

// unit is the word or the sign after a numeral and its scale.
func (n numeral) unit() string {
	match := unitAfter.FindStringSubmatch(scaleWord.ReplaceAllString(n.after(), ""))
	switch {
	case match == nil:
		return ""
	case strings.EqualFold(match[1], "percent"):
		return "%"
	}
	return strings.ToLower(match[1])
}

// sameUnit allows a unit to be left out, to be plural, or to be written out, as kilograms for kg.
func sameUnit(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	if a == "" || a == b || a+"s" == b || b == "°" || a == "°" || strings.HasPrefix(b, "degree") {
		return true
	}
	if a[0] != b[0] || len(b) <= 3 || len(a) == 1 && strings.HasPrefix(b, "milli") {
		return false
	}
	for _, letter := range a {
		var found bool
		if _, b, found = strings.Cut(b, string(letter)); !found {
			return false
		}
	}
	return true
}

// compare takes a bound or a guess at the expected value as unclear, since only the question says if that will do.
func (f numberForm) compare(n numeral) verdict {
	got := f.compareValue(n)
	if got == right && (bounded(n.before(), n.after()) || onlyPossible(n.before(), n.after())) {
		return unclear
	}
	return got
}

func (f numberForm) compareValue(n numeral) verdict {
	value, unit := n.value(), n.unit()
	if value == nil {
		return wrong
	}
	is := func(value *big.Rat, times, over int64) bool {
		return value != nil && within(new(big.Rat).Mul(value, big.NewRat(times, over)), f.value, f.tolerance)
	}
	// 1.234 is a thousand times more in much of the world, and 1,234 as much less.
	swapped := numeral{negative: n.negative, body: strings.NewReplacer(".", ",", ",", ".").Replace(n.body)}
	// The question may have asked for millions.
	unscaled := numeral{negative: n.negative, body: n.body}
	switch {
	case is(value, 1, 1) && sameUnit(unit, f.unit):
		return right
	case unit == "%" && f.unit == "" && is(value, 1, 100), unit == "" && f.unit == "%" && is(value, 100, 1):
		return right
	case is(value, 1, 1), is(swapped.value(), 1, 1), is(unscaled.value(), 1, 1):
		return unclear
	}
	return wrong
}

// listed is what stands between two numbers of a list, a range or a compound measure.
var listed = regexp.MustCompile(`(?i)\A[\s)$%°*]*(?:(?:\pL+ ?)?,? ?\(?\b(?:or|and|to)\b` +
	`(?: maybe| perhaps| possibly)?|[,;&、或]|h|hours?|minutes?|feet|ft)[\s(\\*\p{Sc}]*\z`)

// pick reads found[i] as the answer. The others of its sentence can only make that unclear.
func (f numberForm) pick(found []numeral, i int) reading {
	n := found[i]
	joined := func(a, b int) bool {
		if a < 0 || b == len(found) || !listed.MatchString(n.text[found[a].end:found[b].start]) {
			return false
		}
		return found[a].shortest() != found[b].shortest()
	}
	got := reading{f.compare(n), n.shortest()}
	switch {
	case !n.standsAlone():
		got.verdict = wrong
	case got.verdict == right && (joined(i-1, i) || joined(i, i+1)):
		got.verdict = unclear
	}
	if got.verdict == wrong && slices.ContainsFunc(found, f.isAlone) {
		got.verdict = unclear
	}
	return got
}

func (f numberForm) isAlone(n numeral) bool { return f.compareValue(n) == right && n.standsAlone() }

// offered returns the quantities of a sentence that it does not rule out.
func offered(sentence string) []numeral {
	return slices.DeleteFunc(quantities(strings.ReplaceAll(sentence, "**", "")), func(n numeral) bool {
		return ruledOut(n.before(), n.after())
	})
}

func offersNumber(text string) bool { return len(offered(text)) > 0 }

var (
	gluedLetter = regexp.MustCompile(`\d[A-Za-z](?:\W|\z)`)
	approximate = `(?:[\s\\(\[*_"~≈]|\p{Sc}|about|approximately|around|roughly|exactly)*\z`
	leadsAnswer = regexp.MustCompile(`\A(?:[a-z] ?=)?` + approximate)
	afterCopula = regexp.MustCompile(copula + approximate)
)

func (f numberForm) marked(p passage) reading {
	text := spacedFonts(p.text)
	if p.boxed {
		text = text[strings.LastIndexByte(text, '=')+1:]
		if n, ok := soleNumber(text); ok && !gluedLetter.MatchString(text) {
			return reading{f.compare(n), n.shortest()}
		}
		if strings.Contains(p.text, " or ") && slices.ContainsFunc(offered(p.text), f.isAlone) {
			return reading{unclear, p.text}
		}
		return cmp.Or(f.inWords(text), reading{wrong, p.text})
	}
	found := offered(mainClause(text, offersNumber))
	switch {
	case len(found) == 0:
		return f.inWords(text)
	case leadsAnswer.MatchString(found[0].text[:found[0].start]) && found[0].standsAlone():
		return f.pick(found, 0)
	case p.opens:
		return reading{}
	}
	return f.inSentence(text, "")
}

// closingStatements is how far from its end a reply's last number may be.
const closingStatements = 3

func (f numberForm) unmarked(reply string) reading {
	all := statements(spacedFonts(reply))
	var end reading
	for i := len(all) - 1; i >= max(0, len(all)-closingStatements) && end.verdict == absent; i-- {
		end = f.inSentence(all[i], strings.Join(all[:i], "\n"))
	}
	if len(all) > 0 {
		end = cmp.Or(end, f.inWords(all[len(all)-1]))
	}
	// A reply may give the number alone, and then explain it.
	firstLine, rest, _ := strings.Cut(reply, "\n")
	if _, alone := expectedNumber(firstLine, 0); alone && hasLetter(rest) && !hasLetter(firstLine) {
		if !revision.MatchString(rest) {
			return f.marked(passage{text: firstLine})
		}
	}
	return readBold(f, reply, end)
}

// inSentence finds the number that a sentence states: a bold one, the last that follows a word such as "is", the one
// that the earlier text has just worked out, or the only one that is no circumstance.
func (f numberForm) inSentence(sentence, earlier string) reading {
	found := offered(mainClause(sentence, offersNumber))
	if len(found) == 0 {
		if len(quantities(sentence)) > 0 {
			return reading{wrong, ""}
		}
		return reading{}
	}
	if bold := boldPassages(sentence); len(bold) == 1 && len(found) > 1 && offersNumber(bold[0]) {
		return f.inSentence(bold[0], earlier)
	}
	last := len(found) - 1
	for i, n := range slices.Backward(found) {
		if afterCopula.MatchString(n.before()) && n.standsAlone() {
			return f.pick(found, i)
		}
	}
	if last == 0 {
		return f.pick(found, 0)
	}
	result := lastNumber(earlier)
	if i := slices.IndexFunc(found, func(n numeral) bool { return n.shortest() == result }); i >= 0 {
		return f.pick(found, i)
	}
	if main := slices.DeleteFunc(slices.Clone(found), numeral.isCircumstance); len(main) == 1 {
		return f.pick(found, slices.IndexFunc(found, func(n numeral) bool { return n.start == main[0].start }))
	}
	got := f.pick(found, last)
	got.verdict = min(got.verdict, unclear)
	return got
}

var preposition = regexp.MustCompile(`(?i)\b(?:in|for|after|over|per|every) \z`)

// isCircumstance is true of "in 7 days".
func (n numeral) isCircumstance() bool { return preposition.MatchString(n.before()) && n.unit() != "" }

var (
	smallNumbers = strings.Fields("zero one two three four five six seven eight nine ten eleven twelve thirteen " +
		"fourteen fifteen sixteen seventeen eighteen nineteen")
	tens        = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")
	numberWords = regexp.MustCompile(`\b(?:(` + strings.Join(tens, "|") + `)(?:[- ](` +
		strings.Join(smallNumbers[1:10], "|") + `))?|(` + strings.Join(smallNumbers, "|") + `))\b`)
	// notCounting finds "one" as a pronoun, and fractions such as two thirds.
	notCounting = regexp.MustCompile(`\pL.*\bone\b|\bone\b.*\pL|\b(?:half|halves|thirds?|quarters?|\w+ths)\b|\d-\pL`)
)

// inWords reads a text whose only number is an English word below a hundred.
func (f numberForm) inWords(text string) reading {
	text = numberWords.ReplaceAllStringFunc(strings.ToLower(text), func(words string) string {
		parts := numberWords.FindStringSubmatch(words)
		value := max(0, slices.Index(smallNumbers, parts[2]+parts[3]))
		if parts[1] != "" {
			value += 20 + 10*slices.Index(tens, parts[1])
		}
		if value == 1 && len(text) > len("one.") {
			return words
		}
		return strconv.Itoa(value)
	})
	n, ok := soleNumber(text)
	if !ok || notCounting.MatchString(text) || ruledOut(n.before(), n.after()) || gluedLetter.MatchString(text) {
		return reading{}
	}
	return reading{f.compare(n), n.shortest()}
}
