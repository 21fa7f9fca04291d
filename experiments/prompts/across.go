package prompts

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/labspec/labspec/harness"
)

// A Variant is a model or a setting under which every condition is asked. In a config file it is a
// mapping, or a word that is both its name and its role.
type Variant struct {
	// Name follows the condition's, as in "terse-large". The default is Role.
	Name string `json:"name"`
	Role string `json:"role"`
	harness.Params
}

// UnmarshalText reads a role alone, as in "across: [small, large]".
func (v *Variant) UnmarshalText(text []byte) error {
	*v = Variant{Role: string(text)}
	return nil
}

// cross returns every condition under the first variant, then under the second, and so on.
func cross(conditions []Condition, variants []Variant) ([]Condition, error) {
	if len(variants) == 0 {
		return conditions, nil
	}
	var crossed []Condition
	for i, v := range variants {
		for _, c := range conditions {
			c, err := v.apply(c)
			if err != nil {
				return nil, fmt.Errorf("entry %d of across: %w", i+1, err)
			}
			crossed = append(crossed, c)
		}
	}
	return crossed, nil
}

func (v Variant) apply(c Condition) (Condition, error) {
	name := strings.TrimSpace(cmp.Or(v.Name, v.Role))
	if name == "" {
		return c, errors.New("it has no name; write it like {name: warm, temperature: 1}")
	}
	for _, setting := range []struct {
		key  string
		both bool
	}{
		{"role", v.Role != "" && c.Role != ""},
		{"temperature", v.Temperature != nil && c.Temperature != nil},
		{"max_tokens", v.MaxTokens != 0 && c.MaxTokens != 0},
		{"extra_body", v.ExtraBody != nil && c.ExtraBody != nil},
	} {
		if setting.both {
			return c, fmt.Errorf("it sets %s, and so does condition %s; keep one", setting.key, c.Name)
		}
	}
	if hasText(c.Name) {
		c.Name = strings.TrimSpace(c.Name) + "-" + name
	}
	c.Role, c.Temperature, c.MaxTokens = cmp.Or(v.Role, c.Role), cmp.Or(v.Temperature, c.Temperature), cmp.Or(v.MaxTokens, c.MaxTokens)
	if v.ExtraBody != nil {
		c.ExtraBody = v.ExtraBody
	}
	return c, nil
}

// defaultContrasts change one thing at a time: each condition against the first under the same
// variant, and against itself under the first variant. names has perVariant conditions to a variant.
func defaultContrasts(names []string, perVariant int) (contrasts []harness.Contrast) {
	for i, name := range names {
		if place := i % perVariant; place > 0 {
			contrasts = append(contrasts, harness.Contrast{A: names[i-place], B: name})
		}
	}
	for i, name := range names[perVariant:] {
		contrasts = append(contrasts, harness.Contrast{A: names[i%perVariant], B: name})
	}
	return contrasts
}
