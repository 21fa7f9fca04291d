package position

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
)

// dice draws from ChaCha8's raw output, which is specified. The methods of rand.Rand may change
// between Go releases, and would change the design hash with them.
type dice struct{ source *rand.ChaCha8 }

// newDice gives each purpose its own stream, so that adding a fact or a length moves no other.
func newDice(seed uint64, purpose string) *dice {
	return &dice{rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, purpose)))}
}

func (d *dice) below(n int) int { return int(d.source.Uint64() % uint64(n)) }

func (d *dice) character(choices string) rune {
	characters := []rune(choices)
	return characters[d.below(len(characters))]
}

func (d *dice) prefix() string {
	const letters = "BCDFGHJKLMNPQRSTVWXZ"
	return string([]rune{d.character(letters), d.character(letters)})
}

func (d *dice) code(prefix string) string { return fmt.Sprintf("%s-%d", prefix, 1000+d.below(9000)) }

func shuffle[T any](d *dice, items []T) {
	for i := len(items) - 1; i > 0; i-- {
		j := d.below(i + 1)
		items[i], items[j] = items[j], items[i]
	}
}

// unused draws until it gets something that is not taken, and takes it.
func unused(taken map[string]bool, draw func() string) string {
	for {
		if drawn := draw(); !taken[drawn] {
			taken[drawn] = true
			return drawn
		}
	}
}
