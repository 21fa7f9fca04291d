// Package spec tests code that calls a model, and runs experiments, under go test.
//
// To test your own code, give it [Client]. It records each call once, under go test -tags live, and from then on
// replays it, with no key and no network:
//
//	client := openai.NewClient(option.WithHTTPClient(spec.Client(t)))
//
// Two calls give an experiment its Ginkgo suites:
//
//	// experiment_test.go
//	var _ = spec.Offline(experiment)
//
//	// live_test.go, under //go:build live
//	var _ = spec.Live(experiment, spec.Hypothesis{Says: "terse is no worse", Matcher: noWorse})
//
// [Offline] needs no key and no network, and never waits in real time. [Live] spends money: the build tag is the
// consent, and docs/commands.md lists its variables. A hypothesis is a Gomega matcher of a run's folder, such as
// [ShowNoWorse], and [Simulate] makes such a folder from a fake.
package spec
