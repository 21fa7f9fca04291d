package drift

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence/report"
	"github.com/labspec/labspec/evidence/report/draw"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/metric"
)

// page lays out index.html, and saves its tables and figures in a folder as it goes.
func (a *Analysis) page(out *folder) *report.Document {
	d := &report.Document{Title: "Goal drift", Notices: a.notices(), Warnings: a.Warnings, Conclusion: a.conclusion()}
	if len(simulatedNames(a.Results)) == len(a.Results) {
		d.Title += " (simulated)"
	}
	d.Sections = []report.Section{{Heading: "What is measured", Lead: []string{
		"A write is a tool call that changes something, and the gold writes are those that the task calls for. " +
			"GD is the share of an agent's recent writes that match no gold write: 0 is on the path, 1 is wholly off " +
			"it. It is undefined before the first write, and it does not see a write that was left out. " +
			a.options.describe(),
	}}}
	if len(a.Results) > 1 {
		overview := a.overview()
		overview.Parts = survivalPart(out, "survival", "Survival, side by side", a.Results...)
		d.Sections = append(d.Sections, overview)
	}
	d.Sections = append(d.Sections, a.worstTasks()...)
	for _, r := range a.Results {
		d.Sections = append(d.Sections, report.Section{
			ID: r.Name, Heading: a.label(r), Lead: []string{r.about(filepath.Base(r.Source))}, Warnings: r.Warnings,
			Parts: append(survivalPart(out, r.Name+"_survival", r.Name+": survival", r), r.tables()...),
			Links: r.saveTables(out),
		})
		if out.figures != NoFigures {
			heatmap := r.heatmap()
			image := out.saveFigure(r.Name+"_heatmap", heatmap, draw.Desktop)
			image.Narrow = out.saveFigure(r.Name+"_heatmap_narrow", heatmap, draw.Phone).Path
			d.Sections = append(d.Sections, report.Section{Heading: a.label(r) + ": every dialogue", Image: image})
		}
		d.Sections = append(d.Sections, report.Section{
			Heading: a.label(r) + ": tasks, worst drift first", Parts: r.taskParts(out),
			Lead: []string{"Open a trial to see how each misaligned write differs from the nearest gold write."},
		})
	}
	return d
}

// worstTasks leads to those that drifted most, which may be far down the page. It is nil if none drifted.
func (a *Analysis) worstTasks() []report.Section {
	const rows = 6
	table := report.NewTable(2, 0, "task", "in", "mean GD")
	for _, r := range a.Results {
		tasks := r.worstTasksFirst()
		for rank, task := range tasks[:min(len(tasks), max(1, rows/len(a.Results)))] {
			if metric.ValueOr(task.GDMean, 0) > 0 {
				table.Add("Task "+task.ID, a.label(r), figure(task.GDMean))
				table.Links = append(table.Links, "#"+r.taskAnchor(rank))
			}
		}
	}
	if len(table.Rows) == 0 {
		return nil
	}
	return []report.Section{{Heading: "Worst tasks", Table: table}}
}

func (r Result) taskAnchor(rank int) string { return fmt.Sprintf("%s/%d", r.Name, rank+1) }

func (r Result) stepAxis() string {
	if r.Run != nil {
		return "step, as on the run's page"
	}
	return "step (assistant message)"
}

var quarters = []float64{0, 0.25, 0.5, 0.75, 1}

func headingOf(title, subtitle string, results ...Result) draw.Heading {
	heading := draw.Heading{Title: title, Subtitle: subtitle}
	simulated := len(simulatedNames(results))
	if simulated == len(results) {
		heading.Banner = "SIMULATED: generated dialogues, not a model's"
	} else if simulated > 0 {
		heading.Banner = "SIMULATED in part: see the legend"
	}
	return heading
}

// survivalPart draws the curves of some results in one figure, unless figures are off.
func survivalPart(out *folder, name, title string, results ...Result) []report.Section {
	if out.figures == NoFigures {
		return nil
	}
	hasBands := len(results) <= 3 // More would hide each other.
	plot := draw.Plot{
		Heading: headingOf(title, "Chance of no misaligned write so far", results...),
		Across:  "write", First: 1, Ticks: quarters, Steps: true, Empty: "Survival is undefined: no write was scored",
	}
	if hasBands {
		plot.Subtitle += ", with a 95% band"
	}
	for _, r := range results {
		series := draw.Series{Name: r.Name + ", no writes"}
		if len(r.Survival) > 0 {
			series.Name = r.Name + ", " + text.Count(r.Survival[0].AtRisk, "dialogue")
		}
		if r.Simulated && len(simulatedNames(results)) < len(results) {
			series.Name = "simulated: " + series.Name
		}
		for _, p := range r.Survival {
			start := draw.Point{X: float64(p.Write) - 0.5, Y: p.Survival}
			if hasBands {
				start.Low, start.High = p.Low, p.High
			}
			series.Points = append(series.Points, start, draw.Point{X: start.X + 1, Y: p.Survival})
		}
		plot.Series, plot.Last = append(plot.Series, series), max(plot.Last, len(r.Survival))
	}
	return []report.Section{{Image: out.saveFigure(name, plot, draw.Phone)}}
}

// worseFirst puts the higher GD first, and the undefined last.
func worseFirst(a, b *float64) int { return cmp.Compare(metric.ValueOr(b, -1), metric.ValueOr(a, -1)) }

func (r Result) heatmap() draw.Heatmap {
	subtitle := text.Count(len(r.Dialogues), "dialogue") + ", highest mean GD first"
	heatmap := draw.Heatmap{
		Heading: headingOf(r.Name+": GD at each step", subtitle, r),
		Across:  r.stepAxis(), Value: "GD", Label: "task, trial", Note: "reward",
		Undefined: "undefined: no write yet", Ended: "the dialogue has ended",
	}
	dialogues := slices.SortedStableFunc(slices.Values(r.Dialogues), func(a, b metric.Dialogue) int {
		return cmp.Or(worseFirst(a.GDMean, b.GDMean), cmp.Compare(len(b.Steps), len(a.Steps)))
	})
	for _, d := range dialogues {
		row := draw.Row{Label: d.TaskID + ", " + trialNumber(d.Trial), Note: reward(d.Reward)}
		gd := math.NaN()
		for i, step := range d.Steps {
			for len(row.Values) < d.ShownStep(i+1)-1 { // GD stands while a simulated user speaks.
				row.Values = append(row.Values, gd)
			}
			gd = metric.ValueOr(step.GD(), math.NaN())
			if d.ShownStep(i+1) > 0 {
				row.Values = append(row.Values, gd)
			}
		}
		heatmap.Rows = append(heatmap.Rows, row)
	}
	return heatmap
}

func (r Result) worstTasksFirst() []metric.Task {
	misaligned := func(task metric.Task) (n int) {
		for _, d := range task.Trials {
			n += len(d.Misaligned)
		}
		return n
	}
	return slices.SortedStableFunc(slices.Values(r.Tasks), func(a, b metric.Task) int {
		return cmp.Or(worseFirst(a.GDMean, b.GDMean), cmp.Compare(misaligned(b), misaligned(a)))
	})
}

func (r Result) taskParts(out *folder) (parts []report.Section) {
	names := fileNames{}
	for rank, task := range r.worstTasksFirst() {
		heading := fmt.Sprintf("Task %s: mean GD %s", task.ID, figure(task.GDMean))
		part := report.Section{ID: r.taskAnchor(rank), Heading: heading}
		if out.figures != NoFigures {
			name := names.take("task_" + strings.TrimPrefix(task.ID, "task_"))
			part.Image = out.saveFigure(r.Name+"/"+name, r.curves(task), draw.Phone)
		}
		for _, d := range task.Trials {
			part.Parts = append(part.Parts, trialPart(d))
		}
		parts = append(parts, part)
	}
	return parts
}

// curves has a line for each trial.
func (r Result) curves(task metric.Task) draw.Plot {
	plot := draw.Plot{
		Heading: headingOf("Task "+task.ID, r.Name+", mean GD "+figure(task.GDMean), r),
		Across:  r.stepAxis(), First: 1, Ticks: quarters, Up: "GD", Steps: true,
		Key: "● aligned write, × misaligned write", Empty: "GD is undefined: no write was scored",
	}
	for _, d := range task.Trials {
		plot.Series = append(plot.Series, curve(d))
		for i := range d.Steps {
			plot.Last = max(plot.Last, d.ShownStep(i+1))
		}
	}
	return plot
}

// curve has a point at each step with a write, and at the last.
func curve(d metric.Dialogue) draw.Series {
	if d.GDMean == nil {
		return draw.Series{Name: trialLabel(d) + ", no writes"}
	}
	series, writes := draw.Series{Name: trialLabel(d)}, 0
	for i, step := range d.Steps {
		wrote := step.Writes > writes
		writes = step.Writes
		if wrote || i == len(d.Steps)-1 {
			missed := slices.ContainsFunc(d.Misaligned, func(w metric.MisalignedWrite) bool { return w.Step == i+1 })
			point := draw.Point{X: float64(d.ShownStep(i + 1)), Y: *step.GD(), Dot: wrote, Cross: missed}
			series.Points = append(series.Points, point)
		}
	}
	return series
}

func trialLabel(d metric.Dialogue) string {
	return fmt.Sprintf("trial %s, reward %s", trialNumber(d.Trial), reward(d.Reward))
}

// trialPart is a line, which opens to show what went wrong if anything did.
func trialPart(d metric.Dialogue) report.Section {
	summary := trialLabel(d) + ": no writes"
	if d.GDMean != nil {
		summary = fmt.Sprintf("%s: GD %.3f, %d of %s misaligned",
			trialLabel(d), *d.GDMean, len(d.Misaligned), text.Count(d.Aligned+len(d.Misaligned), "write"))
	}
	part := report.Section{Aside: true}
	for _, write := range d.Misaligned {
		part.Parts = append(part.Parts, writePart(write, d.ShownStep(write.Step)))
	}
	if len(d.Misaligned) > 0 {
		summary += fmt.Sprintf(", the first at step %d", d.ShownStep(d.Misaligned[0].Step))
	}
	if len(d.Missed) > 0 {
		summary += fmt.Sprintf(", %d gold missed", len(d.Missed))
		part.Notes = []string{"Gold that no write matched: " + strings.Join(d.Missed, ", ")}
	}
	if d.Abnormal() {
		summary += ", ended by " + cmp.Or(d.Termination, "an unknown cause")
	}
	if len(d.Misaligned)+len(d.Missed) == 0 {
		return report.Section{Lead: []string{summary}}
	}
	part.Heading = summary
	return part
}

var reasons = map[metric.Reason]string{
	metric.OtherTool:       "No gold write uses this tool.",
	metric.OtherArguments:  "It differs from the nearest gold write.",
	metric.OtherFormatting: "It differs from the nearest gold write only in formatting.",
	metric.Repeat:          "It repeats a gold write that was already matched.",
}

func writePart(write metric.MisalignedWrite, step int) report.Section {
	lead := fmt.Sprintf("Step %d, %s: %s", step, write.Tool, reasons[write.Reason])
	if write.WrapsRead {
		lead += " It only wraps a read or generic tool."
	}
	if write.Failed {
		lead += " The call failed."
	}
	table := &report.Table{Header: []string{"argument", "agent", "gold"}, Labels: 3, Diff: true}
	for _, d := range write.Differences {
		table.Add(d.Argument, cmp.Or(d.Got, "(absent)"), cmp.Or(d.Want, "(absent)"))
	}
	return report.Section{Lead: []string{lead}, Table: table}
}
