package position

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/harness"
)

// Config configures the experiment. A zero field takes its default.
type Config struct {
	// Version names the frozen file. The default is 1.
	Version int `json:"version" min:"1"`
	// Difficulty is "basic", the default, or "hard".
	Difficulty string `json:"difficulty"`
	// Language is "en", the default, or "zh".
	Language string `json:"language"`
	// Facts defaults to 3 facts, or 48 when hard.
	Facts Facts `json:"facts"`
	// Lengths are numbers of distractor lines. The default is 60 and 240.
	Lengths []int `json:"lengths"`
	// Repeats defaults to 1.
	Repeats int `json:"repeats" min:"1"`
	// Depths is for the hard design. The default is 0, 25, 50, 75 and 100.
	Depths Depths `json:"depths"`
	// Traps is for the hard design: any of "similar_names", "version_conflict" and "paraphrase".
	// Nil means all three.
	Traps []string `json:"traps"`
	// Seed chooses the invented facts and the hard design's lines.
	Seed uint64 `json:"seed"`
	// Protocol has a pause of 20 seconds by default in the basic design, unless it sets concurrency.
	Protocol harness.Protocol `json:"protocol"`
	// Prices are by the model's name. They are no part of the design.
	Prices map[string]harness.Price `json:"prices"`
}

// A Fact is a project and its hand-over code, such as QX-7319.
type Fact struct {
	// ID defaults to F1, F2 and so on.
	ID      string `json:"id"`
	Project string `json:"project"`
	Code    string `json:"code"`
}

// Facts lists the facts. A zero Fact is invented, so make(Facts, 12) asks for twelve; in a config
// file, write the number. The hard design invents all of its facts.
type Facts []Fact

// UnmarshalText reads a count.
func (f *Facts) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 1 || n > maxFacts {
		return fmt.Errorf("%q is not a count of facts; write a number from 1 to %d, or a list of {project, code}", text, maxFacts)
	}
	*f = make(Facts, n)
	return nil
}

// Depths lists where the target goes, in percent of the way through the records. In a config file,
// a single number asks for that many, evenly spaced.
type Depths []float64

// UnmarshalText reads a count.
func (d *Depths) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 1 || n > maxDepths {
		return fmt.Errorf("%q is not a count of depths; write a number from 1 to %d, or a list of percentages such as [0, 50, 100]", text, maxDepths)
	}
	if *d = (Depths{50}); n > 1 {
		*d = make(Depths, n)
		for i := range n {
			(*d)[i] = 100 * float64(i) / float64(n-1)
		}
	}
	return nil
}

const (
	codePattern = `[A-Z]{2}-[0-9]{4}`

	maxFacts   = 100_000
	maxDepths  = 101
	maxLength  = 20_000
	maxRepeats = 1_000_000
	// These lengths give the target a twin in code prefix, sentence form and length all at once,
	// with two kinds of prefix and form, and with four.
	minHardLength, leastForFourKinds = 10, 40

	similarNames    = "similar_names"
	versionConflict = "version_conflict"
	paraphrase      = "paraphrase"
)

var (
	wholeCode = regexp.MustCompile("^" + codePattern + "$")
	allTraps  = []string{similarNames, versionConflict, paraphrase}
)

// A design is a Config that has been checked, with its defaults filled in.
type design struct {
	hard    bool
	text    wording
	facts   []Fact
	lengths []int
	repeats int
	depths  []depth
	traps   []string
	seed    uint64
}

func newDesign(c Config) (*design, error) {
	d := &design{hard: c.Difficulty == "hard", lengths: c.Lengths, repeats: cmp.Or(c.Repeats, 1), seed: c.Seed}
	var known bool
	if d.text, known = wordings[cmp.Or(c.Language, "en")]; !known {
		return nil, fmt.Errorf("language is %q; use en or zh", c.Language)
	}
	switch {
	case !d.hard && c.Difficulty != "" && c.Difficulty != "basic":
		return nil, fmt.Errorf("difficulty is %q; use basic or hard", c.Difficulty)
	case !d.hard && (c.Depths != nil || c.Traps != nil):
		return nil, errors.New("depths and traps belong to the hard design; add difficulty: hard, or remove them")
	case d.repeats < 1 || d.repeats > maxRepeats:
		return nil, fmt.Errorf("repeats is %d; give 1 to %d", d.repeats, maxRepeats)
	}
	percents, facts, shortest := Depths{0, 50, 100}, make(Facts, 3), 2
	if d.hard {
		percents, facts, shortest, d.traps = Depths{0, 25, 50, 75, 100}, make(Facts, 48), minHardLength, allTraps
	}
	if c.Depths != nil {
		percents = c.Depths
	}
	if c.Facts != nil {
		facts = c.Facts
	}
	if c.Traps != nil {
		d.traps = c.Traps
	}
	if c.Lengths == nil {
		d.lengths = []int{60, 240}
	}
	for _, trap := range d.traps {
		if !slices.Contains(allTraps, trap) {
			return nil, fmt.Errorf("traps has %q; use any of %s", trap, strings.Join(allTraps, ", "))
		}
	}
	if err := cmp.Or(d.checkLengths(shortest), d.setDepths(percents), d.setFacts(facts)); err != nil {
		return nil, err
	}
	if rows := williamsRows(len(d.depths) + 1); d.hard && len(d.facts)%rows != 0 {
		nearest := max(rows, (len(d.facts)+rows/2)/rows*rows)
		return nil, fmt.Errorf("%d facts cannot balance the order of %d conditions, which takes a multiple of %d; the nearest is facts: %d",
			len(d.facts), len(d.depths)+1, rows, nearest)
	}
	return d, nil
}

func (d *design) checkLengths(shortest int) error {
	if len(d.lengths) == 0 {
		return errors.New("lengths is empty; list at least one, such as [60, 240]")
	}
	for i, length := range d.lengths {
		if length < shortest || length > maxLength {
			return fmt.Errorf("lengths has %d; give from %d to %d distractor lines", length, shortest, maxLength)
		}
		if slices.Contains(d.lengths[:i], length) {
			return fmt.Errorf("lengths has %d twice; list it once, and use repeats to run it again", length)
		}
	}
	return nil
}

var basicCodes = [...]string{"QX-7319", "MV-2846", "JT-9053"}

func (d *design) setFacts(facts Facts) error {
	if len(facts) == 0 {
		return errors.New("facts is empty; give a count, or a list of {project, code}")
	}
	dice, taken := newDice(d.seed, "facts"), map[string]bool{}
	for i, fact := range facts {
		invented := fact.Project == "" && fact.Code == ""
		fact.ID = cmp.Or(fact.ID, "F"+strconv.Itoa(i+1))
		switch {
		case invented && !d.hard && i < len(basicCodes):
			fact.Project, fact.Code = d.text.basicProjects[i], basicCodes[i]
		case invented:
			fact.Project = unused(taken, func() string { return d.text.inventName(dice) })
			fact.Code = unused(taken, func() string { return dice.code(dice.prefix()) })
		case d.hard:
			return errors.New("the hard design invents its facts, so that no name stands out; give facts as a count")
		case strings.TrimSpace(fact.Project) == "" || strings.ContainsAny(fact.Project, "\r\n"):
			return fmt.Errorf("fact %s needs a project name, on one line", fact.ID)
		case !wholeCode.MatchString(fact.Code):
			return fmt.Errorf("fact %s has the code %q; write two capitals, a dash and four digits, such as QX-7319", fact.ID, fact.Code)
		case taken[fact.Project] || taken[fact.Code]:
			return fmt.Errorf("fact %s has the project or the code of an earlier one; give each its own", fact.ID)
		}
		if taken["id "+fact.ID] {
			return fmt.Errorf("two facts have the id %s; give each its own", fact.ID)
		}
		taken[fact.Project], taken[fact.Code], taken["id "+fact.ID] = true, true, true
		d.facts = append(d.facts, fact)
	}
	return nil
}

func (d *design) has(trap string) bool { return slices.Contains(d.traps, trap) }
