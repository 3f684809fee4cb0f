package providers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
)

// reader fills a turn from one API's response.
type reader interface {
	// event reads one event of a stream, and flush follows the last.
	event(name string, data gjson.Result) error
	flush()
	// whole reads a response that is not a stream.
	whole(body gjson.Result) error
}

// turn is a reply as it arrives.
type turn struct {
	req *agent.Request

	text  []byte
	calls []*partialCall
	// layout is kept only if the provider wants something of it back.
	layout     []piece
	keepLayout bool

	usage       agent.Usage
	cacheWrites int

	finish   agent.Finish // "" until the provider says
	closed   bool         // the stream's last event has come
	callsDue bool         // the provider said that it stopped for calls
	// progress grows with the reply, by about its size, and not with keep-alives.
	progress int
}

type partialCall struct {
	index    int64
	id, name string
	args     []byte
	extra    string // members that the provider wants back, as a JSON object
}

func (t *turn) say(text string) {
	t.text = append(t.text, text...)
	t.show(agent.Text{Delta: text})
}

func (t *turn) think(text string) { t.show(agent.Text{Delta: text, Reasoning: true}) }

func (t *turn) show(text agent.Text) {
	t.progress += len(text.Delta)
	if t.req.OnText != nil && text.Delta != "" {
		t.req.OnText(text)
	}
}

// pieceWeight is the progress that a call or a block makes by starting. It
// bounds their number, by way of maxReplyBytes.
const pieceWeight = 1 << 10

func (t *turn) startCall(index int64, id, name string) *partialCall {
	t.progress += pieceWeight
	t.calls = append(t.calls, &partialCall{index: index, id: id, name: name})
	return t.calls[len(t.calls)-1]
}

func (t *turn) addArgs(call *partialCall, text string) {
	t.progress += len(text)
	call.args = append(call.args, text...)
}

// end notes why the reply ended. A plain stop does not replace a worse reason.
func (t *turn) end(finish agent.Finish) {
	if t.finish == "" {
		t.progress++
	}
	if t.finish == "" || t.finish == agent.FinishStop {
		t.finish = finish
	}
}

// endBecause is end for a provider's own word, which can also report a failure.
func (t *turn) endBecause(reason string) error {
	switch strings.ToLower(reason) {
	case "":
	case "length", "max_tokens", "max_output_tokens", "model_length":
		t.end(agent.FinishLength)
	case "content_filter", "refusal", "sensitive", "safety", "recitation", "prohibited_content":
		t.end(agent.FinishRefusal)
	case "error", "network_error", "insufficient_system_resource", "abort", "cancelled", "failed", "model_context_window_exceeded":
		return &complaint{message: "the reply ended with the reason " + reason}
	case "tool_calls", "tool_use":
		t.callsDue = true
		t.end(agent.FinishStop)
	default:
		t.end(agent.FinishStop)
	}
	return nil
}

// cut reports whether a stream that has ended, or has broken, lacks part of its reply.
func (t *turn) cut(broken bool) bool {
	if t.finish == "" {
		// Some servers send an end marker and no reason.
		return !t.closed || t.endsInsideCall()
	}
	// Without its calls, a remark such as "I will check" would pass for the answer.
	return t.callsDue && len(t.calls) == 0 || broken && t.finish == agent.FinishStop && t.endsInsideCall()
}

func (t *turn) endsInsideCall() bool {
	return slices.ContainsFunc(t.calls, func(c *partialCall) bool { return len(c.args) > 0 && !json.Valid(c.args) })
}

func (t *turn) reply(origin string) agent.Reply {
	m := agent.Message{Role: agent.RoleAssistant, Text: strings.ToValidUTF8(string(t.text), "\uFFFD")}
	for i, partial := range t.calls {
		call := agent.Call{ID: strings.Clone(partial.id), Name: cmp.Or(strings.Clone(partial.name), "unnamed")}
		call.Args = strings.ToValidUTF8(string(partial.args), "\uFFFD")
		if call.ID == "" || slices.ContainsFunc(m.Calls, func(c agent.Call) bool { return c.ID == call.ID }) {
			call.ID = inventID(t.req.Seq, i)
		}
		if strings.TrimSpace(call.Args) == "" && t.finish != agent.FinishLength {
			call.Args = "{}"
		}
		m.Calls = append(m.Calls, call)
	}
	if t.keepLayout {
		m.Opaque = &agent.Opaque{Origin: origin, Data: marshalLayout(t.layout)}
	}
	return agent.Reply{Message: m, Finish: cmp.Or(t.finish, agent.FinishStop)}
}

func inventID(seq, i int) string { return fmt.Sprintf("call_%d_%d", seq+1, i) }

// parseJSON checks text, since gjson makes what it can of anything.
func parseJSON(text []byte) (gjson.Result, bool) {
	valid := gjson.ValidBytes
	if len(text) > 64<<10 {
		valid = json.Valid // Slower, but it bounds nesting.
	}
	if !valid(text) {
		return gjson.Result{}, false
	}
	return gjson.ParseBytes(bytes.TrimSpace(text)), true
}

// present reports whether a value exists and is neither null, false nor "".
func present(value gjson.Result) bool {
	return value.Type != gjson.Null && value.Type != gjson.False && value.Raw != `""`
}

// count reads a number of tokens into n, which keeps its value if none was sent.
func count(n *int, values ...gjson.Result) {
	for _, value := range values {
		if value.Num > 0 {
			*n = int(min(value.Num, 1<<30))
			return
		}
	}
}
