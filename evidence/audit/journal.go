package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
)

// A replay walks the journal, asking of each record whether the protocol allowed it.
type replay struct {
	ledger
	protocol evidence.Protocol
	// now is the latest time seen, and rested when the last attempt started or ended.
	now, rested time.Time
	afterResult bool
	// corrected counts the refusals that a transport followed up, which are not of the budget.
	corrected int
	meter
	sources []map[int]sourceReply
	taken   map[evidence.ReusedReply]bool
	// flying holds the attempts that may yet get a result, by number, and batches the latest record of each, by name.
	flying  map[int]flight
	batches map[string]evidence.Batch
	segmentState
}

// segmentState starts afresh with each segment.
type segmentState struct {
	segment evidence.Segment
	line    int
	start   *evidence.Start
	end     *evidence.End
	heard   map[string]*heard
	// sawCutOff and sawEqualInputs are the signs without which a run cannot stop as cut_off or prompt_cut.
	sawCutOff, sawEqualInputs bool
	// lastResponse is the segment's start until there is one.
	lastResponse  time.Time
	failuresInRow int
	// sawFailures says that those have reached max_failures.
	sawFailures bool
	// unconnected counts the segment's requests that got no connection.
	unconnected int
	// cause is the stop that the failures so far demand.
	cause     evidence.Stop
	holdUntil time.Time
	totals    evidence.End
	replies   hash.Hash
}

type flight struct {
	block     *openBlock
	job, step int
	// batch is the name of the latest that had it.
	role, batch string
}

func (a *auditor) checkRun() {
	nextBlock, stop := iter.Pull(readPlan(a.folder))
	defer stop()
	setup := a.folder.Setup
	r := &replay{
		ledger: ledger{
			auditor: a, nextBlock: nextBlock, watch: newWatch(a.folder),
			open: map[int]*openBlock{}, early: map[int]*openBlock{},
		},
		protocol: setup.Protocol(),
		meter:    meter{sent: map[int]*charge{}},
		sources:  a.readSources(),
		taken:    map[evidence.ReusedReply]bool{},
		flying:   map[int]flight{},
		batches:  map[string]evidence.Batch{},
	}
	segments, err := a.folder.Segments()
	switch {
	case err != nil:
		a.problem("%v", err)
	case a.Kind == evidence.KindPrepared && len(segments) > 0:
		a.problem("the kind is prepared, but the folder has a journal")
	case a.Kind != evidence.KindPrepared && len(segments) == 0:
		a.problem("the kind is %s, but the folder has no journal", a.Kind)
	}
	before := "manifest.json"
	for i, segment := range segments {
		r.checkSegment(segment, before, i == len(segments)-1)
		before = segment.Name
	}
	r.endPlan()
	a.Unpriced += len(r.sent)
}

// sumUp follows the last segment, or the last shard.
func (a *auditor) sumUp() {
	a.sumUpCost()
	if a.Planned == 0 {
		a.problem("the plan has no jobs")
	}
	if budget := a.folder.Setup.Design.Protocol.Budget; a.Planned-a.recorded > budget {
		a.problem("the plan has %d requests and the budget is %d", a.Planned-a.recorded, budget)
	}
	if a.unscored > 0 {
		a.warn("custom_score", "%d scores come from a custom scorer and could not be recomputed", a.unscored)
	}
	if a.Rescored > 0 {
		a.warn("rescored", "the scoring rules have been corrected since this run, which changes %s; "+
			"reports use the new ones", text.Count(a.Rescored, "score"))
	}
	if a.unmetered > 0 {
		a.warn("unmetered", "in %s the agent made no call through labspec; "+
			"if it reached a model some other way, no budget saw that", text.Count(a.unmetered, "episode"))
	}
	for _, role := range slices.Sorted(maps.Keys(a.ServedModels)) {
		served := strings.Split(a.ServedModels[role], ", ")
		if a.Kind != evidence.KindSimulated && slices.Contains(served, evidence.SimulatedModel) {
			a.warn("simulated_model", "the %s was answered by %s, labspec's own loopback server; "+
				"it is not a model's result", role, evidence.SimulatedModel)
		}
	}
}

// wrong reports a problem with the record at hand.
func (r *replay) wrong(format string, args ...any) {
	r.problem("%s, line %d: %s", r.segment.Name, r.line, fmt.Sprintf(format, args...))
}

// wrongJob reports one about the block's job at hand.
func (r *replay) wrongJob(b *openBlock, format string, args ...any) {
	r.wrong("%s: %s", b.jobTitle(), fmt.Sprintf(format, args...))
}

func (r *replay) checkSegment(segment evidence.Segment, before string, isLast bool) {
	r.segmentState = segmentState{
		segment: segment, heard: map[string]*heard{}, replies: sha256.New(),
	}
	head, _, err := hashFile(r.folder, before)
	if err != nil {
		r.problem("%v", err)
	}
	for entry, err := range r.folder.Entries(segment) {
		if err != nil {
			r.problem("%v", err)
			break
		}
		r.line = entry.Line
		if entry.Torn {
			r.checkTorn()
			break
		}
		if entry.Prev != head {
			r.wrong("the hash chain is broken: something before this record was changed, dropped or moved")
		}
		head = entry.SHA256
		r.checkRecord(entry.Record)
	}

	summary := Segment{Number: segment.Number, Attempts: r.totals.Attempts, Seal: segment.Seal}
	summary.Stop = evidence.StopUnfinished
	switch {
	case segment.Seal == "":
		r.warnUnsealed(isLast)
	case r.end == nil:
		r.problem("%s is sealed, but has no end record", segment.Name)
	default:
		summary.Stop = r.end.Stop
	}
	if segment.Seal != "" {
		r.Seals = append(r.Seals, segment.Seal)
		if segment.Seal != head {
			r.problem("%s ends with the hash %.12s, want its seal %.12s", segment.Name, head, segment.Seal)
		}
	}
	r.carryOver()
	r.endSegment(segment.Number)
	r.Segments, r.Stop = append(r.Segments, summary), summary.Stop
}

func (r *replay) warnUnsealed(isLast bool) {
	fate := "was killed, and then went on"
	if isLast {
		fate = "was killed, or is still going"
	}
	switch requests := text.Count(len(r.flying), "request"); {
	case len(r.flying) == 0 || r.folder.Setup.Batch: // a batch's requests are collected later
	case isLast:
		fate += ", with " + requests + " in flight"
	default:
		fate += "; it lost " + requests + " in flight, which may have been billed"
	}
	r.warn("unfinished", "the run %s (%s has no seal)", fate, r.segment.Name)
}

func (r *replay) checkTorn() {
	if r.segment.Seal != "" || r.end != nil {
		r.wrong("the line is cut short, in a segment that had ended")
		return
	}
	r.warn("torn_record", "%s, line %d was cut short by a crash and is ignored; "+
		"a request is never sent before its record is whole", r.segment.Name, r.line)
}

func (r *replay) checkRecord(record evidence.Record) {
	kinds := 0
	for _, set := range []bool{
		record.Start != nil, record.Attempt != nil, record.Result != nil, record.Reused != nil,
		record.Skip != nil, record.Observation != nil, record.Done != nil, record.Pace != nil, record.End != nil,
		record.Drop != nil, record.Batch != nil,
	} {
		if set {
			kinds++
		}
	}
	if record.At.IsZero() || record.At.Before(r.now) {
		r.wrong("its time %s is missing, or before the previous record's %s",
			record.At.Format(time.RFC3339Nano), r.now.Format(time.RFC3339Nano))
	}
	r.now = record.At
	for _, attachments := range record.Attachments() {
		r.checkAttachments(attachments)
	}
	switch {
	case kinds != 1:
		r.wrong("it holds %d records, want 1", kinds)
	case r.end != nil:
		r.wrong("it comes after the end record")
	case (record.Start != nil) != (r.line == 1):
		r.wrong("a segment has one start record, on its first line")
	case record.Start != nil:
		r.checkStart(record.Start)
	case record.Attempt != nil:
		r.checkAttempt(*record.Attempt)
	case record.Result != nil:
		r.checkResult(*record.Result)
	case record.Reused != nil:
		r.checkReused(*record.Reused)
	case record.Skip != nil:
		r.checkSkip(*record.Skip)
	case record.Observation != nil:
		r.checkObservation(*record.Observation)
	case record.Done != nil:
		r.checkDone(*record.Done)
	case record.Drop != nil:
		r.checkDrop(*record.Drop)
	case record.Batch != nil:
		r.checkBatch(*record.Batch)
	case record.End != nil:
		r.checkEnd(record.End)
	}
}

func (r *replay) checkStart(start *evidence.Start) {
	r.start, r.lastResponse = start, r.now
	if start.Segment != r.segment.Number || start.Kind != r.Kind || start.PlanHash != r.PlanHash {
		r.wrong("it starts segment %d of a %s run of plan %.12s, want segment %d of a %s run of plan %.12s",
			start.Segment, start.Kind, start.PlanHash, r.segment.Number, r.Kind, r.PlanHash)
	}
	if r.Stop.Finished() {
		r.wrong("it resumes a run that had completed")
	}
}

func (r *replay) checkEnd(end *evidence.End) {
	r.end = end
	r.totals.Stop, r.totals.Replies = end.Stop, hex.EncodeToString(r.replies.Sum(nil))
	if end.Replies != r.totals.Replies {
		r.wrong("the replies hash to %.12s, want %.12s: a text, status, finish reason or served model was changed",
			r.totals.Replies, end.Replies)
	}
	describe := func(e evidence.End) string {
		return fmt.Sprintf("%d attempts, %d responses and %d input, %d output and %d total tokens",
			e.Attempts, e.Responses, e.Input, e.Output, e.Total)
	}
	if got, want := describe(r.totals), describe(*end); got != want {
		r.wrong("the records add up to %s, want %s", got, want)
	}
	r.checkStop(end.Stop)
	wantLook := 0
	if end.Stop == evidence.StopDecided || end.Stop == evidence.StopFutile {
		wantLook = r.watch.taken
	}
	if end.Look != wantLook {
		r.wrong("it names look %d, and the run stopped as %s after %s",
			end.Look, end.Stop, text.Count(r.watch.taken, "look"))
	}
}
