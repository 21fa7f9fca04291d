package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/labspec/labspec/evidence/stats"
	"github.com/labspec/labspec/evidence/text"
)

// fromPilot replaces the guess at how much cases vary by what the pilot measured, and says what that was.
// The pilot's own difference is not taken for the effect: a small run measures it too poorly.
func (t *table) fromPilot(opts PowerOptions) (_ PowerOptions, assumptions []string, _ error) {
	if opts.Spread != 0 || opts.Discordance != 0 {
		return opts, nil, errors.New("a pilot measures the spread or the discordance; leave those out, or the pilot")
	}
	pilot, err := t.sameScoreIn(opts.Pilot)
	if err != nil {
		return opts, nil, err
	}
	c, differences := pilot.noisiest()
	if len(differences) < leastCases {
		return opts, nil, fmt.Errorf("the pilot compares too few cases to show how they vary; give a run with a planned contrast of at least %d complete cases", leastCases)
	}
	if opts.Pilot.Simulated {
		assumptions = append(assumptions, "SIMULATED: the pilot is a simulation, so this forecast says nothing about any real model.")
	}
	measured := fmt.Sprintf("In the pilot, %s is %s over %s", c.name(), signed(*c.Difference), text.Count(c.Cases, "case"))
	if !t.numeric && pilot.allOrNothing(differences) {
		wins, losses := winsAndLosses(differences)
		share := float64(wins+losses) / float64(c.Cases)
		low, high := stats.Wilson(share, c.Cases, t.alpha)
		measured += fmt.Sprintf(", and the two disagree on %s of them (%.4g%% interval %s to %s).", percent(share), 100*(1-t.alpha), percent(low), percent(high))
		if opts.Discordance = max(share, opts.Effect); share < opts.Effect {
			measured += " That is too few for the effect, so the forecast takes the least that allows it, which is the best case."
		}
	} else {
		if opts.Spread = t.snap(stat.StdDev(differences, nil)); opts.Spread == 0 {
			return opts, nil, errors.New("every case of the pilot has the same difference, so it does not show how cases vary; give a spread in its place")
		}
		opts.Spread = min(opts.Spread, t.span())
		lowest := slices.Min(mapped(pilot.conditions, func(condition string) float64 {
			level, _ := pilot.level(pilot.rows, condition)
			return filled(level, t.scale.High)
		}))
		opts.Baseline = cmp.Or(opts.Baseline, new(min(lowest, t.scale.High-opts.Effect)))
		measured += fmt.Sprintf(", with a standard deviation of %.4g.", opts.Spread)
	}
	if len(pilot.contrasts) > 1 {
		measured += " Of its contrasts, that one varies most."
	}
	if left := pilot.blocksLeftOut(); left > 0 {
		measured += fmt.Sprintf(" That leaves out %s, which may differ from the rest.", text.Count(left, "incomplete block"))
	}
	assumptions = append(assumptions, measured)
	blocks := int(math.Round(float64(len(pilot.rows)) / float64(len(pilot.cases.list))))
	if len(pilot.plannedLevels) == 0 && blocks != max(1, opts.BlocksPerCase) {
		assumptions = append(assumptions, fmt.Sprintf("The forecast is for the pilot's %s to a case, where the design has %d.", text.Count(blocks, "block"), max(1, opts.BlocksPerCase)))
	}
	return opts, assumptions, nil
}

func (t *table) sameScoreIn(pilot *Result) (*table, error) {
	if len(pilot.tables) == 0 {
		return nil, errors.New("the pilot holds no results; name the folder of a run")
	}
	at := slices.IndexFunc(pilot.tables, func(other *table) bool { return other.id == t.id && other.scale == t.scale })
	if at < 0 {
		return nil, fmt.Errorf("the design's primary score is %q, from %g to %g, and the pilot has no such score; name a run that is scored as the design is", t.id, t.scale.Low, t.scale.High)
	}
	return pilot.tables[at], nil
}

// noisiest is the planned contrast whose cases vary most, and so the one that takes the most cases.
func (t *table) noisiest() (noisiest Contrast, differences []float64) {
	for i, c := range t.contrasts {
		var own []float64
		if i < len(t.planned) {
			own = t.differences(t.rows, c.A, c.B)
		} else {
			own = t.betweenLevels(t.plannedLevels[i-len(t.planned)])(t.rows, math.NaN(), math.NaN())
		}
		if len(own) >= leastCases && (differences == nil || stat.Variance(own, nil) > stat.Variance(differences, nil)) {
			noisiest, differences = c, own
		}
	}
	return noisiest, differences
}
