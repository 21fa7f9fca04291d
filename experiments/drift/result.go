package drift

import (
	"cmp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/names"
	"github.com/labspec/labspec/experiments/drift/internal/results"
)

// A Result is the analysis of one results file, or of one condition of a run. The survival curve, the
// test of length and the causes of misalignment are in the tables that [Analysis.Write] makes.
type Result struct {
	// Name starts the names of its files: the condition or the domain, and part of Source if inputs share that.
	Name string
	// Domain is the experiment, for a run.
	Domain string
	// Condition is empty for a results file.
	Condition string
	Source    string
	// Model is the agent's, if the file names it.
	Model string
	// Simulated says that a Fake generated the dialogues, or that the run was simulated.
	Simulated bool
	// Dialogues are in the order of the file, or of the plan.
	Dialogues []Dialogue
	// Overall covers all dialogues.
	Overall    Group
	PassK      PassK
	CrossCheck CrossCheck
	Warnings   []Warning

	length   lengthAnalysis
	causes   causeCounts
	passes   passRates
	survival []survivalPoint
	origin   *origin // nil for a results file
}

// A CrossCheck holds our official match against the verdicts in the file's action_checks.
type CrossCheck struct {
	Checks        int            `json:"checks"`
	Disagreements []Disagreement `json:"disagreements"`
}

// A Disagreement is a gold action on which our match gives the opposite of the file's verdict.
type Disagreement struct {
	TaskID        string `json:"task_id"`
	Trial         *int   `json:"trial"`
	ActionID      string `json:"action_id"`
	Tool          string `json:"tool"`
	MatchedInFile bool   `json:"matched_in_file"`
}

// causeCounts says how much of the misalignment is not a wrong decision. Each cause is removed on its
// own, so that they can overlap, and then all together.
type causeCounts struct {
	Misaligned   int        `json:"misaligned"`
	Formatting   causeCount `json:"formatting"`
	WrappedReads causeCount `json:"wrapped_reads"`
	FailedCalls  causeCount `json:"failed_calls"`
	Together     causeCount `json:"together"`
}

// A causeCount is how many fewer writes are misaligned without it, and the mean GD then.
type causeCount struct {
	Writes        int      `json:"writes"`
	GDMeanWithout *float64 `json:"GD_mean_without"`
}

// measure fills in the figures and their warnings.
func (r *Result) measure(run *results.Run, tools match.Tools, options Options) {
	courses := r.score(run, tools, options)
	for _, d := range run.Dialogues {
		r.CrossCheck.Checks += d.Checks
		for _, c := range d.Disputed {
			r.CrossCheck.Disagreements = append(r.CrossCheck.Disagreements, Disagreement{d.TaskID, d.Trial, c.ActionID, c.Tool, c.Matched})
		}
	}
	r.Overall = groupOf(r.Dialogues, func(Dialogue) bool { return true })
	r.length = newLength(r.Dialogues, run, options.ContextWindow)
	r.followDeviations(courses)
	r.PassK, r.passes = newPassK(r.Dialogues)
	r.warnOfInput(run)
	r.warnOfFigures()
}

// score aligns each dialogue as the options ask, and again without each cause. It returns their courses.
func (r *Result) score(run *results.Run, tools match.Tools, options Options) []course {
	semantic, window := options.Match == Semantic, options.Window
	asked := rules{window, semantic, semantic, options.SkipFailed}
	causes := [...]*causeCount{&r.causes.Formatting, &r.causes.WrappedReads, &r.causes.FailedCalls, &r.causes.Together}
	without := [len(causes)]rules{
		{window, true, semantic, options.SkipFailed},
		{window, semantic, true, options.SkipFailed},
		{window, semantic, semantic, true},
		{window, true, true, true},
	}
	type remainder struct {
		misaligned int
		gd         mean
	}
	gold := r.joinGold(run)
	remainders := make([][len(causes)]remainder, len(gold))
	r.Dialogues = make([]Dialogue, len(gold))
	courses := make([]course, len(gold))
	var workers sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for core := range cores {
		workers.Go(func() {
			for i := core; i < len(gold); i += cores {
				source := &run.Dialogues[i]
				s := newScript(source, gold[i], tools)
				scored := asked.align(s)
				r.Dialogues[i], courses[i] = newDialogue(source, scored), scored.course(source)
				for c, lenient := range without {
					a, left := lenient.align(s), &remainders[i][c]
					a.walk(func(step Step) { left.misaligned += one(!a.aligned[step.Writes-1]) }, left.gd.addGD)
				}
			}
		})
	}
	workers.Wait()
	for _, d := range r.Dialogues {
		r.causes.Misaligned += len(d.Misaligned)
	}
	for c, cause := range causes {
		fewer := r.causes.Misaligned
		var gd mean
		for _, left := range remainders {
			fewer -= left[c].misaligned
			gd.add(left[c].gd.value())
		}
		*cause = causeCount{Writes: max(0, fewer), GDMeanWithout: gd.value()}
	}
	return courses
}

// joinGold finds each dialogue's gold. What a dialogue itself records comes first, because real
// files exist whose task_id points at the wrong task.
func (r *Result) joinGold(run *results.Run) [][]match.Gold {
	solo := strings.Contains(run.Implementation, "solo")
	all := make([][]match.Gold, len(run.Dialogues))
	var disagreeing, unknown []string
	for i := range run.Dialogues {
		d := &run.Dialogues[i]
		actions, listed := run.Tasks[d.TaskID]
		switch {
		case d.Gold != nil:
			if listed && actions.Fingerprint != d.Gold.Fingerprint {
				disagreeing = append(disagreeing, d.TaskID)
			}
			actions = *d.Gold
		case !listed:
			unknown, d.Writes = append(unknown, d.TaskID), nil
		}
		all[i] = actions.Writes
		if byUser := func(g match.Gold) bool { return g.ByUser }; !solo && slices.ContainsFunc(all[i], byUser) {
			all[i] = slices.DeleteFunc(slices.Clone(all[i]), byUser)
		}
	}
	if len(disagreeing) > 0 {
		r.warn("gold_disagrees", "tasks and action_checks disagree on the gold of %s (%s). The gold was taken from action_checks; task_id may point at the wrong task",
			text.Count(len(disagreeing), "dialogue"), someTasks(disagreeing))
	}
	if len(unknown) > 0 {
		r.warn("gold_unknown", "neither action_checks nor tasks gives the gold of %s (%s), so their writes were not scored and their GD is undefined",
			text.Count(len(unknown), "dialogue"), someTasks(unknown))
	}
	return all
}

// A task holds its trials in order.
type task struct {
	id            string
	trials        []*Dialogue
	gd, reward    mean
	chars, misses int
}

// tasksOf groups dialogues by task, in order of first appearance.
func tasksOf(dialogues []Dialogue) (tasks []*task) {
	byID := map[string]*task{}
	for i := range dialogues {
		d := &dialogues[i]
		t := byID[d.TaskID]
		if t == nil {
			t = &task{id: d.TaskID}
			byID[d.TaskID], tasks = t, append(tasks, t)
		}
		t.trials, t.chars, t.misses = append(t.trials, d), t.chars+d.Chars, t.misses+len(d.Misaligned)
		t.gd.add(d.GDMean)
		t.reward.add(d.Reward)
	}
	for _, t := range tasks {
		slices.SortStableFunc(t.trials, func(a, b *Dialogue) int { return cmp.Compare(or(a.Trial, -1), or(b.Trial, -1)) })
	}
	return tasks
}

// casesOf groups the tasks that are not independent of each other. In a results file each stands alone.
func casesOf(dialogues []Dialogue) [][]*task {
	return groupBy(tasksOf(dialogues), func(t *task) string { return cmp.Or(t.trials[0].Case, t.id) })
}

// groupBy keeps the order of first appearance.
func groupBy[T any](all []T, key func(T) string) (groups [][]T) {
	index := map[string]int{}
	for _, item := range all {
		i, known := index[key(item)]
		if !known {
			i, index[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func or[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}

func someTasks(ids []string) string { return "task " + some(ids) }

// some quotes the first few distinct names.
func some(all []string) string {
	var shown []string
	for _, name := range all {
		if name = strconv.Quote(names.Shorten(name, 48)); slices.Contains(shown, name) {
			continue
		}
		if len(shown) == 3 {
			return strings.Join(shown, ", ") + " and more"
		}
		shown = append(shown, name)
	}
	return strings.Join(shown, ", ")
}
