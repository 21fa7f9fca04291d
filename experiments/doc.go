// Package experiments has no code of its own. The packages below it each build a harness.Experiment, from Go or from a
// config file:
//
//   - prompts compares prompts, settings or models on a table of cases. Start there.
//   - agent does so on tasks that take tools, a dialogue or a coding agent.
//   - blindab has a blind judge compare two versions of a prompt or a skill.
//   - position, window and tau2 are published designs: where in a long prompt a fact is lost, whether a long dialogue
//     fails for its window or its length, and τ²-bench as a paired experiment.
//
// Package drift shows at which step an agent left the path, and service is an example of testing your own code.
package experiments
