package audit

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/internal/rules"
)

// checkDone recomputes a job's marks, and checks the ending of an episode.
func (r *replay) checkDone(done evidence.Done) {
	b := r.due(done.Block, done.Job)
	if b == nil {
		return
	}
	records := b.jobRecords()
	switch {
	case records.dialogue != nil:
		r.checkEnding(b, done)
	case b.job().Recorded != nil:
		want := evidence.Done{Block: done.Block, Job: done.Job, Marks: done.Marks, Finding: done.Finding}
		want.Ending, want.Text = evidence.EndingFinished, *b.job().Recorded
		if !reflect.DeepEqual(done, want) {
			r.wrongJob(b, "it does not finish with the reply that the plan has")
		}
	case b.next().kind != finish:
		r.wrongJob(b, "it is scored, and has no response that awaits its scores")
		return
	case string(done.Ending)+done.Error+done.Text+done.State+done.Note != "" || len(done.Abandoned) > 0:
		r.wrongJob(b, "its done record has a member of an episode's")
	}
	records.done = &done
	if reply := records.response(); reply != nil {
		response := rules.Response{Text: reply.Text, Finish: reply.Finish, State: done.State, Extra: reply.Extra}
		if records.dialogue != nil {
			response.Transcript, response.Offered = records.dialogue.transcript(), records.dialogue.offered
			response.Crashed = done.Ending == evidence.EndingCrashed
		}
		shown, _ := outputsFor(b.job(), b.Jobs, b.records)
		response.Outputs = map[string]string{}
		for part, output := range shown {
			response.Outputs[part.Key()] = output
		}
		r.checkMarks(b, response, done)
	} else if len(done.Marks) > 0 || done.Finding != nil {
		r.wrongJob(b, "it has scores, and an ending that is not scored")
	}
	r.advance(b, r.segment.Number)
}

// checkMarks fails a stored score that today's rules do not give, unless earlier rules gave it.
func (r *replay) checkMarks(b *openBlock, response rules.Response, done evidence.Done) {
	design, job := r.folder.Setup.Design, b.job()
	currentRules := r.folder.Manifest.Rules == rules.Version
	if want := response.Finding(job); currentRules && !reflect.DeepEqual(done.Finding, want) {
		r.wrongJob(b, "its checks found %s, want %s", describeFinding(done.Finding), describeFinding(want))
	}
	marks := response.Marks(design, job, func(named evidence.NamedScoring) evidence.Mark {
		r.unscored++
		stored := storedMark(done, named.Measure.Name)
		if !couldGive(named, stored) {
			r.wrongJob(b, "its %s cannot be scored: a Go function never gives %s", stored.Score, describeMark(stored))
		}
		return stored
	})
	if got, want := markNames(done.Marks), markNames(marks); !slices.Equal(got, want) {
		r.wrongJob(b, "it has the scores %q, want %q", got, want)
		return
	}
	for i, mark := range marks {
		switch {
		case reflect.DeepEqual(mark, done.Marks[i]):
		case currentRules:
			r.wrongJob(b, "the recorded %s is %s, and the text %.60q scores %s",
				mark.Score, describeMark(done.Marks[i]), response.Text, describeMark(mark))
		case !reflect.DeepEqual(withoutDoubt(mark), withoutDoubt(done.Marks[i])):
			r.Rescored++
		}
	}
	r.countOutcomes(job, marks, done.Finding)
}

func withoutDoubt(mark evidence.Mark) evidence.Mark {
	mark.Doubt = ""
	return mark
}

// storedMark returns a missing mark if the job gave none of that score.
func storedMark(done evidence.Done, score string) evidence.Mark {
	for _, mark := range done.Marks {
		if mark.Score == score {
			return mark
		}
	}
	return evidence.Mark{Score: score}
}

// couldGive holds what a Go function gave against what it could have given, which is all that an audit can do.
func couldGive(named evidence.NamedScoring, mark evidence.Mark) bool {
	mark.Job, mark.Score, mark.Doubt = "", "", ""
	if rules.Traits(named.Scoring.Kind).RightOrWrong {
		outcomes := []evidence.Outcome{evidence.Correct, evidence.Incorrect, evidence.FormatError}
		return slices.Contains(outcomes, mark.Outcome) && reflect.DeepEqual(mark, mark.Outcome.Mark())
	}
	if mark.Value == nil {
		return mark.Error != "" && reflect.DeepEqual(mark, evidence.Mark{Error: mark.Error, Note: mark.Note})
	}
	inRange := named.Measure.Min <= *mark.Value && *mark.Value <= named.Measure.Max
	return inRange && reflect.DeepEqual(mark, evidence.Mark{Value: mark.Value, Note: mark.Note})
}

// countOutcomes counts a reply once for its output checks, and once for each score that is primary or a judge's.
func (r *replay) countOutcomes(job evidence.Job, marks []evidence.Mark, finding *evidence.Finding) {
	if job.Score.Kind == evidence.ScoreOutput && job.Episode == nil {
		if finding == nil {
			r.Outcomes[evidence.PassedChecks]++
		} else {
			r.Outcomes[evidence.FailedCheck]++
		}
	}
	declared := r.folder.Setup.Design.Scores
	for i, mark := range marks {
		place := slices.IndexFunc(declared, func(m evidence.Measure) bool { return m.Name == mark.Score })
		secondary := place > 0 && job.Judges == "" && !job.JudgesPair()
		counted := i > 0 && marks[i-1].Score == mark.Score
		if mark.Outcome != "" && !secondary && !counted {
			r.Outcomes[mark.Outcome]++
		}
	}
}

// rescore replaces a block's built-in marks by those of today's rules.
func rescore(design evidence.Design, run evidence.BlockRun) {
	for i, ran := range run.Jobs {
		if ran.Done == nil || ran.Response() == nil {
			continue
		}
		stored := func(named evidence.NamedScoring) evidence.Mark { return storedMark(*ran.Done, named.Measure.Name) }
		response := rules.ResponseOf(run.Block.Jobs[i], ran)
		response.Outputs, _ = run.Outputs(i)
		ran.Done.Marks = response.Marks(design, run.Block.Jobs[i], stored)
	}
}

func markNames(marks []evidence.Mark) (names []string) {
	for _, mark := range marks {
		names = append(names, strings.TrimSpace(mark.Score+" of "+mark.Job+" "+mark.Label))
	}
	return names
}

func describeMark(m evidence.Mark) string {
	words := "missing"
	if m.Value != nil {
		words = fmt.Sprint(*m.Value)
	}
	if m.Outcome != "" {
		words += " " + string(m.Outcome)
	}
	if m.Lure != "" {
		words += " (" + m.Lure + ")"
	}
	if m.Dimensions != nil {
		words += fmt.Sprint(" ", m.Dimensions)
	}
	if m.Doubt != "" {
		words += ", doubtful as " + string(m.Doubt)
	}
	if said := m.Error + m.Note; said != "" {
		words += fmt.Sprintf(", noted %.60q", said)
	}
	return words
}

func describeFinding(f *evidence.Finding) string {
	if f == nil {
		return "nothing"
	}
	return fmt.Sprintf("%s at %d:%d", f.Check, f.Line, f.Column)
}

// checkScores asks that each condition's job gets each of the design's named scores once, and no other.
func (p *planned) checkScores(design evidence.Design) {
	byPairs := map[string]bool{}
	for _, measure := range design.Scores {
		var err error
		if byPairs[measure.Name], err = rules.CheckPairs(p.Block, measure.Name); err != nil {
			p.problem(": %v", err)
		}
	}
	for _, job := range p.Jobs {
		p.checkScorings(design, job)
		for _, measure := range design.Scores {
			givesIt := func(job evidence.Job) bool { return job.Scores[measure.Name].Kind != "" }
			if !slices.ContainsFunc(p.Jobs, givesIt) { // it does not apply to this case
				continue
			}
			given := 0
			for _, giver := range p.Jobs {
				if scoring, gives := giver.Scores[measure.Name]; gives && giver.Rates(scoring, job.Name) {
					given++
				}
			}
			if job.Condition != "" && given != 1 && !byPairs[measure.Name] {
				p.problem(", job %s: it gets the score %s %d times, want 1", job.Name, measure.Name, given)
			}
		}
	}
}

func (p *planned) checkScorings(design evidence.Design, job evidence.Job) {
	showsOther := slices.ContainsFunc(job.Shown(), func(part evidence.Part) bool { return part.Output != job.Judges })
	if job.Judges != "" && (len(job.Shown()) == 0 || showsOther || job.Condition != "") {
		p.problem(", job %s: it judges %s, and must show that reply alone and have no condition", job.Name, job.Judges)
	}
	for name := range job.Scores {
		if !slices.ContainsFunc(design.Scores, func(m evidence.Measure) bool { return m.Name == name }) {
			p.problem(", job %s: the design has no score %q", job.Name, name)
		}
	}
	for _, named := range design.Scorings(job) {
		name, kind := named.Scoring.Kind, rules.Traits(named.Scoring.Kind)
		zeroToOne := named.Measure.Min == 0 && named.Measure.Max == 1
		ofOneReply := kind.Source == rules.FromJudge && !job.JudgesPair()
		switch {
		case kind.Source == 0, name == evidence.ScoreRubric && design.Analysis.Judging == nil:
			p.problem(", job %s: it cannot be scored: %q is not a kind of scoring for this design", job.Name, name)
		case !kind.AnyRange() && !zeroToOne:
			p.problem(", job %s: the score %q lacks the range of %s scoring", job.Name, named.Measure.Name, name)
		case ofOneReply != (job.Judges != ""):
			p.problem(", job %s: a job that judges another has a judge's scores, and no other job has", job.Name)
		}
	}
}
