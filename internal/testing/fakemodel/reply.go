package fakemodel

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Script chooses the reply to a request. It is called concurrently.
type Script func(*Request) Reply

// Reply is a model's turn, or a way to fail.
type Reply struct {
	Text, Reasoning string
	Calls           []Call
	// Plain keeps a reply that is only text from calling finish; see [Say].
	Plain bool
	// Finish is "", "length" or "refusal". The Chat API sends any other reason as it is.
	Finish string
	// The token counts default to 100, 10 and 0.
	PromptTokens, CompletionTokens, CachedTokens int

	// Status makes the reply an HTTP error, with Text as its message.
	Status  int
	Headers map[string]string
	// Body is sent as it is, in place of a generated one.
	Body  string
	Fault Fault
	// Delay comes before the reply, and Pace after each event of its stream.
	Delay, Pace time.Duration
}

// Call is a tool call. Its ID can be left out.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Args string `json:"args"`
}

// Fault is a way in which a server misbehaves.
type Fault string

// The faults.
const (
	Cut       Fault = "cut"       // the stream ends inside its last text or call
	Reset     Fault = "reset"     // the connection closes with no response
	Silence   Fault = "silence"   // nothing is ever sent
	KeepAlive Fault = "keepalive" // only comments and pings are ever sent
	StayOpen  Fault = "open"      // the connection stays open after the last event
	PlainJSON Fault = "json"      // one JSON body is sent in place of a stream
)

// Say is a final answer. Where finish is offered, the text comes with a call of it.
func Say(text string) Reply { return Reply{Text: text} }

// Use calls one tool. Args is JSON text.
func Use(tool, args string) Reply { return Reply{Calls: []Call{{Name: tool, Args: args}}} }

// Shell runs one command.
func Shell(command string) Reply {
	return Use("execute_shell_command", encode(object{"command": command}))
}

// Steps gives each conversation these replies in order, and then the last one again.
func Steps(replies ...Reply) Script {
	return func(req *Request) Reply { return replies[min(req.Step, len(replies))-1] }
}

// callID holds the step, which can then be told from a history that has been shortened.
const callID = "call_%d_%d"

func (r Reply) filled(req *Request) Reply {
	r.PromptTokens = cmp.Or(r.PromptTokens, 100)
	r.CompletionTokens = cmp.Or(r.CompletionTokens, 10)
	r.Calls = slices.Clone(r.Calls)
	answers := r.Text != "" && len(r.Calls) == 0 && r.Finish == "" && r.Fault != Cut && !r.Plain
	if answers && slices.Contains(req.Tools, "finish") {
		r.Calls = []Call{{Name: "finish", Args: "{}"}}
	}
	for i, call := range r.Calls {
		r.Calls[i].ID = cmp.Or(call.ID, fmt.Sprintf(callID, req.Step, i))
	}
	return r
}
