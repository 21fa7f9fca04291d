// Package rules scores replies, by the rules of docs/format/scoring.md. The executor and the auditor both use it.
//
// To add a kind of score, write its function in a file of its own, and give it a row in the table of this file.
// To correct a rule, change it and raise [Version].
package rules

import (
	"maps"
	"slices"

	"github.com/labspec/labspec/evidence"
)

// Version is that of the rules, which each run records. A stored score that differs from today's fails the audit of a
// run that has this version. In a run of an earlier one, it is replaced on reading. Only a test assigns to it.
var Version = 2

var kinds = map[evidence.ScoreKind]Kind{
	evidence.ScoreAnswer: {
		Source: FromText, RightOrWrong: true, OneAnswer: true, mark: markAnswer, check: checkTolerance,
		Allows: []string{"expected", "accept", "tolerance", "ignore_case", "lures"},
	},
	evidence.ScoreF1:        {Source: FromText, mark: byOverlap(f1), Allows: []string{"expected", "accept"}},
	evidence.ScorePrecision: {Source: FromText, mark: byOverlap(precision), Allows: []string{"expected", "accept"}},
	evidence.ScoreRecall:    {Source: FromText, mark: byOverlap(recall), Allows: []string{"expected", "accept"}},
	evidence.ScoreExact: {
		Source: FromText, RightOrWrong: true, OneAnswer: true, mark: byMatching(matchExact),
		Needs: []string{"expected"}, Allows: []string{"ignore_case", "lures"},
	},
	evidence.ScoreOneOf: {
		Source: FromText, RightOrWrong: true, OneAnswer: true, mark: byMatching(matchExact),
		Needs: []string{"accept"}, Allows: []string{"ignore_case", "lures"},
	},
	evidence.ScoreContains: {
		Source: FromText, RightOrWrong: true, OneAnswer: true, mark: byMatching(matchContains),
		Allows: []string{"expected", "accept", "ignore_case", "lures", "whole"},
	},
	evidence.ScoreRegexp: {
		Source: FromText, RightOrWrong: true, mark: byMatching(matchRegexp),
		Needs: []string{"pattern"},
	},
	evidence.ScoreNumber: {
		Source: FromText, RightOrWrong: true, OneAnswer: true, mark: byMatching(matchNumber), check: checkNumber,
		Allows: []string{"expected", "accept", "tolerance", "lures"},
	},
	evidence.ScoreCode: {
		Source: FromText, RightOrWrong: true, OneAnswer: true, GoOnly: true, mark: markCode, check: checkCode,
		Needs: []string{"pattern"}, Allows: []string{"expected", "abstain", "lures"},
	},
	evidence.ScoreJSONField: {
		Source: FromText, RightOrWrong: true, OneAnswer: true, mark: byMatching(matchField), check: checkField,
		Needs: []string{"field"}, Allows: []string{"expected", "accept", "ignore_case", "lures"},
	},
	evidence.ScoreJSONSchema: {
		Source: FromText, RightOrWrong: true, mark: markSchema, check: checkSchema,
		Needs: []string{"schema"},
	},
	evidence.ScoreFields: {
		Source: FromText, mark: markFields, check: validateFieldsObject, items: fieldItems,
		Needs: []string{"expected"}, Allows: []string{"ignore_case", "tolerance"},
	},
	evidence.ScoreToolCalls: {
		Source: FromCalls, RightOrWrong: true, mark: markToolCalls, check: checkGold,
		Needs: []string{"expected"},
	},
	evidence.ScoreDrift: {
		Source: FromCalls, LowerIsBetter: true, mark: markDrift, check: checkGold,
		Needs: []string{"expected"},
	},
	evidence.ScoreJudge:      {Source: FromJudge, mark: markRating},
	evidence.ScorePreference: {Source: FromJudge, mark: markPreference},
	evidence.ScoreRubric:     {Source: FromJudge, GoOnly: true, mark: markRubric},
	evidence.ScoreCustom: {
		Source: FromFunction, RightOrWrong: true, GoOnly: true,
		Needs: []string{"name"}, Allows: []string{"expected", "state"},
	},
	evidence.ScoreMetric: {
		Source: FromFunction, GoOnly: true,
		Needs: []string{"name"}, Allows: []string{"expected", "state"},
	},
}

// Checks are made of the other kinds, so their rows cannot be part of the table's own value.
func init() {
	kinds[evidence.ScoreChecks] = Kind{
		Source: FromText, RightOrWrong: true, mark: markChecks, check: validateChecks, items: checkItems,
		Needs: []string{"expected"},
	}
	kinds[ScoreJudgedChecks] = Kind{
		Source: FromJudge, RightOrWrong: true, GoOnly: true,
		mark: markJudgedChecks, check: validateChecks, items: judgedItems,
		Needs: []string{"expected"}, Allows: []string{"extract"},
	}
}

// A Source is what a kind of score is worked out from.
type Source int

// The sources.
const (
	// FromText is a rule on the reply's text, or on an episode's final state.
	FromText Source = iota + 1
	// FromCalls is a rule on an episode's tool calls.
	FromCalls
	// FromJudge is the rating in a judge's reply.
	FromJudge
	// FromFunction is the experiment's own Go code, which an audit cannot run.
	FromFunction
)

// A Kind is a row of the table of kinds.
type Kind struct {
	// Source is 0 for a name that is no kind.
	Source Source
	// RightOrWrong kinds give 1 or 0, with an outcome. The others give any number in the score's range.
	RightOrWrong  bool
	LowerIsBetter bool
	// OneAnswer kinds expect one literal answer, which could be a label.
	OneAnswer bool
	// GoOnly kinds cannot be named in a config.
	GoOnly bool
	// Needs and Allows list the fields of a Scoring that it must and may have, by their names in a plan.
	// Any kind that reads the text may have extract, state and from too.
	Needs, Allows []string

	// mark scores a reply. For a kind that reads the text, that is the answer, trimmed and extracted.
	mark func(evidence.Scoring, subject) evidence.Mark
	// check, if set, says what else is wrong with a scoring that has the right fields.
	check func(evidence.Scoring) error
	// items is set if Expected is no answer, but the checks or fields that one is held to.
	items func(s evidence.Scoring, answer string) []Item
}

// Uses reports whether a scoring of this kind may have the field.
func (k Kind) Uses(field string) bool {
	if k.Source == FromText && (field == "extract" || field == "state" || field == "from") {
		return true
	}
	return slices.Contains(k.Needs, field) || slices.Contains(k.Allows, field)
}

// AnyRange reports whether a score of this kind may have another range than 0 to 1.
func (k Kind) AnyRange() bool {
	return !k.RightOrWrong && (k.Source == FromJudge || k.Source == FromFunction)
}

// Traits returns a kind's row, or the zero Kind for a name that is no kind.
func Traits(kind evidence.ScoreKind) Kind { return kinds[kind] }

// Kinds lists the names of the kinds, sorted.
func Kinds() []evidence.ScoreKind { return slices.Sorted(maps.Keys(kinds)) }
