// Package builder turns a config into an experiment. Packages prompts and agent are faces of [Build], and blindab plans
// its variants' jobs with [Episodes].
//
// The wording and the order of all that it puts in a plan are part of users' design hashes, and must not change.
package builder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/labspec/labspec/experiments/internal/configfile"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
)

// A planner is a config that has been checked, with its templates read and parsed.
type planner struct {
	config     Config
	defaults   harness.Defaults
	cases      caseSource
	conditions []condition
	// scorers has the primary score first.
	scorers []scorer
	factors []string
	// splitFields decide a case's split, under a holdout.
	splitFields  []string
	splitsOfRuns []earlierSplit
	// episodes is nil where each job is a single request, and episodeTemplates are what it fills from each case.
	episodes         *Episodes
	episodeTemplates []namedTemplate
}

// Build makes the experiment of a config, whose paths start from the origin's folder. name is its default name. With
// an MCP client, as package agent has, each job is an episode even if no key asks for it.
func Build(name string, config EpisodeConfig, origin harness.Origin, mcp MCP) (harness.Experiment, error) {
	for _, given := range config.Config.Conditions {
		config.Conditions = append(config.Conditions, EpisodeCondition{Condition: given})
	}
	exp := harness.Experiment{Models: config.Models, Prices: config.Prices}
	exp.Origin.Inputs = config.inputs(configfile.Files(origin))
	p, err := newPlanner(config, origin, mcp)
	if err != nil {
		return exp, err
	}

	exp.Design = harness.Design{
		Experiment: cmp.Or(config.Name, name),
		Version:    config.Version,
		Protocol:   config.Protocol,
		Analysis: harness.Analysis{
			Alpha: config.Alpha, Contrasts: slices.Clone(config.Contrasts), Choose: config.Choose,
		},
	}
	exp.Design.Confinement = harness.Confinement{
		PassEnv: config.PassEnv, Sandbox: config.Sandbox, Unmetered: config.Unmetered,
	}
	var names []string
	for _, c := range p.conditions {
		names = append(names, c.name)
	}
	p.conditions = withRecordedOnce(p.conditions, len(config.Conditions))
	for _, c := range p.conditions {
		exp.Design.Conditions = append(exp.Design.Conditions, c.name)
	}
	if len(config.Contrasts) == 0 && config.Choose == nil {
		exp.Design.Analysis.Contrasts = defaultContrasts(names, len(config.Conditions))
		if p.scorers[0].isPreference() {
			exp.Design.Analysis.Contrasts = everyPair(exp.Design.Conditions)
		}
	}
	exp.Blocks = p.blocksOf(p.cases.all)
	if err := cmp.Or(p.addHoldout(&exp, origin), p.checkFrom(), p.checkRecordedApart()); err != nil {
		return exp, err
	}
	scoresHaveFiles := slices.ContainsFunc(p.scorers, func(s scorer) bool { return len(s.Files) > 0 })
	if len(config.MCP) > 0 || config.runsProgram() || scoresHaveFiles {
		p.discoverToolsAndFiles(len(config.MCP) > 0 && !scoresHaveFiles)
	}
	exp.Invariants = append(p.invariants(), config.Invariants...)
	if p.episodes != nil {
		p.episodes.AddTo(&exp)
		for _, c := range p.conditions {
			if err := p.episodes.SuitAgent(&exp, c.given, c.role); err != nil {
				return exp, err
			}
		}
	}
	for _, s := range p.scorers {
		s.addTo(&exp)
	}
	p.refuseUncounted(&exp)
	exp.Design.Templates = p.describe()
	return exp, CheckConfinement(exp)
}

func newPlanner(config EpisodeConfig, origin harness.Origin, mcp MCP) (*planner, error) {
	p := &planner{config: config.Config, factors: fieldNames(config.Factors)}
	files := configfile.Files(origin)
	defaults, err := origin.Defaults(config.Version)
	if err := cmp.Or(err, CheckRepeats(config.Repeats)); err != nil {
		return nil, err
	}
	p.defaults = defaults
	if mcp != nil || config.asksForEpisodes() {
		if p.episodes, err = NewEpisodes(config, origin.Dir, mcp); err != nil {
			return nil, err
		}
		p.episodes.userLimit = HelperLimit(config.Protocol.MaxTokens, defaults)
		p.episodes.unannotatedWrites = defaults.UnannotatedWrites
		p.episodeTemplates = config.episodeTemplates()
	}
	if p.cases, err = newCaseSource(config.Config, defaults, files); err != nil {
		return nil, err
	}
	if p.scorers, err = newScorers(config.Config, defaults, files, p.episodes); err != nil {
		return nil, err
	}
	p.conditions, err = newConditions(config, files)
	config.separateAgents(p.conditions)
	return p, err
}

// CheckRepeats keeps a typo from planning for hours.
func CheckRepeats(repeats int) error {
	const most = 10_000
	if repeats < 0 || repeats > most {
		return fmt.Errorf("repeats is %d; give 1 to %d", repeats, most)
	}
	return nil
}

// inputs lists the files that the config names.
func (c EpisodeConfig) inputs(files input.Dir) []string {
	names := []string{c.CasesFile}
	for _, condition := range c.Conditions {
		names = append(names, condition.SystemFile, condition.UserFile, schemaFile(condition.Schema))
	}
	for _, score := range append([]Score{c.Score}, c.Scores...) {
		names = append(names, schemaFile(score.Schema))
	}
	var paths []string
	for _, name := range names {
		if name != "" {
			paths = appendNew(paths, files.Resolve(name))
		}
	}
	return paths
}

// schemaFile is empty for a schema that is written in place.
func schemaFile(schema json.RawMessage) string {
	var name string
	if json.Unmarshal(schema, &name) != nil {
		return ""
	}
	return name
}

func readSchema(given json.RawMessage, files input.Dir) (json.RawMessage, error) {
	name := schemaFile(given)
	if name == "" {
		return given, nil
	}
	if strings.HasPrefix(strings.TrimSpace(name), "{") {
		return nil, errors.New("the schema is in quotes, which makes it the name of a file; remove the quotes")
	}
	text, err := files.Text(name)
	if err != nil || json.Valid([]byte(text)) {
		return json.RawMessage(text), err
	}
	var schema json.RawMessage
	if err := files.Config(name, &schema); err != nil {
		return nil, fmt.Errorf("%s is neither JSON nor YAML that a config could hold: %w", files.Resolve(name), err)
	}
	return schema, nil
}

// discoverToolsAndFiles plans the blocks and throws them away, since the design must state what planning finds: a
// server's tools, from the first block, or the files that a program reads, from every block.
func (p *planner) discoverToolsAndFiles(firstOnly bool) {
	for _, err := range p.blocksOf(p.cases.all) {
		if err != nil || firstOnly {
			return // an error comes again when the plan is made
		}
	}
}
