package providers

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
)

func encodeResponses(e *encoder) {
	e.raw(`{"model":`).str(e.client.Model).raw(`,"stream":true,"store":false`)
	if !e.made.has(withoutReasoning) {
		e.raw(`,"include":["reasoning.encrypted_content"]`)
	}
	if e.req.System != "" {
		e.raw(`,"instructions":`).str(e.req.System)
	}
	// Unless told otherwise, the server makes the model fill in every optional parameter.
	e.tools(`{"type":"function",`, "parameters", `,"strict":false}`)
	e.raw(`,"input":[`)
	for i := range e.req.Messages {
		switch m := &e.req.Messages[i]; m.Role {
		case agent.RoleUser:
			e.raw(`{"role":"user","content":`).str(m.Text).raw("},")
		case agent.RoleAssistant:
			e.responsesAssistant(m)
		case agent.RoleTool:
			e.responsesResult(m)
		}
	}
	e.end("]}")
}

func (e *encoder) responsesAssistant(m *agent.Message) {
	for _, p := range e.pieces(m) {
		switch p.kind {
		case reasoningPiece:
			e.raw(p.data).raw(",")
		case textPiece:
			e.raw(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":`).str(m.Text)
			e.raw(`,"annotations":[]}]`).members(p.data).raw("},")
		case callPiece:
			e.raw(`{"type":"function_call","call_id":`).str(p.call.ID).raw(`,"name":`).str(p.call.Name)
			e.raw(`,"arguments":`).str(p.call.Args).members(p.data).raw("},")
		}
	}
}

func (e *encoder) responsesResult(m *agent.Message) {
	e.raw(`{"type":"function_call_output","call_id":`).str(m.CallID).raw(`,"output":`)
	images := e.images(m)
	if len(images) == 0 {
		e.str(e.resultText(m)).raw("},")
		return
	}
	e.raw(`[{"type":"input_text","text":`).str(m.Text).raw("},")
	for _, image := range images {
		e.raw(`{"type":"input_image","image_url":`).dataURL(image).raw("},")
	}
	e.end("]},")
}

// responsesReader shows the deltas, and builds the reply from the finished items.
type responsesReader struct {
	*turn
	items        []gjson.Result
	callsStarted int
}

func readResponses(t *turn) reader { return &responsesReader{turn: t} }

func (r *responsesReader) event(name string, data gjson.Result) error {
	switch kind := cmp.Or(data.Get("type").Str, name); kind {
	case "response.output_text.delta", "response.refusal.delta":
		r.say(data.Get("delta").Str)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		r.think(data.Get("delta").Str)
	case "response.function_call_arguments.delta":
		r.progress += len(data.Get("delta").Str)
	case "response.output_item.added":
		r.progress += pieceWeight
		if data.Get("item.type").Str == "function_call" {
			r.callsStarted++
		}
	case "response.output_item.done":
		r.items = append(r.items, data.Get("item"))
		r.progress += len(data.Raw)
	case "response.completed", "response.incomplete", "response.failed":
		return r.conclude(data.Get("response"), strings.TrimPrefix(kind, "response."))
	default:
		if kind == "error" || present(data.Get("error")) {
			return newComplaint(0, nil, data.Raw)
		}
	}
	return nil
}

func (r *responsesReader) flush() {}

func (r *responsesReader) whole(body gjson.Result) error {
	if !body.Get("output").IsArray() {
		return errNotAModel
	}
	return r.conclude(body, "completed")
}

func (r *responsesReader) conclude(response gjson.Result, status string) error {
	r.closed = true
	usage := response.Get("usage")
	count(&r.usage.PromptTokens, usage.Get("input_tokens"))
	count(&r.usage.CompletionTokens, usage.Get("output_tokens"))
	count(&r.usage.CachedTokens, usage.Get("input_tokens_details.cached_tokens"))
	if present(response.Get("error")) {
		return newComplaint(0, nil, response.Raw)
	}
	switch status = cmp.Or(response.Get("status").Str, status); status {
	case "incomplete":
		if status = response.Get("incomplete_details.reason").Str; status != "content_filter" {
			status = "length"
		}
	case "queued", "in_progress":
		return errCut
	}
	if err := r.endBecause(status); err != nil {
		return err
	}
	if output := response.Get("output").Array(); len(output) > len(r.items) {
		r.items = output
	}
	r.readItems()
	if r.finish == agent.FinishStop && len(r.calls) < r.callsStarted {
		return errCut
	}
	return nil
}

func (r *responsesReader) readItems() {
	// The server keeps nothing, so reasoning can go back only if it came with its content.
	portable := func(item gjson.Result) bool {
		return item.Get("type").Str == "reasoning" && (present(item.Get("encrypted_content")) || item.Get("content.0").Exists())
	}
	// With an id, an item is refused unless the reasoning before it is there too.
	ids := ""
	if r.keepLayout = slices.ContainsFunc(r.items, portable); r.keepLayout {
		ids = "id,status,"
	}
	answered := slices.ContainsFunc(r.items, func(item gjson.Result) bool { return item.Get("phase").Str == "final_answer" })
	var texts []string
	for _, item := range r.items {
		switch kind, phase := item.Get("type").Str, item.Get("phase").Str; {
		case portable(item):
			r.layout = append(r.layout, piece{kind: reasoningPiece, data: item.Raw})
		case kind == "function_call":
			r.addArgs(r.startCall(0, item.Get("call_id").Str, item.Get("name").Str), item.Get("arguments").String())
			r.layout = append(r.layout, piece{kind: callPiece, data: item.Get("{" + ids + "}").Raw})
		case kind == "message" && answered && phase == "commentary":
			// Remarks on the way are no part of the answer, and their reasoning goes with them.
			r.layout = append(r.layout, piece{kind: "omitted"})
		case kind == "message":
			texts = append(texts, r.messageText(item))
			r.layout = append(r.layout, piece{kind: textPiece, data: item.Get("{" + ids + "phase}").Raw})
			r.keepLayout = r.keepLayout || phase != ""
		}
	}
	switch text := strings.Join(texts, "\n\n"); {
	case len(r.text) == 0:
		r.say(text)
	case text != "":
		r.text = []byte(text)
	}
}

func (r *responsesReader) messageText(item gjson.Result) string {
	var text strings.Builder
	for _, part := range item.Get("content").ForEach {
		text.WriteString(cmp.Or(part.Get("text").Str, part.Get("refusal").Str))
		if part.Get("type").Str == "refusal" {
			r.end(agent.FinishRefusal)
		}
	}
	return text.String()
}
