// Package fakes lets an experiment, or your own code, run with no model and no network.
//
//   - [Always], [Model] and [Simulated] answer with a fixed text, with your function, or by reading the prompt.
//   - [Script] gives prepared replies in order, such as a [Status] of 429, a tool's [Call] or a [Timeout].
//   - [Provider] adds latency, rate limits and random failures to another fake.
//   - [NewServer] serves any of them on loopback, in OpenAI's and Anthropic's APIs.
//   - [NewClock] makes a run's waits take no time, and [Replay] answers from an earlier run.
//
// Every fake serves the model name "labspec-simulated". A run on a fake transport or clock is
// marked simulated, and a run that [Server] answered is flagged by the audit and the reports.
//
// The fakes do not model tokenizers or sampling. A simulated model shows that an experiment works,
// never what a real model would do.
package fakes
