package results

import "errors"

// records reads the first τ-bench's list, and reports whether it is one.
func (p *parser) records(run *Run) bool {
	others := 0
	for range p.List() {
		if !p.record(run) {
			others++
		}
		if others > 0 && len(run.Dialogues) > 0 {
			p.Fail(errors.New("only some of the records up to here have a traj"))
		}
	}
	return others == 0
}

func (p *parser) record(run *Run) (isRecord bool) {
	if p.Peek() != '{' {
		p.Skip()
		return false
	}
	p.calls, p.arguments = p.calls[:0], p.arguments[:0]
	var d Dialogue
	var lastRole string
	for field := range p.Object() {
		switch string(field) {
		case "task_id":
			d.TaskID = p.id()
		case "trial":
			d.Trial = optional(p.Count())
		case "reward":
			d.Reward = optional(p.Number())
		case "info":
			p.recordInfo(&d)
		case "traj":
			isRecord, lastRole = true, p.messages(&d)
		default:
			p.Skip()
		}
	}
	if !isRecord {
		return false
	}
	if d.TaskID == "" {
		p.Fail(errors.New("the record that ends here has no task_id"))
	}
	// The format records no ending. One that was scored ended with the user's stop, or with the
	// result of the agent's transfer to a person.
	if d.Termination == "" && lastRole == "user" {
		d.Termination = "user_stop"
	} else if d.Termination == "" {
		d.Termination = "agent_stop"
	}
	if d.Gold != nil {
		run.Tasks[d.TaskID] = *d.Gold // A trial that crashed has no gold of its own.
	}
	d.Writes = p.assistantWrites()
	run.Dialogues = append(run.Dialogues, d)
	return true
}

func (p *parser) recordInfo(d *Dialogue) {
	if p.Peek() != '{' {
		p.Skip()
		return
	}
	for field := range p.Object() {
		switch string(field) {
		case "task":
			p.Field("actions", func() { d.Gold = new(p.actions()) })
		case "error":
			if !p.Null() {
				d.Termination = "error"
				p.Skip()
			}
		case "reward_info":
			if !p.Null() {
				p.Skip()
			} else if d.Termination == "" {
				d.Termination = "max_steps"
			}
		default:
			p.Skip()
		}
	}
}
