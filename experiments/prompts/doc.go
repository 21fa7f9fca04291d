// Package prompts compares prompts, settings or models on a table of cases.
//
// Every case is asked under every condition, back to back, in a counterbalanced order. A condition
// is a set of message templates, in which {{name}} stands for a field of the case, and may have its
// own parameters or role. Build the experiment in Go with [New], or from a config file with [Load]:
//
//	cases: cases.csv
//	conditions:
//	  - {name: plain, user: "{{question}}"}
//	  - {name: terse, system: Reply with the number only., user: "{{question}}"}
//	score: exact
//
// A reply may get several scores, from rules, a judge or Go functions. The invariants catch a missing
// field, duplicate ids, identical conditions and an expected answer that leaks into a template.
// docs/prompts.md is the reference.
package prompts
