package rules

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/labspec/labspec/evidence"
)

// ScoreJudgedChecks is [evidence.ScoreChecks] for a case that has an llm-rubric among its checks. It is the score of
// the job that judges those, and covers the other checks too.
const ScoreJudgedChecks evidence.ScoreKind = "judged_checks"

const rubricCheck = "llm-rubric"

// A Check is one of a case's, in the spelling of promptfoo's __expected columns: "not-contains: sorry".
type Check struct {
	Name, Value string
	Not         bool
}

var checkNames = []string{
	"contains", "contains-all", "contains-any", "contains-json", "equals", "icontains", "icontains-all",
	"icontains-any", "is-json", rubricCheck, "regex", "starts-with",
}

var (
	checkSpelling = regexp.MustCompile(`(?s)\A((?i:not-))?([A-Za-z][\w-]*)(\([\d.]+\))? *(:(.*))?\z`)
	// takesNoValue matches the names of those of promptfoo's checks that a colon need not follow.
	takesNoValue = regexp.MustCompile(`^(?:(?:is|contains|context)-.+|answer-relevance|guardrails|moderation)$`)
)

// ParseCheck takes a text that names no check as the one to equal, as promptfoo does. It refuses one that looks like
// the name of a check that there is not, since no reply would ever equal it.
func ParseCheck(text string) (Check, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "file://") {
		return Check{}, errors.New("a check in a file is not one that labspec has; use a score of the kind command")
	}
	parts := checkSpelling.FindStringSubmatch(text)
	if parts == nil {
		return Check{Name: "equals", Value: text}, nil
	}
	c := Check{Not: parts[1] != "", Name: strings.ToLower(parts[2]), Value: strings.TrimSpace(parts[5])}
	if parts[2] == "grade" && parts[4] != "" {
		c.Name = rubricCheck
	}
	known := slices.Contains(checkNames, c.Name)
	likeCheck := parts[3]+parts[4] != "" || takesNoValue.MatchString(c.Name)
	switch {
	case known && (likeCheck || parts[2] == c.Name):
		return c, nil
	case likeCheck && parts[2] == c.Name:
		return c, fmt.Errorf("%s is not a check that labspec has; use one of %s, with not- before it if you like. "+
			"For a text that only looks like a check, write equals: before it",
			c.Name, strings.Join(checkNames, ", "))
	}
	return Check{Name: "equals", Value: text}, nil
}

func (c Check) String() string {
	text := c.Name
	if c.Not {
		text = "not-" + text
	}
	if c.Value != "" {
		text += ": " + c.Value
	}
	return text
}

// NeedsJudge is true of an llm-rubric.
func (c Check) NeedsJudge() bool { return c.Name == rubricCheck }

// scorings says how a check is made of other kinds of score, which must all be right.
func (c Check) scorings() (all []evidence.Scoring, err error) {
	switch {
	case c.Value == "" && !strings.HasSuffix(c.Name, "-json"):
		return nil, fmt.Errorf("it has no value; write %s: and then the text", c.Name)
	case strings.HasPrefix(c.Value, "file://"):
		return nil, errors.New("its value is in a file, which is not read; write the value in its place")
	}
	s := evidence.Scoring{Kind: evidence.ScoreContains, IgnoreCase: strings.HasPrefix(c.Name, "icontains")}
	switch c.Name {
	case "equals":
		s.Kind, s.Expected = evidence.ScoreExact, c.Value
	case "contains", "icontains":
		s.Expected = c.Value
	case "contains-any", "icontains-any":
		s.Accept, err = commaSeparated(c.Value)
	case "contains-all", "icontains-all":
		items, err := commaSeparated(c.Value)
		for _, item := range items {
			s.Expected = item
			all = append(all, s)
		}
		return all, err
	case "starts-with":
		s.Kind, s.Pattern = evidence.ScoreRegexp, `\A`+regexp.QuoteMeta(c.Value)
	case "regex":
		s.Kind, s.Pattern = evidence.ScoreRegexp, c.Value
		if _, err := compile(c.Value); err != nil {
			return nil, fmt.Errorf("it is not an RE2 expression: %w", err)
		}
	case "is-json", "contains-json":
		s.Kind, s.Schema = evidence.ScoreJSONSchema, []byte(cmp.Or(c.Value, "true"))
		if c.Name == "contains-json" {
			s.Extract = &evidence.Extraction{Kind: evidence.ExtractJSON}
		}
		if c.Value != "" {
			err = checkSchema(s)
		}
	}
	return []evidence.Scoring{s}, err
}

// passes is false of an empty reply even under not-, since that is a wrong answer.
func (c Check) passes(reply string) bool {
	scorings, err := c.scorings()
	fails := func(s evidence.Scoring) bool { return MarkText(s, reply).Outcome != evidence.Correct }
	holds := !slices.ContainsFunc(scorings, fails)
	if c.Name == "is-json" {
		holds = holds && jsontext.Value(reply).IsValid() // json_schema would take it in a fence too
	}
	return err == nil && reply != "" && holds != c.Not
}

// commaSeparated also takes a JSON list of texts.
func commaSeparated(value string) (items []string, err error) {
	if json.Unmarshal([]byte(value), &items) != nil {
		reader := csv.NewReader(strings.NewReader(strings.ReplaceAll(value, `\"`, `""`)))
		reader.TrimLeadingSpace, reader.FieldsPerRecord = true, -1
		var lines [][]string
		lines, err = reader.ReadAll()
		items = slices.Concat(lines...)
	}
	items = slices.DeleteFunc(items, func(item string) bool { return strings.TrimSpace(item) == "" })
	if err != nil || len(items) == 0 {
		return nil, errors.New(`its texts cannot be read; part them with commas, and quote one that has a comma ` +
			`or a quote, as in: yes, "no, thanks", "5"" nail"`)
	}
	return items, nil
}

// ChecksOf reads the Expected of a score of checks: a JSON list of them, or one alone.
func ChecksOf(expected string) ([]Check, error) {
	var texts []string
	if json.Unmarshal([]byte(expected), &texts) != nil || len(texts) == 0 {
		texts = []string{expected}
	}
	checks := make([]Check, len(texts))
	for i, text := range texts {
		var err error
		if checks[i], err = ParseCheck(text); err == nil {
			_, err = checks[i].scorings()
		}
		if err != nil {
			return nil, fmt.Errorf("the check %.80q: %w", text, err)
		}
	}
	return checks, nil
}

func validateChecks(s evidence.Scoring) error {
	checks, err := ChecksOf(s.Expected)
	if err == nil && slices.ContainsFunc(checks, Check.NeedsJudge) != (s.Kind == ScoreJudgedChecks) {
		return fmt.Errorf("checks with an llm-rubric, and no others, are a judge's score of the kind %s",
			ScoreJudgedChecks)
	}
	return err
}

// checkItems leaves out the checks that need a judge.
func checkItems(s evidence.Scoring, reply string) (items []Item) {
	checks, _ := ChecksOf(s.Expected) // the plan has validated them
	for _, c := range slices.DeleteFunc(checks, Check.NeedsJudge) {
		items = append(items, Item{c.String(), c.passes(reply)})
	}
	return items
}

func markChecks(s evidence.Scoring, in subject) evidence.Mark {
	if in.Text == "" {
		return withItems(evidence.FormatError.Mark(), checkItems(s, ""))
	}
	return markAllRight(checkItems(s, in.Text))
}

// judgedItems ends with one for all the rubrics, which are judged together. It is right until they are.
func judgedItems(s evidence.Scoring, reply string) []Item {
	checks, _ := ChecksOf(s.Expected)
	var rubrics []string
	for _, c := range checks {
		if c.NeedsJudge() {
			rubrics = append(rubrics, c.String())
		}
	}
	return append(checkItems(s, reply), Item{strings.Join(rubrics, "; "), reply != ""})
}

// JudgeDecides reports whether a judge's rating gives a reply its mark. It does not once another check has failed.
func JudgeDecides(s evidence.Scoring, reply string) bool {
	if s.Kind == ScoreJudgedChecks {
		return !slices.ContainsFunc(judgedItems(s, readAnswer(s, reply)), Item.wrong)
	}
	return kinds[s.Kind].Source == FromJudge
}

// markJudgedChecks needs no rating of a reply that has failed another check.
func markJudgedChecks(s evidence.Scoring, in subject) evidence.Mark {
	items, rating := judgedItems(s, readAnswer(s, in.judged)), markRating(s, in)
	switch {
	case rating.Value == nil && !slices.ContainsFunc(items, Item.wrong):
		return rating
	case rating.Value != nil && *rating.Value <= 0.5:
		items[len(items)-1].Right = false
	}
	return markAllRight(items)
}

func markAllRight(items []Item) evidence.Mark {
	if len(items) == 0 || slices.ContainsFunc(items, Item.wrong) {
		return withItems(evidence.Incorrect.Mark(), items)
	}
	return withItems(evidence.Correct.Mark(), items)
}
