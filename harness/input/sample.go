package input

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// chooseCases yields the cases that the limit or the sample keeps.
func (d Dir) chooseCases(name string, opts CaseOptions, yield func(Case) bool) error {
	switch {
	case opts.Limit < 0 || opts.Sample < 0:
		return errors.New("limit and sample count cases. Make them at least 1")
	case opts.Limit > 0 && opts.Sample > 0:
		return errors.New("limit takes the first cases, and sample draws from all. Keep one of the two")
	}
	highest := uint64(math.MaxUint64)
	if opts.Sample > 0 {
		var err error
		if highest, err = d.highestRank(name, opts); err != nil {
			return err
		}
	}
	wanted, taken := max(opts.Limit, opts.Sample), 0
	return d.eachCase(name, opts, func(c Case) bool {
		if opts.Sample > 0 && rank(opts.Seed, c.ID) > highest {
			return true
		}
		taken++
		return yield(c) && taken != wanted
	})
}

// rank orders the cases for a sample, which is those of the lowest ranks. It
// decides users' design hashes, so it can never change.
func rank(seed int64, id string) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", seed, id))
	return binary.BigEndian.Uint64(sum[:])
}

// highestRank returns the rank of the last case that the sample takes.
func (d Dir) highestRank(name string, opts CaseOptions) (uint64, error) {
	var lowest []uint64
	prune := func() {
		slices.Sort(lowest)
		lowest = lowest[:min(len(lowest), opts.Sample)]
	}
	err := d.eachCase(name, opts, func(c Case) bool {
		if lowest = append(lowest, rank(opts.Seed, c.ID)); len(lowest)/2 > opts.Sample {
			prune()
		}
		return true
	})
	if err != nil {
		return 0, err
	}
	prune()
	return lowest[len(lowest)-1], nil
}
