package source

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/labspec/labspec/harness/input"
)

// telltales are keys that show a config's kind. The first kind of which it has any is its own.
var telltales = []struct {
	kind string
	keys []string
}{
	{"blindab", []string{"baseline", "candidate", "scenarios"}},
	{"tau2", []string{"domain"}},
	{"agent", []string{"agent", "program", "workspace", "tools", "mcp", "followups", "simulated_user"}},
	{"prompts", []string{"cases", "conditions"}},
	{"window", []string{"tasks", "policies", "limits"}},
	{"position", []string{"difficulty", "language", "facts", "depths", "traps"}},
}

// KindOf names the experiment that loads a config: the one that it was frozen with, or else the one that its keys show.
// A config that cannot be read is left to prompts, which says what is wrong.
func KindOf(config string) string {
	files := input.Dir{Path: filepath.Dir(config)}
	frozen, _ := files.List("frozen") // a draft has none
	for _, name := range slices.Backward(frozen) {
		var origin struct{ Config, Source string }
		text, err := files.Text("frozen/" + name)
		if err == nil && json.Unmarshal([]byte(text), &origin) == nil &&
			origin.Config == filepath.Base(config) && Shipped(origin.Source) {
			return origin.Source
		}
	}
	var keys map[string]json.RawMessage
	_ = input.Dir{}.Config(config, &keys)
	for _, telltale := range telltales {
		if slices.ContainsFunc(telltale.keys, func(key string) bool { return keys[key] != nil }) {
			return telltale.kind
		}
	}
	return "prompts"
}
