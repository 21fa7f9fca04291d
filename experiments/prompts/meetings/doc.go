// Package meetings is a frozen config with its suites, and has no code. Its labspec.yaml asks whether two worked
// examples help a small model to find the day of a meeting. make live-local runs it on a local model.
package meetings
