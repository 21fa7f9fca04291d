// Package choice is a config to copy, and has no code. Its labspec.yaml asks which of six prompts is the cheapest that
// is good enough, and drops the losers as it goes. docs/spending.md explains it.
package choice
