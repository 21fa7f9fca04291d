// Package fakes stands in for models, endpoints and time, so that the real executor runs offline.
//
// Every fake serves the model name "labspec-simulated". A run on a fake transport or clock is
// marked simulated, and a run that [Server] answered is flagged by the audit and the reports.
//
// The fakes do not model tokenizers, latency, sampling, streaming or a provider's limits. A
// simulated model shows that an experiment works, never what a real model would do.
package fakes
