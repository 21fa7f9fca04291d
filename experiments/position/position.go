// Package position asks whether a model finds a fact less well in the middle of a long prompt.
//
// Each block holds one invented fact, a project and its hand-over code, among distractor lines. Its
// conditions move that one line and change nothing else; the condition absent takes it out. The
// basic design is 24 requests. The hard one has enough facts, and enough traps, to discriminate.
// docs/experiments.md describes both.
package position

import (
	"cmp"
	"embed"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/configfile"
	"github.com/labspec/labspec/harness"
)

const (
	name = "position"
	// shippedVersion is that of the zero Config. Raise it to change that design, and run make freeze.
	shippedVersion = 1
)

//go:embed frozen
var shipped embed.FS

// New returns the experiment. The zero Config is the basic design, which carries its own frozen
// file; any other is frozen in the working folder.
func New(config Config) harness.Experiment {
	var origin harness.Origin
	if reflect.ValueOf(config).IsZero() {
		origin.FS, config.Version = shipped, shippedVersion
	}
	return withOwnProtocol(configfile.New(name, config, origin, build))
}

// Load returns the experiment that a YAML or JSON file configures. It is frozen beside the file.
func Load(path string) harness.Experiment { return withOwnProtocol(configfile.Load(name, path, build)) }

// withOwnProtocol keeps the published method: temperature 0, one request at a time, and no retries.
func withOwnProtocol(exp harness.Experiment) harness.Experiment {
	exp.Origin.Edition = 1
	return exp
}

func build(config Config, _ harness.Origin) (harness.Experiment, error) {
	d, err := newDesign(config)
	if err != nil {
		return harness.Experiment{}, err
	}
	protocol := config.Protocol
	if !d.hard && (protocol.Concurrency == 0 || protocol.Concurrency == 1) {
		protocol.Pause = cmp.Or(protocol.Pause, new(harness.Duration(20*time.Second)))
	}
	design := harness.Design{
		Experiment: name,
		Version:    config.Version,
		Conditions: d.conditions(),
		Protocol:   protocol,
		Analysis:   harness.Analysis{Contrasts: d.contrasts()},
		Templates:  d.templates(),
	}
	return harness.Experiment{
		Design: design, Blocks: d.blocks, Invariants: d.invariants(), Models: config.Models, Prices: config.Prices,
	}, nil
}

// blocks runs every fact once before any twice, alternating lengths, so that a run that stops early
// has still seen as many facts and lengths as it could.
func (d *design) blocks(yield func(harness.Block, error) bool) {
	var distractors []string
	if !d.hard {
		distractors = d.basicDistractors()
	}
	conditions, number := len(d.depths)+1, 0
	for repeat := range d.repeats {
		for round := range d.lengths {
			for f, fact := range d.facts {
				l := (f + round) % len(d.lengths)
				var block harness.Block
				if d.hard {
					block = d.block(fact, d.hardMaterial(fact, d.lengths[l]), williamsRow(conditions, f+l+repeat))
				} else {
					material := d.basicMaterial(fact, distractors[:d.lengths[l]])
					block = d.block(fact, material, rotation(conditions, number))
				}
				if d.repeats > 1 {
					block.ID += "/" + strconv.Itoa(repeat+1)
				}
				if !yield(block, nil) {
					return
				}
				number++
			}
		}
	}
}

func (d *design) block(fact Fact, m material, order []int) harness.Block {
	length := len(m.distractors)
	block := harness.Block{
		ID:      fmt.Sprintf("%s/%d", fact.ID, length),
		Case:    harness.Case{ID: fact.ID, Expected: fact.Code},
		Factors: []harness.Factor{{Name: "lines", Level: strconv.Itoa(length)}},
		Fields:  map[string]string{"project": fact.Project, "code": fact.Code},
	}
	question := fill(d.question(), fact.Project, "")
	scoring := harness.Scoring{Kind: evidence.ScoreCode, Pattern: codePattern, Abstain: "UNKNOWN", Lures: m.lures}
	for _, i := range order {
		job := harness.Job{Condition: absent, Score: scoring}
		var prompt string
		if i < len(d.depths) {
			job.Condition = d.depths[i].name
			job.Score.Expected = fact.Code
			prompt = layOut(m.distractors, m.target, d.depths[i].line(length), question)
		} else {
			prompt = layOut(m.withoutProject, d.text.filler, length/2, question)
		}
		job.Messages = []harness.Message{{Role: "system", Content: d.instruction()}, {Role: "user", Content: prompt}}
		block.Jobs = append(block.Jobs, job)
	}
	return block
}
