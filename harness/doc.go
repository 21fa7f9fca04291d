// Package harness runs an LLM experiment: it checks that the comparison is fair, sends the requests under a cap, and
// writes a folder of evidence that anyone can audit.
//
// Most experiments need only a config, and package experiments/prompts turns one into an [Experiment]. Write an
// Experiment yourself when code must generate the cases. It has a [Design], and yields a [Block] for each case. A block
// has one [Job] for each condition: a request with the way to score its reply, or a whole dialogue.
//
// # Checking and running
//
// [Inspect] generates the plan and checks each [Invariant], and [Estimate] says what it would cost. Neither sends
// anything. [Freeze] fixes the design under a hash, after which any change to it is an error.
//
// [Run] sends the plan through a [Transport]. Package transport has those of real models, package fakes has simulated
// ones, and [Func] makes one of your own code. They all go through the same executor. [Resume] goes on after a stop,
// and Options.Reuse takes an earlier run's replies, so that a changed experiment pays only for what is new.
//
// A request is on disk before it is sent, and nothing sends it again unseen. A reply is on disk before it is scored.
//
// Package spec does all of this under go test. Packages evidence/audit and evidence/report read the folder.
//
// Most types here are aliases. Follow the link in a declaration to see its fields.
package harness
