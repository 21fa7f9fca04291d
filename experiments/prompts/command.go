package prompts

import (
	"fmt"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/experiments/internal/template"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/input"
	"github.com/labspec/labspec/harness/workspace"
)

// kindCommand is a config's word for [workspace.Command], which a plan holds as a metric.
const kindCommand evidence.ScoreKind = "command"

func (s scorer) command(c input.Case) (harness.Scoring, error) {
	args := make([]string, len(s.Run))
	for i, text := range s.Run {
		arg := template.Parse(text)
		for field := range arg.Fields(c) {
			if _, has := c.Field(field); !has {
				return harness.Scoring{}, fmt.Errorf("it has no field {{%s}}, which the score's command uses; it has %s", field, fieldList(c))
			}
		}
		args[i] = arg.Render(c)
	}
	return workspace.Command(args...), nil
}
