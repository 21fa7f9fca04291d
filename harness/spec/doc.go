// Package spec is labspec's face for go test. [Client] records and replays the calls that your own code makes of a
// model. Two calls give an experiment its suites:
//
//	// experiment_test.go
//	var _ = spec.Offline(experiment)
//
//	// live_test.go, under //go:build live
//	var _ = spec.Live(experiment)
//
// [Offline] needs no key and no network, and never waits in real time. [Live] spends money: the
// build tag is the consent. docs/live.md is its guide.
package spec
