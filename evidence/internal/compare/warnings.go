package compare

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/findings"
	"github.com/labspec/labspec/evidence/internal/marks"
)

// The codes of the warnings about how two runs fit together. Their Names are those of the things concerned. Where
// they are a pair, the old one is first.
const (
	RenamedCondition   = "renamed_condition"
	UnpairedConditions = "unpaired_conditions"
	RenamedScore       = "renamed_score"
	DifferentPrimary   = "different_primary"
	UnpairedScores     = "unpaired_scores"
	DifferentScoring   = "different_scoring"
	DifferentJudges    = "different_judges"
	DifferentBackends  = "different_backends"
	ChangedCases       = "changed_cases"
	UncheckedCases     = "unchecked_cases"
	SameRun            = "same_run"
)

// OwnWarnings returns the run's warnings, without those that are about its contrasts and so are found again for
// the comparison.
func (r Run) OwnWarnings() []findings.Warning {
	again := []string{findings.FewCases, findings.Ceiling, findings.Floor, findings.IncompleteBlocks}
	isFoundAgain := func(w findings.Warning) bool { return slices.Contains(again, w.Code) }
	return slices.DeleteFunc(slices.Clone(r.Result.Warnings), isFoundAgain)
}

func (c *Comparison) warn(code string, names ...string) {
	c.Warnings = append(c.Warnings, findings.Warning{Code: code, Names: names})
}

func (c *Comparison) warnOfResults() {
	before, after := c.Runs[0].Result, c.Runs[1].Result
	if len(before.Audit.Seals) > 0 && slices.Equal(before.Audit.Seals, after.Audit.Seals) {
		c.warn(SameRun)
	}
	for _, s := range c.Scores {
		if was, now := before.Models[s.Old.Judge], after.Models[s.New.Judge]; was != now {
			c.warn(DifferentJudges, cmp.Or(was, "none"), cmp.Or(now, "none"))
			break
		}
	}
	for _, role := range slices.Sorted(maps.Keys(after.Backends)) {
		was, now := backendsOf(before, role), backendsOf(after, role)
		if was != "" && was != now {
			c.warn(DifferentBackends, was, now, role)
		}
	}
	var rivals []findings.Rivals
	for _, pair := range c.Pairing.Conditions {
		means := []*float64{c.Runs[0].Means[pair.New], c.Runs[1].Means[pair.New]}
		rivals = append(rivals, findings.Rivals{Condition: pair.New, Means: means})
	}
	if c.Cases < marks.CasesToClaim(c.Alpha, len(c.Contrasts)) {
		c.warn(findings.FewCases)
	}
	c.Warnings = append(c.Warnings, findings.Saturation(c.Scores[0].New.Score, rivals)...)
	if partnered := c.countBlocks(func(int) bool { return true }); c.Paired < partnered {
		w := findings.Warning{Code: findings.IncompleteBlocks, Count: partnered - c.Paired, Total: partnered}
		c.Warnings = append(c.Warnings, w)
	}
}

func backendsOf(r *findings.Result, role string) string {
	return strings.Join(slices.Sorted(maps.Keys(r.Backends[role])), ", ")
}

// A scoringRule is how a run gives a score, apart from any case's answer.
type scoringRule struct {
	scoring evidence.Scoring
	rubric  evidence.Rubric
	// texts are the templates that describe the score and instruct its judge.
	texts []string
}

func (r Run) ruleOf(t *marks.Table, condition string) (rule scoringRule) {
	s := t.Scoring(r.firstBlock, marks.JobUnder(r.firstBlock, condition))
	s.Expected, s.Accept, s.Abstain, s.Lures, s.Schema = "", nil, "", nil, nil
	rule.scoring = s
	if t.Pair != nil {
		rule.rubric = t.Pair.Rubric
	}
	for _, template := range r.Folder.Setup.Design.Templates {
		if template.Name == "score "+t.Name || strings.HasPrefix(template.Name, "judge of "+t.Name+",") {
			rule.texts = append(rule.texts, template.Text)
		}
	}
	return rule
}

func (c *Comparison) warnOfScoring() {
	condition := c.Pairing.Conditions[0]
	for _, s := range c.Scores {
		was, now := c.Runs[0].ruleOf(s.Old, condition.Old), c.Runs[1].ruleOf(s.New, condition.New)
		if was.texts == nil || now.texts == nil { // a score has none until it is named
			was.texts, now.texts = nil, nil
		}
		if !reflect.DeepEqual(was, now) {
			c.warn(DifferentScoring, s.New.Name)
		}
	}
}
