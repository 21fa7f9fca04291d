package audit

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// rescore scores a reply as docs/scoring.md defines it. It shares no code with the executor's
// scoring, so that a bug must be made twice to pass. An error means that the plan's scoring makes
// no sense, or is custom.
func rescore(job evidence.Job, reply evidence.Reply, rubric *evidence.Rubric) (evidence.Score, error) {
	var score evidence.Score
	if reply.Class != evidence.ClassResponse {
		return score, nil
	}
	var err error
	if job.Checks != nil || job.Score.Kind == evidence.ScoreOutput {
		score.Finding = firstFinding(reply, job.Checks)
	}
	switch job.Score.Kind {
	case evidence.ScoreOutput:
		score.Outcome = evidence.PassedChecks
		if score.Finding != nil {
			score.Outcome = evidence.FailedCheck
		}
	case evidence.ScoreRubric:
		score.Outcome, score.Ratings = readRatings(job, reply, rubric)
	default:
		if job.Score.Kind != evidence.ScoreOneOf {
			job.Score.Accept = nil // only a named score reads it
		}
		score.Outcome, score.Lure, err = gradeAnswer(job.Score, strings.TrimSpace(reply.Text))
	}
	if err != nil {
		return evidence.Score{}, fmt.Errorf("%s scoring: %w", job.Score.Kind, err)
	}
	return score, nil
}

// A fit says whether the answer at hand would be correct, had expected been the expectation. A nil
// fit stands for an answer that is not in the form asked for.
type fit func(expected string) bool

func gradeAnswer(s evidence.Scoring, answer string) (outcome evidence.Outcome, lure string, err error) {
	if err := checkNeeds(s); err != nil {
		return "", "", err
	}
	fits, err := fitOf(s, answer)
	abstained := s.Kind == evidence.ScoreCode && answer == strings.TrimSpace(s.Abstain)
	switch {
	case err != nil:
		return "", "", err
	case answer == "":
		return evidence.FormatError, "", nil
	case abstained && s.Expected == "":
		return evidence.CorrectAbstention, "", nil
	case abstained:
		return evidence.Abstention, "", nil
	case fits == nil:
		return evidence.FormatError, "", nil
	case slices.ContainsFunc(rightAnswers(s), fits):
		return evidence.Correct, "", nil
	}
	for _, lure := range s.Lures {
		if fits(lure.Answer) {
			return evidence.Incorrect, lure.Label, nil
		}
	}
	return evidence.Incorrect, "", nil
}

func rightAnswers(s evidence.Scoring) []string {
	if len(s.Accept) > 0 {
		return s.Accept
	}
	return []string{s.Expected}
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// checkNeeds refuses scoring under which every answer, or none, would be right.
func checkNeeds(s evidence.Scoring) error {
	switch s.Kind {
	case evidence.ScoreExact, evidence.ScoreContains, evidence.ScoreNumber, evidence.ScoreJSONField:
		if slices.ContainsFunc(rightAnswers(s), isBlank) {
			return errors.New("it expects nothing")
		}
	case evidence.ScoreOneOf:
		if len(s.Accept) == 0 || slices.ContainsFunc(s.Accept, isBlank) {
			return errors.New("it accepts nothing, or a blank answer")
		}
	case evidence.ScoreCode:
		if isBlank(s.Expected) && isBlank(s.Abstain) {
			return errors.New("it expects neither a code nor an abstention")
		}
	case evidence.ScoreRegexp:
	case evidence.ScoreCustom:
		return errors.New("only the experiment's Go code can repeat it")
	default:
		return errors.New("there is no such kind")
	}
	return nil
}

func fitOf(s evidence.Scoring, answer string) (fit, error) {
	form := strings.TrimSpace
	if s.IgnoreCase && s.Kind != evidence.ScoreCode {
		form = func(text string) string { return foldCase(strings.TrimSpace(text)) }
	}
	equals := func(got string) fit {
		got = form(got)
		return func(expected string) bool { return got == form(expected) }
	}
	switch s.Kind {
	case evidence.ScoreContains:
		answer = form(answer)
		if s.Whole {
			words := wordLines(answer)
			return func(expected string) bool { return strings.Contains(words, wordLines(form(expected))) }, nil
		}
		return func(expected string) bool { return strings.Contains(answer, form(expected)) }, nil
	case evidence.ScoreNumber:
		return numberFit(s, answer)
	case evidence.ScoreJSONField:
		return fieldFit(s.Field, answer, equals)
	case evidence.ScoreRegexp, evidence.ScoreCode:
		pattern, err := compiledPattern(s.Pattern, true)
		if err != nil {
			return nil, err
		}
		if s.Kind == evidence.ScoreRegexp {
			found := pattern.MatchString(answer)
			return func(string) bool { return found }, nil
		}
		if pattern.FindString(answer) != answer {
			return nil, nil
		}
	}
	return equals(answer), nil
}

func foldCase(text string) string { return strings.ToLower(strings.ToUpper(text)) }

// maxPatterns bounds the cache when every case has a pattern of its own.
const maxPatterns = 256

var patternCache = struct {
	sync.Mutex
	compiled map[patternKey]*regexp.Regexp
}{compiled: map[patternKey]*regexp.Regexp{}}

type patternKey struct {
	text    string
	longest bool
}

// compiledPattern can prefer the longest match, which is the whole text whenever that matches.
func compiledPattern(text string, longest bool) (*regexp.Regexp, error) {
	patternCache.Lock()
	defer patternCache.Unlock()
	if pattern := patternCache.compiled[patternKey{text, longest}]; pattern != nil {
		return pattern, nil
	}
	pattern, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	if longest {
		pattern.Longest()
	}
	if pattern.MatchString("") {
		return nil, errors.New("its pattern matches the empty text")
	}
	if len(patternCache.compiled) == maxPatterns {
		clear(patternCache.compiled)
	}
	patternCache.compiled[patternKey{text, longest}] = pattern
	return pattern, nil
}

var decimalShape = regexp.MustCompile(`\A[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?\z`)

// decimalValue returns nil if text is not a number.
func decimalValue(text string) *big.Rat {
	if len(text) > 1000 || !decimalShape.MatchString(text) {
		return nil
	}
	value, _ := new(big.Rat).SetString(text)
	return value
}

func numberFit(s evidence.Scoring, answer string) (fit, error) {
	tolerance := decimalValue(strconv.FormatFloat(s.Tolerance, 'e', -1, 64))
	if tolerance == nil || tolerance.Sign() < 0 {
		return nil, fmt.Errorf("its tolerance is %v", s.Tolerance)
	}
	if slices.ContainsFunc(rightAnswers(s), func(want string) bool { return decimalValue(strings.TrimSpace(want)) == nil }) {
		return nil, errors.New("it does not expect a number")
	}
	got := decimalValue(answer)
	if got == nil {
		return nil, nil
	}
	return func(expected string) bool {
		gap := decimalValue(strings.TrimSpace(expected))
		return gap != nil && gap.Abs(gap.Sub(gap, got)).Cmp(tolerance) <= 0
	}, nil
}

func fieldFit(field, answer string, equals func(string) fit) (fit, error) {
	steps := strings.Split(field, ".")
	if slices.Contains(steps, "") {
		return nil, errors.New("its field has an empty step")
	}
	value := jsonOfReply(answer)
	if value == nil {
		return nil, nil
	}
	decoder := jsontext.NewDecoder(strings.NewReader(string(value)))
	for _, step := range steps {
		if !stepInto(decoder, step) {
			return nil, nil
		}
	}
	token, err := decoder.ReadToken()
	if err != nil || token.Kind() == '{' || token.Kind() == '[' {
		return nil, nil
	}
	sameText := equals(token.String())
	got := decimalValue(token.String())
	if token.Kind() != '0' || got == nil {
		return sameText, nil
	}
	return func(expected string) bool {
		expected = strings.TrimSpace(expected)
		want := decimalValue(expected)
		return sameText(expected) || (want != nil && jsontext.Value(expected).IsValid() && want.Cmp(got) == 0)
	}, nil
}

// stepInto moves a decoder of valid JSON from the start of a value to the start of its child.
func stepInto(decoder *jsontext.Decoder, step string) bool {
	parent := decoder.PeekKind()
	if _, err := decoder.ReadToken(); err != nil || (parent != '{' && parent != '[') {
		return false
	}
	for index := 0; decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; index++ {
		name := strconv.Itoa(index)
		if parent == '{' {
			key, err := decoder.ReadToken()
			if err != nil {
				return false
			}
			name = key.String()
		}
		if name == step {
			return true
		}
		if decoder.SkipValue() != nil {
			return false
		}
	}
	return false
}

// jsonOfReply returns nil if the reply is not one JSON value, bare or in a fence.
func jsonOfReply(text string) jsontext.Value {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "```") && strings.HasSuffix(text, "```") {
		text = strings.TrimSpace(strings.TrimLeftFunc(strings.Trim(text, "`"), func(r rune) bool {
			return isWordRune(r) || ('A' <= r && r <= 'Z')
		}))
	}
	if value := jsontext.Value(text); value.IsValid() {
		return value
	}
	return nil
}
