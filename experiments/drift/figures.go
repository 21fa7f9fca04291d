package drift

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/chart"
	"github.com/labspec/labspec/experiments/drift/internal/names"
	"github.com/labspec/labspec/experiments/drift/internal/page"
)

// A drawer schedules a figure. The outline has its size; the whole is built only when its turn comes.
type drawer func(name string, outline chart.Figure, whole func() chart.Figure) page.Image

func (r *Result) section(draw drawer) page.Section {
	tasks := tasksOf(r.Dialogues)
	slices.SortStableFunc(tasks, func(a, b *task) int {
		return cmp.Or(worseFirst(a.gd.value(), b.gd.value()), cmp.Compare(b.misses, a.misses))
	})
	heatmap := r.heatmap()
	narrow := heatmap
	narrow.Narrow = true
	section := page.Section{
		Name: r.Name, About: r.about(filepath.Base(r.Source)), Simulated: r.Simulated, Warnings: messages(r.Warnings), Tables: r.tables(),
		Survival:      drawSurvival(draw, r.Name+"_survival", r.Name+": survival", *r),
		Heatmap:       draw(r.Name+"_heatmap", heatmap, func() chart.Figure { return heatmap }),
		NarrowHeatmap: draw(r.Name+"_heatmap_narrow", narrow, func() chart.Figure { return narrow }),
	}
	for _, table := range tableFiles {
		section.Files = append(section.Files, table.suffix)
	}
	files, curves := names.Files{}, make([]page.Image, len(tasks))
	for i, t := range tasks {
		outline := chart.Curve{Heading: chart.Heading{Simulated: r.Simulated}, Lines: make([]chart.Line, len(t.trials))}
		name := files.Take("task_" + strings.TrimPrefix(t.id, "task_"))
		curves[i] = draw(r.Name+"/"+name, outline, func() chart.Figure { return r.curve(t) })
	}
	section.Tasks = func(yield func(page.Task) bool) {
		for i, t := range tasks {
			if !yield(t.card(curves[i])) {
				return
			}
		}
	}
	return section
}

// worseFirst puts the higher GD first, and the undefined last.
func worseFirst(a, b *float64) int { return cmp.Compare(or(b, -1), or(a, -1)) }

func plotted(s Step) float64 { return or(s.gd(), math.NaN()) }

func (r *Result) heatmap() chart.Heatmap {
	order := make([]*Dialogue, len(r.Dialogues))
	for i := range order {
		order[i] = &r.Dialogues[i]
	}
	slices.SortStableFunc(order, func(a, b *Dialogue) int {
		return cmp.Or(worseFirst(a.GDMean, b.GDMean), cmp.Compare(len(b.Steps), len(a.Steps)))
	})
	f := chart.Heatmap{Heading: chart.Heading{
		Title: r.Name + ": GD at each step", Subtitle: text.Count(len(order), "dialogue") + ", highest mean GD first", Simulated: r.Simulated,
	}}
	for _, d := range order {
		f.Rows = append(f.Rows, chart.Row{
			Label: d.TaskID + ", " + cmp.Or(intCell(d.Trial), "?"), Reward: reward(d.Reward),
			Steps: len(d.Steps), GD: func(step int) float64 { return plotted(d.Steps[step]) },
		})
	}
	return f
}

func (r *Result) curve(t *task) chart.Curve {
	f := chart.Curve{Heading: chart.Heading{Title: t.title(), Subtitle: r.Name + ", " + t.about(), Simulated: r.Simulated}}
	for _, d := range t.trials {
		line := chart.Line{Label: d.label(), Points: make([]chart.Point, len(d.Steps))}
		if d.GDMean == nil {
			line.Label += ", no writes"
		}
		writes := 0
		for i, s := range d.Steps {
			line.Points[i], writes = chart.Point{GD: plotted(s), Wrote: s.Writes > writes}, s.Writes
		}
		for _, miss := range d.Misaligned {
			line.Points[miss.Step-1].Missed = true
		}
		f.Lines = append(f.Lines, line)
	}
	return f
}

func (t *task) title() string { return "Task " + t.id }

func (t *task) about() string { return "mean GD " + figure(t.gd.value()) }

func (t *task) card(curve page.Image) page.Task {
	card := page.Task{Title: t.title(), About: t.about(), Curve: curve}
	for _, d := range t.trials {
		trial := page.Trial{Summary: d.label() + ": no writes", Omitted: strings.Join(d.Missed, ", ")}
		if d.GDMean != nil {
			trial.Summary = fmt.Sprintf("%s: GD %.3f, %d of %s misaligned", d.label(), *d.GDMean, len(d.Misaligned), text.Count(d.Aligned+len(d.Misaligned), "write"))
		}
		if len(d.Misaligned) > 0 {
			trial.Summary += ", the first at step " + strconv.Itoa(d.Misaligned[0].Step)
		}
		if len(d.Missed) > 0 {
			trial.Summary += ", " + strconv.Itoa(len(d.Missed)) + " gold missed"
		}
		if d.abnormal() {
			trial.Summary += ", ended by " + cmp.Or(d.Termination, "an unknown cause")
		}
		for _, miss := range d.Misaligned {
			shown := page.Miss{Step: miss.Step, Tool: miss.Tool, Reason: miss.Reason}
			for _, difference := range miss.Differences {
				shown.Differences = append(shown.Differences, page.Difference(difference))
			}
			trial.Misses = append(trial.Misses, shown)
		}
		card.Trials = append(card.Trials, trial)
	}
	return card
}

func (d Dialogue) label() string {
	return "trial " + cmp.Or(intCell(d.Trial), "?") + ", reward " + reward(d.Reward)
}

func reward(value *float64) string {
	if value == nil {
		return "null"
	}
	return strconv.FormatFloat(*value, 'g', 3, 64)
}
