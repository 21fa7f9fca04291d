package rules

import (
	"regexp"
	"sync"
)

// maxCompiled bounds a cache for plans in which every case has a pattern or a schema of its own.
const maxCompiled = 1024

var (
	compile       = cached(regexp.Compile)
	compileSchema = cached(resolveSchema)
)

// cached remembers what build made of each source. The result is safe for concurrent use.
func cached[T any](build func(source string) (T, error)) func(string) (T, error) {
	var mutex sync.Mutex
	built := map[string]T{}
	return func(source string) (T, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if value, ok := built[source]; ok {
			return value, nil
		}
		value, err := build(source)
		if err != nil {
			return value, err
		}
		if len(built) == maxCompiled {
			clear(built)
		}
		built[source] = value
		return value, nil
	}
}
