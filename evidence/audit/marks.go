package audit

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/labspec/labspec/evidence"
)

// checkDone recomputes the marks of a job that has Scores, and the ending of an episode.
func (r *replay) checkDone(done evidence.Done) {
	b := r.due(done.Block, done.Job)
	if b == nil {
		return
	}
	job, records := b.job(), &b.records[b.next.job]
	switch {
	case records.dialogue != nil:
		if r.checkEnding(b, done); !done.Ending.Scored() {
			job.Scores = nil
		}
	case b.next.kind != finish:
		r.wrong("%s: it is scored, and has no response that awaits its scores", b.jobTitle())
		return
	case string(done.Ending)+done.Error+done.Text+done.State+done.Note != "" || done.Finding != nil:
		r.wrong("%s: its done record has a member of an episode's", b.jobTitle())
	}
	records.done = &done
	if got, want := slices.Sorted(maps.Keys(done.Scores)), slices.Sorted(maps.Keys(job.Scores)); !slices.Equal(got, want) {
		r.wrong("%s: it has the scores %q, want %q", b.jobTitle(), got, want)
	}
	for i, measure := range r.folder.Setup.Design.Scores {
		scoring, has := job.Scores[measure.Name]
		if !has {
			continue
		}
		recorded, reply := done.Scores[measure.Name], records.response().Reply
		if scoring.State {
			reply.Text = done.State
		}
		mark, err := r.expectedMark(scoring, measure, reply, records.dialogue, recorded)
		if err != nil {
			r.wrong("%s: its %s cannot be scored: %v", b.jobTitle(), measure.Name, err)
		} else if !reflect.DeepEqual(mark, recorded) {
			r.wrong("%s: the recorded %s is %s, and the text %.60q scores %s", b.jobTitle(), measure.Name, describeMark(recorded), reply.Text, describeMark(mark))
		}
		if mark.Outcome != "" && (i == 0 || job.Judges != "") {
			r.Outcomes[mark.Outcome]++
		}
	}
	r.advance(b, r.segment.Number)
}

// expectedMark can only hold what a Go function gave against what it could have given.
func (r *replay) expectedMark(s evidence.Scoring, measure evidence.Measure, reply evidence.Reply, episode *dialogue, recorded evidence.Mark) (evidence.Mark, error) {
	switch s.Kind {
	case evidence.ScoreCustom:
		if r.unscored++; recorded.Outcome == evidence.Correct {
			return rightOrWrong(evidence.Correct, ""), nil
		}
		return rightOrWrong(evidence.Incorrect, ""), nil
	case evidence.ScoreToolCalls, evidence.ScoreDrift:
		if episode != nil {
			return episode.markWrites(s)
		}
	case evidence.ScoreMetric:
		if r.unscored++; recorded.Value == nil && recorded.Error != "" {
			return evidence.Mark{Error: recorded.Error, Note: recorded.Note}, nil
		}
		if recorded.Value == nil || *recorded.Value < measure.Min || *recorded.Value > measure.Max {
			return evidence.Mark{}, fmt.Errorf("it has neither an error nor a value from %g to %g", measure.Min, measure.Max)
		}
		return evidence.Mark{Value: recorded.Value, Note: recorded.Note}, nil
	}
	return remark(s, measure, reply)
}

func describeMark(m evidence.Mark) string {
	value := "missing"
	if m.Value != nil {
		value = fmt.Sprint(*m.Value)
	}
	return strings.TrimSpace(value + " " + describeScore(evidence.Score{Outcome: m.Outcome, Lure: m.Lure}))
}

// checkScores asks that each condition's job gets each of the design's scores once, and no other.
func (p *planned) checkScores(measures []evidence.Measure) {
	given := map[[2]string]int{}
	for _, job := range p.Jobs {
		scored := job.Name
		if job.Judges != "" {
			scored = job.Judges
			if shown := shownParts(job); len(shown) == 0 || slices.ContainsFunc(shown, func(p evidence.Part) bool { return p.Output != job.Judges }) || job.Condition != "" {
				p.problem(", job %s: it judges %s, and must show that reply alone and have no condition", job.Name, job.Judges)
			}
		}
		for name, s := range job.Scores {
			given[[2]string{scored, name}]++
			at := slices.IndexFunc(measures, func(m evidence.Measure) bool { return m.Name == name })
			if numeric := s.Kind == evidence.ScoreJudge || s.Kind == evidence.ScoreMetric; at < 0 || !numeric && (measures[at].Min != 0 || measures[at].Max != 1) {
				p.problem(", job %s: the design has no score %q with the range of %s scoring", job.Name, name, s.Kind)
			}
			if (s.Kind == evidence.ScoreJudge) != (job.Judges != "") {
				p.problem(", job %s: a job that judges another has scores of the kind judge, and no other job has", job.Name)
			}
		}
		if s := job.Score; s.Extract != nil || s.Whole || s.State || s.Schema != nil {
			p.problem(", job %s: its one score has a member that is for named scores", job.Name)
		}
	}
	for _, job := range p.Jobs {
		for _, measure := range measures {
			if n := given[[2]string{job.Name, measure.Name}]; job.Condition != "" && n != 1 {
				p.problem(", job %s: it gets the score %s %d times, want 1", job.Name, measure.Name, n)
			}
		}
	}
}
