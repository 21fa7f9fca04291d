// Package analysis says what a run shows, what it does not, and whether a design could show
// anything.
//
// [Folder] audits a run, and [Of] turns its complete blocks into each [Score]'s means and paired
// contrasts, warnings and, for a judged run, a verdict. [JobReader] gives the scores job by job. [Compare]
// pairs two runs of one design. [Power] simulates a design before money is spent. All work from plan
// data alone, so they serve any experiment.
//
// The case is the unit of evidence: its repeats and factor levels are averaged before any test.
// A value that is not defined is nil, and null in JSON. Strings from a folder are passed on as they
// are; package report makes them safe to show. docs/statistics.md describes the methods.
package analysis
