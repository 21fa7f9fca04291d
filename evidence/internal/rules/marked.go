package rules

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// nearby is how many bytes beside a word the rules look at, which keeps their time in proportion to a reply's length.
const nearby = 48

func head(text string) string { return text[:min(len(text), nearby)] }
func tail(text string) string { return text[max(0, len(text)-nearby):] }

// A passage is a part of a reply that it marks as its answer.
type passage struct {
	text string
	// boxed says that the text is LaTeX, and nothing but the answer.
	boxed bool
	// opens says that its label begins the reply, and so may head a whole solution.
	opens bool
	// unfinished says that it runs to the reply's very end.
	unfinished bool
}

var (
	// answerLabel is a heading or a tag, as the first group, or else the start of a sentence that states the answer.
	answerLabel = regexp.MustCompile(`(?im)(\banswers?["*_]* ?(?::|=|-+ |—)|^[#* ]*(?:final )?answer[* ]*$|<answer>|` +
		`^#### *(?:$|[^\pL*\s])|答案[是为:])|(?:^|\b(?:the|my|our|final|correct|right|best) )answers?` +
		`(?: (?:to|for|here)(?: [a-z]+){0,4}?)? (?:is|are|(?:would|should|must|will) be)\b`)
	sentenceEnd = regexp.MustCompile(`\n|</answer>|。|(?:[^\s.]{3}|[\d)$%*]|\b[Nn]o)[.!?]["*_)]* +[^a-z\s]`)
	boldText    = regexp.MustCompile(`\*\*([^*\n]+)\*\*(:?)`)
	betweenBox  = regexp.MustCompile(`\A(?:[\s$,]|\\[()]|\\q?quad|\\text\{|\})*(or|and|,)(?:[\s$}]|\\[()]|\\q?quad)*\z`)
)

// markedPassages returns the reply's box and what follows its labels, the one to prefer first. That is the latest,
// but that a sentence about the answer does not displace a box.
func markedPassages(reply string) []passage {
	box, boxEnd := lastBoxes(reply)
	var passages []passage
	end := len(reply)
	for _, at := range slices.Backward(findLabels(reply)) {
		start := at[1]
		if strings.HasPrefix(reply[at[0]:], "#### ") && !strings.HasSuffix(strings.ToLower(reply[:start]), "answer") {
			start = at[0] + len("####")
		}
		rest := strings.TrimLeft(reply[start:end], " \t\r\n:*_")
		text, _ := cutSentence(rest)
		isHeading := at[2] >= 0
		if text != "" && (box == "" || isHeading && at[0] >= boxEnd) {
			passages = append(passages, passage{
				text:       text,
				opens:      isHeading && strings.Trim(tail(reply[:at[0]]), "#*_ ") == "",
				unfinished: end == len(reply) && len(text) == len(rest),
			})
		}
		end = at[0]
	}
	if box != "" {
		passages = append(passages, passage{text: box, boxed: true})
	}
	return passages
}

// findLabels spares most lines of a long reply the pattern, which is slow.
func findLabels(reply string) (labels [][]int) {
	offset := 0
	for line := range strings.Lines(reply) {
		mayHaveOne := strings.Contains(strings.ToLower(line), "answer") || strings.ContainsAny(line, "#答")
		if mayHaveOne {
			for _, at := range answerLabel.FindAllStringSubmatchIndex(line, -1) {
				labels = append(labels, []int{offset + at[0], offset + at[1], at[2]})
			}
		}
		offset += len(line)
	}
	return labels
}

// lastBoxes returns the content of the last box, and where it ends. Boxes in a list are one answer.
func lastBoxes(reply string) (content string, end int) {
	content, start, end := findBox(reply)
	parts := []string{content}
	for content != "" {
		earlier, earlierStart, earlierEnd := findBox(reply[:start])
		joint := betweenBox.FindStringSubmatch(reply[earlierEnd:start])
		if earlier == "" || earlier == content || joint == nil {
			break
		}
		parts = append(parts, strings.Replace(" "+joint[1]+" ", " and", ",", 1), earlier)
		start = earlierStart
	}
	slices.Reverse(parts)
	return strings.TrimSpace(strings.Join(parts, "")), end
}

// cutSentence splits a text after its first sentence or line. A point after one or two letters, as in St. John, ends
// none.
func cutSentence(text string) (first, rest string) {
	at := sentenceEnd.FindStringIndex(text)
	if at == nil {
		return text, ""
	}
	match := text[at[0]:at[1]]
	if space := strings.LastIndexByte(match, ' '); space >= 0 {
		return text[:at[0]+space], text[at[0]+space+1:]
	}
	return text[:at[0]], text[at[1]:]
}

var (
	listNumber = regexp.MustCompile(`(?m)^[ #*]*\d{1,2}[.)]\** +(\S)`)
	aside      = regexp.MustCompile(`(?:\A| )\([^()]*\)`)
)

// statements returns the sentences and lines that say something: no questions, and no whole asides.
func statements(reply string) []string {
	var found []string
	if strings.Contains(reply, "\n") {
		reply = listNumber.ReplaceAllString(reply, "$1")
	}
	for line := range strings.Lines(reply) {
		for line != "" {
			var sentence string
			sentence, line = cutSentence(line)
			sentence = strings.TrimSpace(sentence)
			isAside := len(found) > 0 && strings.Trim(aside.ReplaceAllString(sentence, ""), ".*_") == ""
			if hasWord(sentence) && !isAside && !strings.HasSuffix(sentence, "?") {
				found = append(found, sentence)
			}
		}
	}
	return found
}

// boldPassages leaves out headings, and what the reply rules out.
func boldPassages(text string) []string {
	var found []string
	for _, at := range boldText.FindAllStringSubmatchIndex(text, -1) {
		content := text[at[2]:at[3]]
		isHeading := at[5] > at[4] || strings.HasSuffix(content, ":") || listNumber.MatchString(content)
		before, after := text[:at[0]], text[at[1]:]
		isBound := strings.ContainsFunc(content, unicode.IsDigit) && bounded(before, after)
		if !isHeading && !ruledOut(before, after) && !hedged(before, after) && !isBound {
			found = append(found, content)
		}
	}
	return found
}

var (
	// A denial reaches an answer across the small words of between, as in "I don't think that it is B".
	denial = `\b(?:not|cannot|never|neither|nor|than|instead of|unlike|except|rul(?:e|es|ed|ing) out|eliminate|` +
		`(?:wrong|incorrect) (?:answer|option|choice)|(?:many|some|people) (?:think|believe|say))|n't`
	between = `be|is|an?|the|in|to|if|that|it|it's|option|choice|answer|equal|exactly|really|very|` +
		`think|believe|say|sure`

	deniedBefore = regexp.MustCompile(`(?i)(?:(?:` + denial + `)(?: (?:` + between + `))* |不是|不选|\bnon-?)` +
		`[(\["'*_$\\]*\z`)
	deniedAfter = regexp.MustCompile(`(?i)\A[)\]"'*_$]*(?:\?| (?:(?:is|are|was|would be|seems) ` +
		`(?:not|(?:\w+ ){0,2}(?:incorrect|wrong|ruled out))\b|isn't|can't|cannot))`)
	orBefore = regexp.MustCompile(`(?i)(?:\b(?:either|whether)|\bor(?: maybe| perhaps| possibly)?|或者?) ?` +
		`[(\["'*_$]*\z`)
	orAfter = regexp.MustCompile(`(?i)\A[)\]"'*_$]*,? ?\(?(?:or\b|或)`)
	// A word of possibility reaches across the same small words as a denial.
	possibleBefore = regexp.MustCompile(`(?i)\b(?:maybe|perhaps|possibly|(?:may|might|could) be),?` +
		`(?: (?:` + between + `|about|around))* [(\["'*_\\\p{Sc}]*\z`)
	possibleAfter = regexp.MustCompile(`(?i)\A[)\]"'*_$]*(?: \pL+)?,? \(?(?:maybe|perhaps|possibly)\W*\z`)
)

// ruledOut reports whether the words on either side of an answer deny it.
func ruledOut(before, after string) bool {
	return deniedBefore.MatchString(tail(before)) || deniedAfter.MatchString(head(after))
}

// hedged reports whether they offer it as one of several, or only as possible.
func hedged(before, after string) bool {
	return orBefore.MatchString(tail(before)) || orAfter.MatchString(head(after)) || onlyPossible(before, after)
}

func onlyPossible(before, after string) bool {
	before = strings.ReplaceAll(tail(before), " be is ", " is ") // as in "the most that it could be is 42"
	return possibleBefore.MatchString(before) || possibleAfter.MatchString(head(after))
}

// English bounds a value with a closed class of words: those of degree and of position on a scale.
const degree = `(?:at (?:the )?(?:very )?(?:least|most|best|worst)|(?:at )?(?:a )?(?:minimum|max(?:imum)?))`

var (
	boundBefore = regexp.MustCompile(`(?i)(?:\b(?:` + degree + `|over|under|above|below|beyond|within|upwards|up to|` +
		`almost|nearly|as \pL+ as)(?: of)?|(?:\A|\s)[<>]=?|[≤≥]|\\[lg]eq?|至少|最多|超过)[\s(*_\\\p{Sc}]*\z`)
	// A unit may come first, as in "50 km or more".
	boundAfter = regexp.MustCompile(`(?i)\A[)*_$%]*(?:\+(?: \pL{2}|\W*\z)|\pL?以[上下]|(?: \pL+)??,? \(?` +
		`(?:` + degree + `|or \pL+|and (?:up|above|over)|plus)\W*\z)`)
	// These verbs take such a word as a part of themselves.
	phrasalVerb = regexp.MustCompile(`(?i)\b(?:(?:add|sum|round|total|c[oa]me)\pL* (?:\pL+ )?up to|left over)`)
	// quoteMarks start a line of a Markdown quotation, and do not mean "greater than".
	quoteMarks = regexp.MustCompile(`(?m)^ {0,3}(?:> )+`)
)

// bounded reports whether the words on either side of a value make it the end of a range.
func bounded(before, after string) bool {
	return boundBefore.MatchString(phrasalVerb.ReplaceAllString(tail(before), "")) ||
		boundAfter.MatchString(head(after))
}

var (
	// copula is what stands before the value that a sentence states.
	copula = `(?:[=≈:→]|\\approx|是|为|'s|\b(?:is|are|was|were|be|equals?|equal to|gives|gets?|makes))`
	// conclusion begins the part of a sentence that counts.
	conclusion = regexp.MustCompile(`(?i)\b(?:so|therefore|thus|hence|but|however|actually)\b`)
	// reason begins the part that does not.
	reason   = regexp.MustCompile(`(?i),? \b(?:because|since)\b`)
	revision = regexp.MustCompile(`(?i)\b(?:actually|wait|correction|on second thought)\b`)
)

// mainClause drops from a sentence what leads up to its conclusion, its reasons and its asides, as long as what is left
// holds an answer.
func mainClause(sentence string, holdsAnswer func(string) bool) string {
	if all := conclusion.FindAllStringIndex(sentence, -1); all != nil {
		if rest := sentence[all[len(all)-1][1]:]; holdsAnswer(rest) {
			sentence = rest
		}
	}
	if at := reason.FindStringIndex(sentence); at != nil && holdsAnswer(sentence[:at[0]]) {
		sentence = sentence[:at[0]]
	}
	rest := aside.ReplaceAllStringFunc(sentence, func(text string) string {
		if orAfter.MatchString(text) {
			return text
		}
		return ""
	})
	if holdsAnswer(rest) {
		return rest
	}
	return sentence
}
