// Package stats holds the tests and intervals that labspec uses, as pure functions.
//
// Paired functions take one difference per independent case: average the repeats of a case before
// calling them. Every p-value is two-sided unless its function says otherwise, and alpha is a
// two-sided level, so 0.05 gives a 95% interval. docs/statistics.md gives the reasons for each
// method, and its calibration.
package stats
