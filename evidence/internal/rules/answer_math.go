package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A mathForm is an expected formula, tuple, interval or time, as plainMath writes it.
type mathForm string

var (
	command      = regexp.MustCompile(`\\[A-Za-z]+|sqrt|\b(?:sin|cos|tan|log|ln|pi)\b`)
	longWord     = regexp.MustCompile(`[A-Za-z]{4}|[^\x00-\x7f\pS\pPπθ]`)
	mathSign     = regexp.MustCompile(`[\d^=√π]|\A\W*[a-z](?: ?[-+/*] ?[a-z])*\W*\z`)
	latexCommand = regexp.MustCompile(`\\[A-Za-z]`)
	nameLike     = regexp.MustCompile(`[A-Z][A-Za-z]|\A[A-Z]-?\d`)
)

func isMathematics(expected string) bool {
	if latexCommand.MatchString(withoutFonts(expected)) {
		return true
	}
	bare := command.ReplaceAllString(expected, "^")
	return mathSign.MatchString(withoutFonts(expected)) && !longWord.MatchString(bare) && !nameLike.MatchString(bare)
}

var (
	trailingUnit = regexp.MustCompile(`([\d}a-z)])[\s\\,~]*\\(?:text|mbox|mathrm)\{ *[A-Za-z /]+\}(?:\^\{?\d\}?)?\z`)
	style        = regexp.MustCompile(`\\(?:left|right|[bB]igg?|displaystyle|q?quad)\b|\\[,;:! ()\[\]$%]|[$°%~]|\*\*`)
	symbols      = strings.NewReplacer(
		`\dfrac`, `\frac`, `\tfrac`, `\frac`, `\sqrt`, "√", "sqrt", "√", `\pi`, "π", "pi", "π", `\infty`, "∞",
		`\cdot`, "*", `\times`, "*", "×", "*", "·", "*", `\leq`, "≤", `\le`, "≤", "<=", "≤", `\geq`, "≥", `\ge`, "≥",
		">=", "≥", `\cup`, "∪", `\pm`, "±", `\theta`, "θ", "bmatrix", "pmatrix", `\{`, "⦃", `\}`, "⦄",
		"a.m.", "am", "p.m.", "pm", "AM", "am", "PM", "pm", " and ", ",",
	)
	listComma   = regexp.MustCompile(`,(\d)`)
	thousands   = regexp.MustCompile(`\d[\d,]*\d`)
	padded      = regexp.MustCompile(`\A0\d`)
	namedValue  = regexp.MustCompile(`\A[A-Za-zθ](?:\([a-z]\))?(?:=|\\in)([^=]+)\z`)
	atom        = regexp.MustCompile(`\A(?:√?[\d.]+|\pL|\\[a-z]+)\z`)
	bracketAtom = regexp.MustCompile(`([√^])\(([\d.]+|\pL)\)`)
	impliedMul  = regexp.MustCompile(`\*([\pL√(\\])`)
)

// plainMath writes LaTeX, Unicode and typed mathematics alike, without spacing, units or style. It does no algebra.
func plainMath(text string) string {
	text = strings.TrimSpace(plainNumbers(text))
	if !strings.Contains(text, ":") { // a time keeps its AM or PM
		text = trailingUnit.ReplaceAllString(strings.Trim(text, "$ "), "$1")
	}
	text = strings.ReplaceAll(withoutFonts(text), `\\`, ";")

	// In (1,2) the comma parts two values.
	if strings.ContainsAny(text, "([") || !groupedByCommas.MatchString(thousands.FindString(text)) {
		text = listComma.ReplaceAllString(text, ", $1")
	}

	var out strings.Builder
	done := 0
	for n := range numerals(text) {
		if !n.isName() && !n.isPart() && !padded.MatchString(n.body) { // in x^2/4 there is no fraction 2/4
			out.WriteString(text[done:n.start] + n.fraction())
			done = n.end
		}
	}
	text = symbols.Replace(style.ReplaceAllString(out.String()+text[done:], ""))
	text = strings.TrimRight(strings.Join(strings.Fields(text), ""), ".")
	text = withoutBraces(text, 0)
	return strings.ReplaceAll(impliedMul.ReplaceAllString(bracketAtom.ReplaceAllString(text, "$1$2"), "$1"), `\`, "")
}

// fraction spells equal values alike, as 1/2 for 0.5.
func (n numeral) fraction() string {
	if value := n.value(); value != nil {
		return value.RatString()
	}
	return n.text[n.start:n.end]
}

// maxBraces bounds the nesting that is read, and with it the time that reading takes.
const maxBraces = 16

// withoutBraces writes \frac{a}{b} as a/b, and puts a group in parentheses if it needs them.
func withoutBraces(latex string, depth int) string {
	if depth == maxBraces {
		return latex
	}
	var out strings.Builder
	argument := func() string {
		var content string
		content, latex = cutGroup(latex)
		return withoutBraces(content, depth+1)
	}
	for latex != "" {
		switch {
		case strings.HasPrefix(latex, `\frac`):
			latex = latex[len(`\frac`):]
			top := argument()
			if strings.ContainsAny(strings.TrimPrefix(top, "-"), "+-/±") {
				top = "(" + top + ")"
			}
			out.WriteString(top + "/" + grouped(argument()))
		case latex[0] == '{':
			out.WriteString(grouped(argument()))
		default:
			out.WriteByte(latex[0])
			latex = latex[1:]
		}
	}
	return out.String()
}

func grouped(text string) string {
	if text == "" || atom.MatchString(text) {
		return text
	}
	return "(" + text + ")"
}

// cutGroup splits off LaTeX's next argument: what is in braces, or one character.
func cutGroup(latex string) (content, rest string) {
	if !strings.HasPrefix(latex, "{") {
		_, size := utf8.DecodeRuneInString(latex)
		return latex[:size], latex[size:]
	}
	end := closingBrace(latex[1:])
	if end < 0 {
		return latex[1:], ""
	}
	return latex[1 : 1+end], latex[2+end:]
}

// unnamed drops the "x =" before a value, or before each of a list.
func unnamed(plain string) string {
	items := strings.Split(plain, ",")
	for i, item := range items {
		items[i] = namedValue.ReplaceAllString(item, "$1")
	}
	return strings.Join(items, ",")
}

func (f mathForm) compare(text string) reading {
	got, want := plainMath(text), string(f)
	if strings.Contains(want, ",") {
		got = plainMath(strings.ReplaceAll(text, " or ", ", ")) // the roots of an equation
	}
	sorted := func(list string) []string { return slices.Sorted(strings.SplitSeq(unnamed(list), ",")) }
	switch {
	case got == want, unnamed(got) == want, got == unnamed(want):
		return reading{right, text}
	case !strings.Contains(want, "=") && got[strings.LastIndexByte(got, '=')+1:] == want && !strings.Contains(got, ","):
		return reading{right, text}
	case !strings.ContainsAny(want, "([") && slices.Equal(sorted(got), sorted(want)):
		return reading{unclear, text} // only the question says whether the order counts
	}
	return reading{wrong, text}
}

var (
	inlineMath = regexp.MustCompile(`\$\$?[^$]+\$|\\[(\[](?:[^\\]|\\[^()\[\]])+\\[)\]]`)
	lastCopula = regexp.MustCompile(`\A.*(?:: |\b(?:is|are|was|be|equals|gives|get|at|on) )`)
)

func (f mathForm) marked(p passage) reading {
	got := f.compare(p.text)
	switch {
	case p.boxed || got.verdict != wrong:
		return got
	case p.opens:
		return reading{}
	}
	return f.inSentence(p.text)
}

// inSentence reads the last formula that is set as one, or else what the sentence ends by stating.
func (f mathForm) inSentence(sentence string) reading {
	sentence = reason.Split(sentence, 2)[0]
	start, end := len(lastCopula.FindString(sentence)), len(sentence)
	if all := inlineMath.FindAllStringIndex(sentence, -1); all != nil {
		if all[len(all)-1][0] >= start && f.compare(sentence[start:]).verdict != right {
			start, end = all[len(all)-1][0], all[len(all)-1][1]
		}
	}
	got := f.compare(sentence[start:end])
	before, after := sentence[:start], sentence[end:]
	switch {
	case ruledOut(before, after):
		got.verdict = wrong
	case got.verdict == right && (hedged(before, after) || bounded(before, after)):
		got.verdict = unclear
	case got.verdict == wrong && len(f) > 2 && strings.Contains(plainMath(sentence), string(f)):
		got.verdict = unclear
	}
	return got
}

func (f mathForm) unmarked(reply string) reading {
	end := f.compare(reply)
	if all := statements(reply); end.verdict == wrong && len(all) > 0 {
		end = f.inSentence(all[len(all)-1])
	}
	if end.verdict == right {
		return end
	}
	return cmp.Or(readBold(f, reply, end), end)
}
