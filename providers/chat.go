package providers

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
)

func encodeChat(e *encoder) {
	e.raw(`{"model":`).str(e.client.Model).raw(`,"stream":true`)
	if !e.made.has(withoutUsage) {
		e.raw(`,"stream_options":{"include_usage":true}`)
	}
	if limit := e.maxOutput(0); limit > 0 {
		e.raw(`,"max_tokens":`).int(limit)
	}
	if !e.made.has(withoutCacheMarks) {
		e.raw(cacheMark)
	}
	e.tools(`{"type":"function","function":{`, "parameters", "}}")
	e.raw(`,"messages":[`)
	if e.req.System != "" {
		e.raw(`{"role":"system","content":`).str(e.req.System).raw("},")
	}
	// A tool's message cannot hold images, so they follow the last result of their step.
	var images []agent.Image
	messages := e.req.Messages
	for i := range messages {
		switch m := &messages[i]; m.Role {
		case agent.RoleUser:
			e.raw(`{"role":"user","content":`).str(m.Text).raw("},")
		case agent.RoleAssistant:
			e.chatAssistant(m)
		case agent.RoleTool:
			e.raw(`{"role":"tool","tool_call_id":`).str(m.CallID).raw(`,"content":`).str(e.resultText(m)).raw("},")
			images = append(images, e.images(m)...)
			if len(images) > 0 && (i+1 == len(messages) || messages[i+1].Role != agent.RoleTool) {
				e.chatImages(images)
				images = nil
			}
		}
	}
	e.end("]}")
}

func (e *encoder) chatImages(images []agent.Image) {
	e.raw(`{"role":"user","content":[{"type":"text","text":"The images from the tool results above:"},`)
	for _, image := range images {
		e.raw(`{"type":"image_url","image_url":{"url":`).dataURL(image).raw("}},")
	}
	e.end("]},")
}

func (e *encoder) chatAssistant(m *agent.Message) {
	e.raw(`{"role":"assistant"`)
	pieces := e.pieces(m)
	reasoned := false
	for _, p := range pieces {
		switch p.kind {
		case reasoningPiece:
			e.members(p.data)
			reasoned = strings.HasPrefix(p.data, `{"reasoning_content":`)
		case textPiece:
			e.raw(`,"content":`).str(m.Text)
		}
	}
	if !reasoned && e.made.has(withFillerReasoning) {
		e.raw(`,"reasoning_content":" "`) // Kimi takes "" for missing.
	}
	if len(m.Calls) > 0 {
		e.raw(`,"tool_calls":[`)
		for _, p := range pieces {
			if p.kind == callPiece {
				e.raw(`{"id":`).str(p.call.ID).raw(`,"type":"function","function":{"name":`).str(p.call.Name)
				e.raw(`,"arguments":`).str(p.call.Args).raw("}").members(p.data).raw("},")
			}
		}
		e.end("]")
	}
	e.raw("},")
}

// chatReader gathers reasoning under the names that the server used, to send it back so.
type chatReader struct {
	*turn
	reasoningContent, reasoning, encrypted []byte
	details                                []*reasoningDetail
	refused                                bool
}

// reasoningDetail is an entry of OpenRouter's reasoning_details, joined from its fragments.
type reasoningDetail struct {
	kind, index string
	members     []member
	// text is the value of textName, the one member that comes in fragments.
	textName string
	text     []byte
}

type member struct{ name, raw string }

func readChat(t *turn) reader { return &chatReader{turn: t} }

func (r *chatReader) whole(body gjson.Result) error {
	if !body.Get("choices").IsArray() {
		return errNotAModel
	}
	err := r.event("", body)
	r.flush()
	return err
}

// event passes over each object once, since a long reply has thousands of chunks.
func (r *chatReader) event(_ string, chunk gjson.Result) (err error) {
	for key, value := range chunk.ForEach {
		switch {
		case key.Str == "choices" && value.IsArray():
			for _, choice := range value.ForEach {
				err = cmp.Or(err, r.choice(choice))
			}
		case key.Str == "usage":
			r.readUsage(value)
		case key.Str == "error" && present(value), key.Str == "object" && value.Str == "error":
			err = newComplaint(0, nil, chunk.Raw)
		}
	}
	return err
}

func (r *chatReader) choice(choice gjson.Result) (err error) {
	var delta, message gjson.Result
	for key, value := range choice.ForEach {
		switch key.Str {
		case "delta":
			delta = value
		case "message":
			message = value
		case "usage":
			r.readUsage(value)
		case "finish_reason":
			err = cmp.Or(err, r.endBecause(value.Str))
		case "error":
			if present(value) {
				err = newComplaint(0, nil, choice.Raw)
			}
		}
	}
	if delta.IsObject() {
		r.delta(delta, r.callFragment)
	} else {
		r.delta(message, func(call gjson.Result) { r.fillCall(r.startCall(0, "", ""), call) })
	}
	return err
}

func (r *chatReader) delta(delta gjson.Result, readCall func(gjson.Result)) {
	thought := "" // Some servers send the same under both names.
	for key, value := range delta.ForEach {
		if !present(value) {
			continue
		}
		switch key.Str {
		case "content":
			r.content(value)
		case "refusal":
			r.refused = true
			r.say(value.Str)
		case "reasoning_content":
			r.reasoningContent, thought = append(r.reasoningContent, value.Str...), value.Str
		case "reasoning":
			r.reasoning, thought = append(r.reasoning, value.Str...), value.Str
		case "encrypted_content":
			r.encrypted = append(r.encrypted, value.Str...)
			r.progress += len(value.Str)
		case "reasoning_details":
			for _, fragment := range value.ForEach {
				r.detailFragment(fragment)
			}
		case "tool_calls":
			for _, call := range value.ForEach {
				readCall(call)
			}
		}
	}
	r.think(thought)
}

func (r *chatReader) content(content gjson.Result) {
	if !content.IsArray() {
		r.say(content.Str)
		return
	}
	for _, part := range content.ForEach {
		r.say(part.Get("text").Str)
		for _, thought := range part.Get("thinking").ForEach {
			r.think(cmp.Or(thought.Str, thought.Get("text").Str))
		}
	}
}

// callFragment finds the call that a fragment belongs to. Servers repeat, blank
// or omit both the id and the index, so neither decides alone.
func (r *chatReader) callFragment(fragment gjson.Result) {
	id, index, function := fragment.Get("id").Str, fragment.Get("index"), fragment.Get("function")
	name := function.Get("name").Str
	for _, call := range slices.Backward(r.calls) {
		if index.Exists() && call.index != index.Int() {
			continue
		}
		newID := id != "" && call.id != "" && id != call.id
		if newID && (name != "" || json.Valid(call.args)) {
			continue
		}
		again := id == "" && name != "" && present(function.Get("arguments")) && json.Valid(call.args)
		if again || name != "" && call.name != "" && name != call.name {
			break
		}
		r.fillCall(call, fragment)
		return
	}
	if n := len(r.calls); n > 0 && id == "" && name == "" && !json.Valid(r.calls[n-1].args) {
		r.fillCall(r.calls[n-1], fragment)
	} else if id != "" || name != "" || present(function.Get("arguments")) {
		r.fillCall(r.startCall(index.Int(), "", ""), fragment)
	}
}

func (r *chatReader) fillCall(call *partialCall, fragment gjson.Result) {
	call.id = cmp.Or(call.id, fragment.Get("id").Str)
	call.name = cmp.Or(call.name, fragment.Get("function.name").Str)
	r.addArgs(call, fragment.Get("function.arguments").String())
	if extra := fragment.Get("extra_content"); extra.IsObject() {
		call.extra = `{"extra_content":` + extra.Raw + "}"
	}
}

func (r *chatReader) detailFragment(fragment gjson.Result) {
	if !fragment.IsObject() {
		return
	}
	kind, index := fragment.Get("type").Str, fragment.Get("index").Raw
	n := len(r.details)
	if n == 0 || r.details[n-1].kind != kind || r.details[n-1].index != index || kind == "reasoning.encrypted" {
		r.details = append(r.details, &reasoningDetail{kind: kind, index: index})
		r.progress += len(fragment.Raw)
	}
	d := r.details[len(r.details)-1]
	for key, value := range fragment.ForEach {
		i := slices.IndexFunc(d.members, func(m member) bool { return m.name == key.Str })
		switch {
		case key.Str == "text" || key.Str == "summary":
			d.textName, d.text = key.Str, append(d.text, value.Str...)
			r.progress += len(value.Str)
		case i < 0:
			d.members = append(d.members, member{key.Str, value.Raw})
		case present(value):
			d.members[i].raw = value.Raw
		}
	}
}

func (r *chatReader) readUsage(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	count(&r.usage.PromptTokens, usage.Get("prompt_tokens"))
	count(&r.usage.CompletionTokens, usage.Get("completion_tokens"))
	count(&r.usage.TotalTokens, usage.Get("total_tokens"))
	count(&r.usage.CachedTokens, usage.Get("prompt_tokens_details.cached_tokens"), usage.Get("prompt_cache_hit_tokens"), usage.Get("cached_tokens"))
	cost := usage.Get("cost").Num
	if usage.Get("is_byok").Bool() { // OpenRouter's own fee is then only a part.
		cost += usage.Get("cost_details.upstream_inference_cost").Num
	}
	if cost > 0 && cost < 1e9 {
		r.usage.Cost = cost
	}
}

func (r *chatReader) flush() {
	if r.refused {
		r.end(agent.FinishRefusal)
	}
	if reasoning := r.reasoningMembers(); reasoning != "{}" {
		r.layout, r.keepLayout = append(r.layout, piece{kind: reasoningPiece, data: reasoning}), true
	}
	slices.SortStableFunc(r.calls, func(a, b *partialCall) int { return cmp.Compare(a.index, b.index) })
	for _, call := range r.calls {
		r.layout = append(r.layout, piece{kind: callPiece, data: call.extra})
		r.keepLayout = r.keepLayout || call.extra != ""
	}
}

func (r *chatReader) reasoningMembers() string {
	var j jsonBuf
	add := func(name string, text []byte) {
		if len(text) > 0 {
			j.str(name).raw(":").str(string(text)).raw(",")
		}
	}
	j.raw("{")
	add("reasoning_content", r.reasoningContent)
	add("encrypted_content", r.encrypted)
	if len(r.details) == 0 {
		add("reasoning", r.reasoning)
		return string(j.end("}").b)
	}
	j.raw(`"reasoning_details":[`)
	for _, d := range r.details {
		j.raw("{")
		for _, m := range d.members {
			j.str(m.name).raw(":").raw(m.raw).raw(",")
		}
		if d.textName != "" {
			j.str(d.textName).raw(":").str(string(d.text))
		}
		j.end("},")
	}
	return string(j.end("]}").b)
}
