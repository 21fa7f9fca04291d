package results

import (
	"bytes"
	"errors"
	"hash/maphash"

	"github.com/labspec/labspec/experiments/drift/internal/match"
	"github.com/labspec/labspec/experiments/drift/internal/scan"
)

// A parser reads one file. Fields come in any order, so it decides nothing until an object ends.
type parser struct {
	*scan.Scanner
	writes map[string]bool
	names  map[string]string

	// The calls of the current dialogue, by both sides, and the text of their arguments.
	calls     []call
	arguments []byte
	inner     scan.Scanner // reads that text
}

func newParser(s *scan.Scanner, writes map[string]bool) *parser {
	return &parser{Scanner: s, writes: writes, names: map[string]string{}}
}

// name reads a string that recurs, such as a tool's name, and shares it.
func (p *parser) name() string {
	text := p.Text()
	name, ok := p.names[string(text)]
	if !ok {
		name = string(text)
		p.names[name] = name
	}
	return name
}

// id reads a string or a number as text.
func (p *parser) id() string {
	if c := p.Peek(); c == '-' || '0' <= c && c <= '9' {
		return p.Canonical()
	}
	return p.name()
}

// note calls read at a field of a free-form object, which need not be an object at all.
func (p *parser) note(field string, read func()) {
	if p.Peek() == '{' {
		p.Field(field, read)
	} else {
		p.Skip()
	}
}

// file reports whether the file is in a format that it knows.
func (p *parser) file(run *Run) (recognized bool) {
	switch p.Peek() {
	case '[':
		return p.records(run)
	case '{':
	default:
		p.Skip()
		return false
	}
	for field := range p.Object() {
		switch string(field) {
		case "info":
			p.info(run)
		case "tasks":
			if p.Peek() != '[' { // Other JSON has fields of this name too.
				p.Skip()
				continue
			}
			for range p.List() {
				p.task(run)
			}
		case "simulations":
			if recognized {
				p.Fail(errors.New("the file has two fields named simulations. Keep each run in its own file"))
			}
			recognized = true
			for range p.List() {
				run.Dialogues = append(run.Dialogues, p.simulation())
			}
		case "simulation_index":
			for range p.List() {
				run.Indexed++
				p.Skip()
			}
		default:
			p.Skip()
		}
	}
	return recognized || run.Domain != "" || len(run.Tasks) > 0 && run.Implementation != ""
}

// info takes three names. The rest, llm_args with its keys above all, is never decoded.
func (p *parser) info(run *Run) {
	if p.Peek() != '{' {
		p.Skip()
		return
	}
	for field := range p.Object() {
		switch string(field) {
		case "environment_info":
			p.Field("domain_name", func() { run.Domain = p.name() })
		case "agent_info":
			for field := range p.Object() {
				switch string(field) {
				case "implementation":
					run.Implementation = p.name()
				case "llm":
					run.Model = p.name()
				default:
					p.Skip()
				}
			}
		default:
			p.Skip()
		}
	}
}

func (p *parser) task(run *Run) {
	if p.Peek() != '{' {
		p.Skip()
		return
	}
	var id string
	var actions Actions
	for field := range p.Object() {
		switch string(field) {
		case "id":
			id = p.id()
		case "evaluation_criteria":
			p.Field("actions", func() { actions = p.actions() })
		default:
			p.Skip()
		}
	}
	run.Tasks[id] = actions
}

func (p *parser) actions() (actions Actions) {
	for range p.List() {
		gold, _ := p.action()
		p.add(&actions, gold)
	}
	return actions
}

func (p *parser) action() (gold match.Gold, id string) {
	for field := range p.Object() {
		switch string(field) {
		case "action_id":
			id = p.id()
		case "name":
			gold.Name = p.name()
		case "requestor":
			gold.ByUser = string(p.Text()) == "user"
		case "arguments", "kwargs":
			gold.Arguments = p.Members()
		case "compare_args":
			if !p.Null() {
				gold.Compare = []string{}
				for range p.List() {
					gold.Compare = append(gold.Compare, p.name())
				}
			}
		default:
			p.Skip()
		}
	}
	if gold.Name == "" {
		p.Fail(errors.New("the gold action that ends here has no name"))
	}
	return gold, id
}

var fingerprintSeed = maphash.MakeSeed()

func (p *parser) add(actions *Actions, gold match.Gold) {
	var hash maphash.Hash
	hash.SetSeed(fingerprintSeed)
	maphash.WriteComparable(&hash, gold.Name)
	for _, argument := range gold.Arguments {
		maphash.WriteComparable(&hash, argument)
	}
	actions.Fingerprint += hash.Sum64()
	if p.writes[gold.Name] {
		actions.Writes = append(actions.Writes, gold)
	}
}

type check struct {
	Check
	gold match.Gold
}

func (p *parser) simulation() (d Dialogue) {
	p.calls, p.arguments = p.calls[:0], p.arguments[:0]
	var checks []check
	ticks := false
	for field := range p.Object() {
		switch string(field) {
		case "task_id":
			d.TaskID = p.id()
		case "trial":
			d.Trial = optional(p.Count())
		case "termination_reason":
			d.Termination = p.name()
		case "reward_info":
			checks = p.rewardInfo(&d)
		case "messages":
			p.messages(&d)
		case "ticks":
			for range p.List() {
				ticks = true
				p.Skip()
			}
		case "info":
			p.note("error_type", func() { d.Overflowed = bytes.Contains(p.Raw(), []byte("ContextWindow")) })
		default:
			p.Skip()
		}
	}
	switch {
	case d.TaskID == "":
		p.Fail(errors.New("the simulation that ends here has no task_id"))
	case ticks && d.Messages == 0:
		p.Fail(errors.New("this is a voice run, with ticks and no messages. Voice runs are not supported, because a step has no meaning in them"))
	}
	d.Checks = len(checks)
	for _, c := range checks {
		if p.called(c.gold) != c.Matched {
			d.Disputed = append(d.Disputed, c.Check)
		}
	}
	d.Writes = p.assistantWrites()
	return d
}

func (p *parser) rewardInfo(d *Dialogue) (checks []check) {
	noActions := false
	for field := range p.Object() {
		switch string(field) {
		case "reward":
			d.Reward = optional(p.Number())
		case "action_checks":
			if !p.Null() {
				d.Gold = &Actions{}
				checks = p.checks(d.Gold)
			}
		case "info":
			// A task without gold leaves action_checks null and says so here. That is a record of
			// the gold too, and it holds when task_id points at the wrong task.
			p.note("action", func() {
				p.note("note", func() {
					noActions = p.StartsWith("No actions to evaluate")
					p.Skip()
				})
			})
		default:
			p.Skip()
		}
	}
	if d.Gold == nil && noActions {
		d.Gold = &Actions{}
	}
	return checks
}

func (p *parser) checks(actions *Actions) (checks []check) {
	for range p.List() {
		var c check
		decided := false
		for field := range p.Object() {
			switch string(field) {
			case "action":
				c.gold, c.ActionID = p.action()
			case "action_match":
				if decided = !p.Null(); decided {
					c.Matched = p.Bool()
				}
			default:
				p.Skip()
			}
		}
		if c.Tool = c.gold.Name; c.Tool == "" {
			p.Fail(errors.New("the action check that ends here has no action"))
		}
		if p.add(actions, c.gold); decided {
			checks = append(checks, c)
		}
	}
	return checks
}

// called matches as action_checks do: against both sides' calls, and consuming none.
func (p *parser) called(gold match.Gold) bool {
	for i := range p.calls {
		if c := &p.calls[i]; c.Name == gold.Name && gold.Matches(p.decode(c)) {
			return true
		}
	}
	return false
}

func optional[T any](value T, ok bool) *T {
	if !ok {
		return nil
	}
	return &value
}
