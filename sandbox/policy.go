package sandbox

import "autoclaw/sandbox/guard"

// Effects is what a tool call will do, declared before it runs. It drives
// approval, the gate, which calls may run together and what may be repeated
// after a crash.
type Effects struct {
	// Reads and Writes are paths, absolute or relative to the task's folder.
	Reads, Writes []string
	// Command is a shell command.
	Command string
	// Fetch is an address that is read without changing anything there.
	Fetch string
	// Send names, in a line, an outward act that cannot be taken back, such as
	// "mail to ops@example.com: Disk report".
	Send string
	// Payload is everything else that a Send transmits, uncut, such as the mail's
	// body. Whoever is asked for approval sees it.
	Payload string
	// Memory describes a change to what autoclaw keeps across conversations. It
	// needs no approval, but a read-only task cannot make it.
	Memory string
	// State marks a call that changes only what autoclaw keeps for the task,
	// such as its plan. It needs no approval, but runs in order.
	State bool
	// Delegates marks a call that starts a subagent, whose own calls are judged
	// one by one. It runs beside other such calls, and in order with the rest.
	Delegates bool
}

// EffectKind classifies a call by the least reversible thing that it does.
type EffectKind string

// The kinds, from the least reversible. A call that declares nothing has the kind "".
const (
	EffectSend     EffectKind = "send"
	EffectCommand  EffectKind = "command"
	EffectWrite    EffectKind = "write"
	EffectMemory   EffectKind = "memory"
	EffectDelegate EffectKind = "delegate"
	EffectState    EffectKind = "state"
	EffectFetch    EffectKind = "fetch"
	EffectRead     EffectKind = "read"
)

// Kind returns the call's kind.
func (e Effects) Kind() EffectKind {
	switch {
	case e.Send != "":
		return EffectSend
	case e.Command != "":
		return EffectCommand
	case len(e.Writes) > 0:
		return EffectWrite
	case e.Memory != "":
		return EffectMemory
	case e.Delegates:
		return EffectDelegate
	case e.State:
		return EffectState
	case e.Fetch != "":
		return EffectFetch
	case len(e.Reads) > 0:
		return EffectRead
	}
	return ""
}

// Repeatable reports whether running the call twice does no harm.
func (e Effects) Repeatable() bool {
	return len(e.Writes) == 0 && e.Command == "" && e.Send == "" && e.Memory == ""
}

// Concurrent reports whether the call may run beside others of its kind.
func (e Effects) Concurrent() bool { return e.Repeatable() && !e.State }

// Decision is a policy's answer. Lower is stricter, and the zero value denies.
type Decision int

// The decisions.
const (
	Deny Decision = iota
	Ask
	Allow
)

// Verdict is a decision and its reason.
type Verdict struct {
	Decision Decision
	// Reason tells the model why the call was refused, and the operator what
	// lifts the refusal. For Ask it is what they read when nobody can be asked.
	Reason string
	// Dangerous marks an Ask that comes from the command gate, which a standing
	// approval does not answer.
	Dangerous bool
}

// Policy judges effects, never tool names.
type Policy interface {
	Judge(Effects) Verdict
}

// PolicyFunc makes a Policy of a function.
type PolicyFunc func(Effects) Verdict

// Judge calls f.
func (f PolicyFunc) Judge(e Effects) Verdict { return f(e) }

// Refusal is the error of a guard that stopped an act, as opposed to an act
// that was tried and failed.
type Refusal = guard.Refusal
