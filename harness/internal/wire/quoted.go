package wire

import "sync"

const (
	// minRemembered is the length from which looking a text up is quicker than quoting it.
	minRemembered = 64
	// generationBytes limits the texts and their quotes. Two generations are held at most.
	generationBytes = 8 << 20
)

// history remembers how texts were quoted, since a dialogue sends each of them again at every step.
var history quotes

// quotes forgets the texts that a whole generation has not asked for.
type quotes struct {
	mu           sync.Mutex
	newer, older map[string]string
	size         int
}

func (q *quotes) find(text string) (quoted string, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if quoted, found = q.newer[text]; !found {
		if quoted, found = q.older[text]; found {
			q.put(text, quoted)
		}
	}
	return quoted, found
}

func (q *quotes) remember(text string, quoted []byte) {
	if len(text)+len(quoted) <= generationBytes {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.put(text, string(quoted))
	}
}

func (q *quotes) put(text, quoted string) {
	size := len(text) + len(quoted)
	if q.newer == nil || q.size+size > generationBytes {
		q.newer, q.older, q.size = map[string]string{}, q.newer, 0
	}
	q.newer[text] = quoted
	q.size += size
}
