// Package agent runs a language model in a loop with tools, for work that
// nobody watches. A run never waits for input that cannot come, says truthfully
// how it ended, and with a journal can be continued after any stop without
// repeating what it did.
//
// Fill in an [Agent] and call [Agent.Run]:
//
//	a := agent.Agent{Model: model, Sandbox: box, Tools: tools.Default()}
//	result := a.Run(ctx, agent.Task{Text: "Free some disk space", Verify: "test -s report.txt"})
//
// Models come from package providers, and the sandbox from package sandbox.
// [NewTool] makes a tool of a typed function. [Hooks] watch, refuse or rewrite
// what passes through the loop.
//
// What belongs to one run travels in its context: [WithEvents], [WithJournal],
// [WithApprover] and [WithBudget].
package agent
