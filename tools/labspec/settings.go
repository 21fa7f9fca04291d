package main

import (
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/tools/internal/console"
)

type nonEmpty = console.NonEmpty

type reuseFlags struct {
	Reuse []nonEmpty `placeholder:"RUN" sep:"none" help:"Take this earlier run's replies (also LABSPEC_REUSE)."`
	Fresh bool       `help:"Pay again, and reuse none of the runs under runs/."`
}

// addTo gives the options the runs that the flags name, or else the variable, or else those that are at hand.
func (f reuseFlags) addTo(opts *harness.Options, atHand []string) {
	switch {
	case len(f.Reuse) > 0:
		opts.Reuse = paths(f.Reuse)
	case len(opts.Reuse) == 0 && len(atHand) > 0 && !f.Fresh:
		opts.Reuse, opts.AutoReuse = atHand, true
	}
}

type missingFlag struct {
	IgnoreMissing bool `help:"Pay again for replies whose run is gone (also LABSPEC_IGNORE_MISSING=1)."`
}

type batchFlag struct {
	Batch bool `help:"Use the provider's batch API: half the price, and up to a day (also LABSPEC_BATCH=1)."`
}

func paths(flags []nonEmpty) (list []string) {
	for _, flag := range flags {
		list = append(list, string(flag))
	}
	return list
}
