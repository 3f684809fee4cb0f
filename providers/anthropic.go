package providers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
)

const (
	cacheMark = `,"cache_control":{"type":"ephemeral"}`
	// anthropicMaxOutput is within the limit of every model since Claude 4.
	anthropicMaxOutput = 32_000
)

// encodeAnthropic sets three cache marks. The one after the tools and the
// system prompt serves a whole batch. The one at the end serves the next step.
// The one where the last request ended is needed because the server looks back
// only 20 blocks for it.
func encodeAnthropic(e *encoder) {
	e.raw(`{"model":`).str(e.client.Model).raw(`,"stream":true,"max_tokens":`).int(e.maxOutput(anthropicMaxOutput))
	e.tools("{", "input_schema", "}")
	if e.req.System != "" {
		e.raw(`,"system":[{"type":"text","text":`).str(e.req.System)
		e.endBlock(true)
		e.end("]")
	}
	messages := e.req.Messages
	lastTurn := len(messages) - 1
	for lastTurn >= 0 && messages[lastTurn].Role != agent.RoleAssistant {
		lastTurn--
	}
	e.raw(`,"messages":[`)
	turn := -1 // where the calls are that results answer
	for i := range messages {
		m := &messages[i]
		assistant := m.Role == agent.RoleAssistant
		// Neighbours on one side share a message.
		if i == 0 || assistant != (messages[i-1].Role == agent.RoleAssistant) {
			role := agent.RoleUser
			if assistant {
				role = agent.RoleAssistant
			}
			e.raw(`{"role":"`).raw(string(role)).raw(`","content":[`)
		}
		if assistant {
			turn = i
			e.anthropicAssistant(m, turn)
		} else {
			e.anthropicUser(m, turn)
			e.endBlock(i == len(messages)-1 || i == lastTurn-1)
		}
		if i+1 == len(messages) || assistant != (messages[i+1].Role == agent.RoleAssistant) {
			e.end("]},")
		}
	}
	e.end("]}")
}

func (e *encoder) endBlock(marked bool) {
	if marked && !e.made.has(withoutCacheMarks) {
		e.raw(cacheMark)
	}
	e.raw("},")
}

// anthropicUser writes a block and leaves it open.
func (e *encoder) anthropicUser(m *agent.Message, turn int) {
	if m.Role == agent.RoleUser {
		e.raw(`{"type":"text","text":`).str(notBlank(m.Text))
		return
	}
	e.raw(`{"type":"tool_result","tool_use_id":`).str(anthropicID(m.CallID, turn))
	if m.Failed {
		e.raw(`,"is_error":true`)
	}
	images := e.images(m)
	if len(images) == 0 {
		e.raw(`,"content":`).str(notBlank(e.resultText(m)))
		return
	}
	e.raw(`,"content":[{"type":"text","text":`).str(notBlank(m.Text)).raw("},")
	for _, image := range images {
		e.raw(`{"type":"image","source":{"type":"base64","media_type":`).str(image.MediaType).raw(`,"data":`).base64("", image.Data).raw("}},")
	}
	e.end("]")
}

func (e *encoder) anthropicAssistant(m *agent.Message, turn int) {
	for _, p := range e.pieces(m) {
		switch p.kind {
		case reasoningPiece:
			e.raw(p.data).raw(",")
		case textPiece:
			e.raw(`{"type":"text","text":`).str(notBlank(m.Text)).raw("},")
		case callPiece:
			e.raw(`{"type":"tool_use","id":`).str(anthropicID(p.call.ID, turn)).raw(`,"name":`).str(p.call.Name)
			e.raw(`,"input":`).raw(cmp.Or(p.call.Args, "{}")).raw("},")
		}
	}
}

// notBlank stands in for text that Anthropic would refuse.
func notBlank(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(empty)"
	}
	return text
}

// anthropicID rewrites another vendor's id, such as "functions.add:0", in a
// conversation that has changed models. Anthropic wants ids plain and unique.
func anthropicID(id string, turn int) string {
	for _, c := range []byte(id) {
		if letter := c | 0x20; (letter < 'a' || letter > 'z') && (c < '0' || c > '9') && c != '_' && c != '-' {
			return fmt.Sprintf("call_%d_%x", turn, id)
		}
	}
	return id
}

type anthropicReader struct {
	*turn
	blocks []*block
	// With the turn's cacheWrites, these make up the prompt.
	fresh, cached int
}

type block struct {
	index               int64
	start               gjson.Result
	thinking, signature []byte
	call                *partialCall
}

func readAnthropic(t *turn) reader { return &anthropicReader{turn: t} }

func (r *anthropicReader) whole(body gjson.Result) error {
	content := body.Get("content")
	if !content.IsArray() {
		return errNotAModel
	}
	for _, start := range content.ForEach {
		r.startBlock(0, start)
	}
	r.readUsage(body.Get("usage"))
	err := r.endBecause(body.Get("stop_reason").Str)
	r.flush()
	return err
}

func (r *anthropicReader) event(name string, data gjson.Result) error {
	switch cmp.Or(data.Get("type").Str, name) {
	case "content_block_delta":
		return r.delta(data.Get("index").Int(), data.Get("delta"))
	case "content_block_start":
		r.startBlock(data.Get("index").Int(), data.Get("content_block"))
	case "message_start":
		r.readUsage(data.Get("message.usage"))
	case "message_delta":
		r.readUsage(data.Get("usage"))
		return r.endBecause(data.Get("delta.stop_reason").Str)
	case "message_stop":
		r.closed = true
	default:
		if present(data.Get("error")) {
			return newComplaint(0, nil, data.Raw)
		}
	}
	return nil
}

func (r *anthropicReader) startBlock(index int64, start gjson.Result) {
	b := &block{index: index, start: start}
	r.blocks = append(r.blocks, b)
	r.progress += pieceWeight + len(start.Raw)
	if start.Get("type").Str == "tool_use" {
		b.call = r.startCall(index, start.Get("id").Str, start.Get("name").Str)
	}
	r.extend(b, start)
}

func (r *anthropicReader) delta(index int64, delta gjson.Result) error {
	for _, b := range slices.Backward(r.blocks) {
		if b.index == index {
			r.extend(b, delta)
			return nil
		}
	}
	return errCut
}

// extend adds to a block. Its start and its deltas name their content alike.
func (r *anthropicReader) extend(b *block, content gjson.Result) {
	for key, value := range content.ForEach {
		switch key.Str {
		case "text":
			r.say(value.Str)
		case "thinking":
			b.thinking = append(b.thinking, value.Str...)
			r.think(value.Str)
		case "signature":
			b.signature = append(b.signature, value.Str...)
			r.progress += len(value.Str)
		case "partial_json":
			if b.call != nil {
				r.addArgs(b.call, value.Str)
			}
		}
	}
}

func (r *anthropicReader) readUsage(usage gjson.Result) {
	count(&r.fresh, usage.Get("input_tokens"))
	count(&r.cached, usage.Get("cache_read_input_tokens"))
	count(&r.cacheWrites, usage.Get("cache_creation_input_tokens"))
	count(&r.usage.CompletionTokens, usage.Get("output_tokens"))
	r.usage.PromptTokens, r.usage.CachedTokens = r.fresh+r.cached+r.cacheWrites, r.cached
}

func (r *anthropicReader) flush() {
	for _, b := range r.blocks {
		p := piece{kind: reasoningPiece, data: b.start.Raw}
		switch b.start.Get("type").Str {
		case "text":
			p = piece{kind: textPiece}
		case "tool_use":
			p = piece{kind: callPiece}
			if len(b.call.args) == 0 && r.finish != agent.FinishLength {
				b.call.args = []byte(b.start.Get("input").Raw)
			}
		case "thinking":
			if len(b.signature) == 0 && r.finish == agent.FinishLength {
				continue // It was cut before it was signed, and would be refused.
			}
			var j jsonBuf
			p.data = string(j.raw(`{"type":"thinking","thinking":`).str(string(b.thinking)).raw(`,"signature":`).str(string(b.signature)).raw("}").b)
		case "redacted_thinking":
		default:
			continue
		}
		r.layout = append(r.layout, p)
		r.keepLayout = r.keepLayout || p.kind == reasoningPiece
	}
}
