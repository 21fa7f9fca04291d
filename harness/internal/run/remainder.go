package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// A Remainder is what a run still lacks. It leaves out a job that was skipped, which follows from another
// job's failure or from a reply that will not be drawn again.
type Remainder struct {
	// Lost counts the jobs without a response that no resume sends again.
	Lost int
	// Open counts the other jobs without a response. Wasted of them share a block with a lost one.
	Open, Wasted int

	folder *evidence.Folder
	causes gapCauses
}

// RemainderOf works out what a resume of the run could and could not do, by the rules that it would
// follow. Audit the folder first.
func RemainderOf(folder *evidence.Folder) (r Remainder, _ error) {
	r.folder, r.causes = folder, newGapCauses(folder.Setup)
	shards, err := folder.Shards()
	if len(shards) == 0 {
		shards = append(shards, folder)
	}
	for _, shard := range shards {
		err = cmp.Or(err, r.add(shard))
	}
	return r, err
}

func (r *Remainder) add(folder *evidence.Folder) error {
	segments, err := folder.Segments()
	if err != nil {
		return err
	}
	protocol, reasoning := folder.Setup.Protocol(), newReasoningStore(folder)
	for run, err := range folder.BlockRuns() {
		if err != nil {
			return err
		}
		reasoning.restoreBlock(run)
		at := position{setup: &folder.Setup, protocol: &protocol, segment: len(segments) + 1, BlockRun: run}
		lost, open := 0, 0
		for job, ran := range run.Jobs {
			r.causes.addReplies(run.Block.Jobs[job], ran)
			switch {
			case ran.Response() != nil || ran.Skip != nil || ran.Dropped:
			case at.isLost(job):
				lost++
				r.causes.addLost(run.Block.Jobs[job], ran)
			case !at.willBeSkipped(job):
				open++
			}
		}
		r.Lost += lost
		r.Open += open
		if lost > 0 {
			r.Wasted += open
		}
	}
	return nil
}

// isLost is true of a job that has no response, and will have none in this run.
func (p position) isLost(job int) bool {
	if ran := p.Jobs[job]; ran.Response() != nil || len(ran.Attempts) == 0 && ran.Done == nil {
		return false
	}
	m := p.jobMove(job)
	return m.kind == moveNone || m.kind == moveFinish && !m.ending.Scored() || m.lacksReasoning
}

func (p position) willBeSkipped(job int) bool {
	return slices.ContainsFunc(p.Block.Jobs[job].Shown(), func(part evidence.Part) bool {
		source := slices.IndexFunc(p.Block.Jobs, func(j evidence.Job) bool { return j.Name == part.Output })
		return p.Jobs[source].Finding() != nil || p.isLost(source) || p.willBeSkipped(source)
	})
}

// Advice says how to fill the run's gaps, and is empty if it has none that a request could fill. The caller words the
// two ways: how to resume the run, and how to make its [Remainder.Rerun]. resume is empty if the second does both, as
// labspec run does. config names the design's file.
//
// It gives neither way if that could only fail again, and says what to change.
func (r Remainder) Advice(summary Summary, resume, rerun, config string) string {
	setup, finished := r.folder.Setup, summary.Stop.Finished()
	if finished && (r.Lost == 0 || setup.IsReplay()) {
		return ""
	}
	if setup.IsReplay() {
		return "A replay costs nothing to repeat, so it is not resumed. To send what it lacks, reuse its source."
	}
	if change := r.changeFirst(summary, config); change != "" {
		return change
	}
	gaps := fmt.Sprintf("The run lacks %s.", text.Count(r.Lost, "answer"))
	change := r.Rerun(summary.Stop)
	lasting := change.Variable == "" && r.causes.areLasting(r.Lost)
	switch {
	case summary.Stop == evidence.StopPromptCut:
		return "Its replies are of no use, so a new run asks for them all. First give the server a larger context.\n" +
			"To go on: " + rerun
	case summary.Stop == evidence.StopCutOff:
		return fmt.Sprintf("A new run, with a limit of %s tokens, asks for every reply again: keeping those that "+
			"fitted would favour short answers.\nTo go on: %s", change.Value, rerun)
	case lasting && (finished || r.Wasted == r.Open):
		return gaps + " The server would refuse the same requests again, so change those cases or the model."
	case finished:
		return gaps + "\nTo complete it: " + rerun
	case setup.Shards > 0:
		return "A merged run cannot be resumed. Resume the shards that did not complete and merge again, " +
			"or send the rest from here.\nTo complete it: " + rerun
	case summary.Stop == evidence.StopBudget && resume == "":
		return fmt.Sprintf("No further request fits, with %d of %d answers missing. Raise %s in %s; the new "+
			"limit counts only the new requests.%s\nTo complete it: %s",
			summary.Gaps, summary.Planned, r.limits(), config, r.ifFrozen(), rerun)
	case summary.Stop == evidence.StopBudget:
		return fmt.Sprintf("The budget is spent, so a resume would send nothing. A new run may spend as much again. "+
			"If that is too little for the %d of %d answers that are missing, first raise %s in %s.%s\n"+
			"To complete it: %s", summary.Gaps, summary.Planned, r.limits(), config, r.ifFrozen(), rerun)
	case len(summary.Batches) > 0: // a new run would pay for them again
		return "To go on: " + cmp.Or(resume, rerun)
	case strings.HasPrefix(summary.Cause, batchWasRefused):
		return "That batch costs nothing. If this cannot be put right, " + batchRemedy + " in a new run.\n" +
			"To try again: " + cmp.Or(resume, rerun)
	case resume == "":
		return "To go on: " + rerun
	case change.Variable != "":
		return "A resume would keep the setting that failed, so a new run changes it.\nTo go on: " + rerun
	case r.folder.Manifest.Format != evidence.Format:
		return "An earlier labspec began it, so a new run takes its replies and sends the rest.\nTo go on: " + rerun
	case r.Lost == 0 || lasting:
		return "To go on: " + resume
	case r.Wasted == r.Open:
		return gaps + " A resume would not help, so a new run takes this one's replies and sends the rest.\n" +
			"To go on: " + rerun
	}
	return gaps + "\nTo complete it: " + rerun + "\nA resume stays in this folder, and leaves those gaps.\n" +
		"To go on: " + resume
}

// changeFirst is empty unless every command would fail again until the user changes something that no flag can.
func (r Remainder) changeFirst(summary Summary, config string) string {
	if summary.Stop == evidence.StopPromptCut {
		return "" // the server must change, and then the same settings work
	}
	c, then := r.causes, ", and then start a new run."
	if c.hasReplies() { // under another limit, every request is a new one
		then = fmt.Sprintf(", and then start a new run that reuses %s.", text.ShellWord(r.folder.Dir))
	}
	own, misdirected := c.ownSetting(summary.Stop), c.misdirected()
	overBudget := summary.Stop == evidence.StopBudget
	switch {
	case summary.Stop == evidence.StopUndelivered:
		return "A resume would install the same files. Correct them in " + config + ", and then start a new run." +
			r.ifFrozen()
	case summary.Stop == evidence.StopCutOff && c.cutOff().atMost:
		return "The model allows no higher limit. Have it think less, with extra_body in " + config +
			", or choose another" + then + r.ifFrozen()
	case own != "":
		return fmt.Sprintf("The %s is a job's or an agent's own, which no flag changes. "+
			"Change it in the agent or in %s%s%s", own, config, then, r.ifFrozen())
	case misdirected != "":
		return fmt.Sprintf("The %s's settings would fail again. Correct its model, address or API%s",
			misdirected, then)
	case overBudget && strings.Contains(summary.Cause, "be kept"): // the cap, of whatever size
		return "A new run would stop in the same way. Make that change in " + config + then + r.ifFrozen()
	case overBudget && c.sent == 0:
		return fmt.Sprintf("Not one request fits, so first raise %s or lower max_tokens in %s%s%s",
			r.limits(), config, then, r.ifFrozen())
	}
	return ""
}

// limits names those that may have stopped the run.
func (r Remainder) limits() string {
	p := r.folder.Setup.Design.Protocol
	var limits []string
	if p.MaxCost > 0 {
		limits = append(limits, fmt.Sprintf("max_cost ($%g)", p.MaxCost))
	}
	if p.TokenBudget > 0 {
		limits = append(limits, fmt.Sprintf("token_budget (%d)", p.TokenBudget))
	}
	if len(limits) == 0 || r.causes.sent >= r.folder.Setup.Protocol().Budget {
		limits = append(limits, fmt.Sprintf("budget (%d)", p.Budget))
	}
	return strings.Join(limits, " or ")
}

func (r Remainder) ifFrozen() string {
	if !r.folder.Manifest.Frozen {
		return ""
	}
	return " The design is frozen, so raise its version too, and freeze it again."
}

// howToGoOn follows a fault in the user's own code or programs.
const howToGoOn = "resume, or if that changes the config, start a new run that reuses this one, as labspec run does"
