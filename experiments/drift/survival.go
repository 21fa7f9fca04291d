package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/chart"
	"github.com/labspec/labspec/experiments/drift/internal/page"
	"github.com/labspec/labspec/experiments/drift/internal/results"
	"github.com/labspec/labspec/experiments/drift/internal/trend"
)

// alpha is the level of every interval, and of the test of length.
const alpha = 0.05

// A survivalPoint is the chance that the writes up to this one are all aligned.
type survivalPoint struct {
	Write      int     `json:"write"`
	AtRisk     int     `json:"at_risk"`
	Deviations int     `json:"deviations"`
	Survival   float64 `json:"survival"`
	Low        float64 `json:"low"`
	High       float64 `json:"high"`
}

// A deviationTest is a [trend.LengthTest] with its conclusion.
type deviationTest struct {
	Tasks int     `json:"tasks"`
	Ratio float64 `json:"prompt_ratio"`
	Z     float64 `json:"z"`
	P     float64 `json:"p"`
	// Conclusion is longer, shorter, inconclusive or too_few_tasks.
	Conclusion string `json:"conclusion"`
}

// A course is a dialogue's writes up to the first misaligned one, and the case that it belongs to.
type course struct {
	trend.Trial
	caseID string
}

func (a alignment) course(d *results.Dialogue) course {
	c := course{trend.Trial{Variant: d.Factors}, cmp.Or(d.Case, d.TaskID)}
	for i, w := range a.writes {
		c.Lengths = append(c.Lengths, float64(max(0, d.PromptTokens[w.step-1])))
		if c.Deviated = !a.aligned[i]; c.Deviated {
			break
		}
	}
	return c
}

// followDeviations adds the survival curve and the test of length.
func (r *Result) followDeviations(courses []course) {
	var cases [][]trend.Trial
	for _, group := range groupBy(courses, func(c course) string { return c.caseID }) {
		trials := make([]trend.Trial, len(group))
		for i, c := range group {
			trials[i] = c.Trial
		}
		cases = append(cases, trials)
	}
	for i, p := range trend.Survival(cases, alpha) {
		r.survival = append(r.survival, survivalPoint{i + 1, p.AtRisk, p.Deviations, p.Survival, p.Low, p.High})
	}
	test, ok := trend.LengthEffect(cases)
	if !ok {
		return
	}
	conclusion := "shorter"
	switch {
	case test.Tasks < stats.FewestCases(alpha): // So few could agree by chance, whatever the normal curve says.
		conclusion = "too_few_tasks"
	case test.P > alpha:
		conclusion = "inconclusive"
	case test.Z > 0:
		conclusion = "longer"
	}
	r.length.FirstDeviation = &deviationTest{test.Tasks, test.Ratio, test.Z, test.P, conclusion}
}

func (t *deviationTest) cell() string {
	switch {
	case t == nil:
		return noTest
	case t.Conclusion == "too_few_tasks":
		return "too few tasks"
	}
	return fmt.Sprintf("×%.2f, %s", t.Ratio, pValue(t.P))
}

func (r *Result) deviationTable() page.Table {
	t, test := page.Table{Title: "Test of length"}, r.length.FirstDeviation
	switch {
	case !slices.ContainsFunc(r.survival, func(p survivalPoint) bool { return p.Deviations > 0 }):
		t.Notes = []string{"Undefined: no write is misaligned."}
	case r.length.PromptTokens == nil:
		t.Notes = []string{"Undefined: it needs prompt tokens, and no usage is recorded."}
	case test == nil:
		t.Notes = []string{"Undefined: it needs trials of one task that reach the same write with prompts of different lengths, where one deviates and another does not. Run more trials of each task."}
	default:
		t.Head = []string{"tasks that bear on it", "prompt ratio", "z", "p"}
		t.Rows = [][]string{{strconv.Itoa(test.Tasks), fmt.Sprintf("%.3f", test.Ratio), fmt.Sprintf("%+.2f", test.Z), strconv.FormatFloat(test.P, 'g', 2, 64)}}
		t.Notes = []string{map[string]string{
			"longer":        "First deviations follow longer prompts. Whatever made those prompts longer may be the cause: only an experiment that varies the length can tell.",
			"shorter":       "First deviations follow shorter prompts, as when an agent acts before it has looked things up.",
			"inconclusive":  "No effect of length is shown. That does not rule one out: the test sees only how far the trials of a task differ in length.",
			"too_few_tasks": fmt.Sprintf("No conclusion: that needs at least %d tasks that bear on the test. Run more tasks, or more trials of each.", stats.FewestCases(alpha)),
		}[test.Conclusion], "The ratio compares the prompt before a trial's first misaligned write with those of the task's other trials at the same write."}
	}
	return t
}

func (r *Result) survivalTable() page.Table {
	t := page.Table{Title: "Survival: no misaligned write so far", Notes: []string{"Undefined: no write was scored."}}
	if len(r.survival) > 0 {
		t.Head = []string{"write", "at risk", "deviate", "survival (95% interval)"}
		t.Notes = []string{"A dialogue is at risk at a write if it made that many, with none misaligned before. One that stops short, as on an overflow, does not deviate: read the reward too."}
	}
	for _, p := range r.survival {
		t.Rows = append(t.Rows, []string{strconv.Itoa(p.Write), strconv.Itoa(p.AtRisk), strconv.Itoa(p.Deviations), withInterval(p.Survival, p.Low, p.High)})
	}
	return t
}

// drawSurvival draws the curves of some results in one figure.
func drawSurvival(draw drawer, name, title string, all ...Result) page.Image {
	f := chart.Survival{Heading: chart.Heading{Title: title, Partly: partlySimulated(all)}}
	for _, r := range all {
		line := chart.SurvivalLine{Label: r.Name + ", no writes"}
		if len(r.survival) > 0 {
			line.Label = r.Name + ", " + text.Count(r.survival[0].AtRisk, "dialogue")
		}
		if r.Simulated && f.Partly {
			line.Label = "simulated: " + line.Label
		}
		for _, p := range r.survival {
			line.Points = append(line.Points, chart.Estimate{Value: p.Survival, Low: p.Low, High: p.High})
		}
		f.Lines, f.Simulated = append(f.Lines, line), f.Simulated || r.Simulated
	}
	f.Subtitle = "The chance of no misaligned write so far"
	if f.HasBands() {
		f.Subtitle = "Chance of no misaligned write so far, with a 95% band"
	}
	return draw(name, f, func() chart.Figure { return f })
}
