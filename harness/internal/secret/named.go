package secret

import "regexp"

// Named returns the keys whose variables match a pattern, and those that came from no variable.
func (h HeldKeys) Named(pattern *regexp.Regexp) Keys {
	var values []string
	for _, key := range h {
		if pattern.MatchString(key.name) || !IsKeyName(key.name) {
			values = append(values, key.value)
		}
	}
	return NewKeys(values...)
}
