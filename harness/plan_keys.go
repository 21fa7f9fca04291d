package harness

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/labspec/labspec/harness/internal/secret"
)

// A keyGuard keeps keys out of a plan, all of which is stored. The zero value refuses nothing.
type keyGuard struct{ keys secret.HeldKeys }

func (g keyGuard) design(d Design) error {
	if err := g.refuse("protocol: extra_body", d.Protocol.ExtraBody); err != nil {
		return err
	}
	for _, template := range d.Templates {
		if err := g.refuse("the template "+template.Name, template); err != nil {
			return err
		}
	}
	return g.refuse("the design", d)
}

// block searches the block's line of the plan, and looks for the place only once it has found a key.
func (g keyGuard) block(number int, block Block, line []byte) error {
	name := g.keys.NameIn(line)
	if name == "" {
		return nil
	}
	title := block.Title(number)
	if err := g.refuse(title+": the case", block.Case); err != nil {
		return err
	}
	for _, job := range block.Jobs {
		if err := g.refuse(title+": the extra_body of "+job.Name, job.Params.ExtraBody); err != nil {
			return err
		}
		if err := g.refuse(title+": the prompt of "+job.Name, job.Messages); err != nil {
			return err
		}
	}
	return g.holds(title, name)
}

func (g keyGuard) refuse(place string, part any) error {
	encoded, _ := json.Marshal(part) // what cannot be encoded cannot be stored either
	if name := g.keys.NameIn(encoded); name != "" {
		return g.holds(place, name)
	}
	return nil
}

func (g keyGuard) holds(place, name string) error {
	return fmt.Errorf("%s holds a key (%s), and would be stored in the evidence; take it out, since labspec sends the key itself, in a header", g.keys.Redact(place), name)
}
