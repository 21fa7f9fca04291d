// Package harness turns an [Experiment] into a checked plan and runs it.
//
// [Inspect] generates the plan and checks its invariants and its frozen design. [Prepare] writes it
// to a folder, and [Run] also sends it. [Resume] continues a run that stopped. There is one
// executor: fakes and real endpoints differ only in the [Transport] and the [Clock].
//
// The files named plan*.go check, freeze and write a plan, and send nothing. Those named run*.go
// execute one, and know it only as the folder that planning wrote.
//
// An attempt is on disk, synced, before it is sent, and nothing sends it again unseen.
package harness
