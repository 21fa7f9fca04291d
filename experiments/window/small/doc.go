// Package small is a frozen config with its suites, and has no code. Its labspec.yaml is the window experiment, cut
// down for a local model on two cores: make live-local EXPERIMENT=window/small.
package small
