package fakemodel

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// protocol is the server's side of one API.
type protocol struct {
	name string
	read func(req *Request, body gjson.Result) error
	// whole returns a reply as one body.
	whole func(Reply) object
	// events returns a reply as a stream, and how many of the events at its end a cut loses.
	events func(Reply) (events []string, tail int)
	ping   string
}

func protocolAt(path string) (protocol, bool) {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return protocol{"chat", readChat, chatWhole, chatEvents, chatChunk(object{}, nil)}, true
	case strings.HasSuffix(path, "/responses"):
		return protocol{"responses", readResponses, responsesWhole, responsesEvents, event("keepalive", object{})}, true
	case strings.HasSuffix(path, "/messages"):
		return protocol{"anthropic", readAnthropic, anthropicWhole, anthropicEvents, event("ping", object{})}, true
	}
	return protocol{}, false
}

// object lets the wire formats below read like the JSON that they are.
type object = map[string]any

func encode(value any) string {
	var text strings.Builder
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	if err := out.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func event(kind string, data object) string {
	data["type"] = kind
	return "event: " + kind + "\ndata: " + encode(data) + "\n\n"
}

// halves splits text in two, so that every client must join fragments.
func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// finish picks an API's word for the way in which r ends.
func (r Reply) finish(stop, calls, length, refusal string) string {
	switch {
	case r.Finish == "length":
		return length
	case r.Finish == "refusal":
		return refusal
	case len(r.Calls) > 0:
		return calls
	}
	return stop
}

func chatFinish(r Reply) string {
	if r.Finish != "" && r.Finish != "length" && r.Finish != "refusal" {
		return r.Finish
	}
	return r.finish("stop", "tool_calls", "length", "content_filter")
}

func chatUsage(r Reply) object {
	return object{
		"prompt_tokens":         r.PromptTokens,
		"completion_tokens":     r.CompletionTokens,
		"total_tokens":          r.PromptTokens + r.CompletionTokens,
		"prompt_tokens_details": object{"cached_tokens": r.CachedTokens},
	}
}

func chatWhole(r Reply) object {
	var calls []object
	for _, call := range r.Calls {
		calls = append(
			calls,
			object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Args}},
		)
	}
	message := object{"role": "assistant", "content": r.Text, "reasoning_content": r.Reasoning, "tool_calls": calls}
	return object{"id": "chat_1", "object": "chat.completion", "usage": chatUsage(r),
		"choices": []object{{"index": 0, "message": message, "finish_reason": chatFinish(r)}}}
}

func chatChunk(delta object, finish any) string {
	const start = `data: {"id":"chat_1","object":"chat.completion.chunk","created":1,"model":"fake",`
	return start + `"choices":[{"index":0,"delta":` +
		encode(delta) + `,"finish_reason":` + encode(finish) + "}]}\n\n"
}

func chatEvents(r Reply) ([]string, int) {
	events := []string{chatChunk(object{"role": "assistant", "content": ""}, nil)}
	for _, field := range [][2]string{{"reasoning_content", r.Reasoning}, {"content", r.Text}} {
		for _, part := range halves(field[1]) {
			if part != "" {
				events = append(events, chatChunk(object{field[0]: part}, nil))
			}
		}
	}
	for i, call := range r.Calls {
		args := halves(call.Args)
		first := object{
			"index":    i,
			"id":       call.ID,
			"type":     "function",
			"function": object{"name": call.Name, "arguments": args[0]},
		}
		second := object{"index": i, "function": object{"arguments": args[1]}}
		events = append(
			events,
			chatChunk(object{"tool_calls": []object{first}}, nil),
			chatChunk(object{"tool_calls": []object{second}}, nil),
		)
	}
	usage := "data: " + encode(object{"id": "chat_1", "choices": []object{}, "usage": chatUsage(r)}) + "\n\n"
	return append(events, chatChunk(object{}, chatFinish(r)), usage, "data: [DONE]\n\n"), 4
}

// piece is an output item or a content block: its form when it starts and when
// it is whole, and the text that streams between the two.
type piece struct {
	start, whole object
	delta, field string
	text         string
}

func responsesItems(r Reply) []piece {
	var items []piece
	if r.Reasoning != "" {
		items = append(items, piece{
			start: object{"type": "reasoning", "id": "rs_1", "summary": []object{}},
			whole: object{
				"type":              "reasoning",
				"id":                "rs_1",
				"encrypted_content": "sealed",
				"summary":           []object{{"type": "summary_text", "text": r.Reasoning}},
			},
			delta: "response.reasoning_summary_text.delta",
			text:  r.Reasoning,
		})
	}
	if r.Text != "" {
		items = append(items, piece{
			start: object{"type": "message", "id": "msg_1", "role": "assistant", "content": []object{}},
			whole: object{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
				"content": []object{{"type": "output_text", "text": r.Text, "annotations": []object{}}}},
			delta: "response.output_text.delta", text: r.Text})
	}
	for _, call := range r.Calls {
		items = append(items, piece{
			start: object{
				"type":      "function_call",
				"id":        "fc_" + call.ID,
				"call_id":   call.ID,
				"name":      call.Name,
				"arguments": "",
			},
			whole: object{
				"type":      "function_call",
				"id":        "fc_" + call.ID,
				"call_id":   call.ID,
				"name":      call.Name,
				"arguments": call.Args,
				"status":    "completed",
			},
			delta: "response.function_call_arguments.delta",
			text:  call.Args,
		})
	}
	return items
}

func wholes(pieces []piece) []object {
	list := []object{}
	for _, p := range pieces {
		list = append(list, p.whole)
	}
	return list
}

func responsesWhole(r Reply) object {
	response := object{
		"id":     "resp_1",
		"object": "response",
		"status": "completed",
		"output": wholes(responsesItems(r)),
		"usage": object{
			"input_tokens":  r.PromptTokens,
			"output_tokens": r.CompletionTokens,
			"total_tokens":  r.PromptTokens + r.CompletionTokens,
			"input_tokens_details": object{
				"cached_tokens": r.CachedTokens,
			},
			"output_tokens_details": object{"reasoning_tokens": 0},
		},
	}
	if reason := r.finish("", "", "max_output_tokens", "content_filter"); reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	return response
}

func responsesEvents(r Reply) ([]string, int) {
	events := []string{event("response.created", object{"response": object{"id": "resp_1", "status": "in_progress"}})}
	for i, item := range responsesItems(r) {
		events = append(events, event("response.output_item.added", object{"output_index": i, "item": item.start}))
		for _, part := range halves(item.text) {
			events = append(events, event(item.delta, object{"output_index": i, "item_id": item.start["id"],
				"content_index": 0, "summary_index": 0, "delta": part}))
		}
		events = append(events, event("response.output_item.done", object{"output_index": i, "item": item.whole}))
	}
	response := responsesWhole(r)
	last := event("response."+response["status"].(string), object{"response": response})
	return append(events, last), min(3, len(events))
}

func anthropicBlocks(r Reply) []piece {
	var blocks []piece
	if r.Reasoning != "" {
		blocks = append(blocks, piece{
			object{"type": "thinking", "thinking": "", "signature": ""},
			object{
				"type":      "thinking",
				"thinking":  r.Reasoning,
				"signature": "signed",
			},
			"thinking_delta",
			"thinking",
			r.Reasoning,
		})
	}
	if r.Text != "" {
		blocks = append(
			blocks,
			piece{
				object{"type": "text", "text": ""},
				object{"type": "text", "text": r.Text},
				"text_delta",
				"text",
				r.Text,
			},
		)
	}
	for _, call := range r.Calls {
		blocks = append(blocks, piece{
			object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}},
			object{
				"type":  "tool_use",
				"id":    call.ID,
				"name":  call.Name,
				"input": json.RawMessage(cmp.Or(call.Args, "{}")),
			},
			"input_json_delta",
			"partial_json",
			call.Args,
		})
	}
	return blocks
}

func anthropicWhole(r Reply) object {
	return object{
		"id":          "msg_1",
		"type":        "message",
		"role":        "assistant",
		"content":     wholes(anthropicBlocks(r)),
		"stop_reason": r.finish("end_turn", "tool_use", "max_tokens", "refusal"),
		"usage": object{
			"input_tokens":            r.PromptTokens - r.CachedTokens,
			"cache_read_input_tokens": r.CachedTokens,
			"output_tokens":           r.CompletionTokens,
		},
	}
}

func anthropicEvents(r Reply) ([]string, int) {
	whole := anthropicWhole(r)
	events := []string{
		event(
			"message_start",
			object{
				"message": object{"id": "msg_1", "role": "assistant", "content": []object{}, "usage": whole["usage"]},
			},
		),
	}
	for i, block := range anthropicBlocks(r) {
		events = append(events, event("content_block_start", object{"index": i, "content_block": block.start}))
		for _, part := range halves(block.text) {
			events = append(
				events,
				event(
					"content_block_delta",
					object{"index": i, "delta": object{"type": block.delta, block.field: part}},
				),
			)
		}
		if signature, ok := block.whole["signature"]; ok {
			events = append(
				events,
				event(
					"content_block_delta",
					object{"index": i, "delta": object{"type": "signature_delta", "signature": signature}},
				),
			)
		}
		events = append(events, event("content_block_stop", object{"index": i}))
	}
	events = append(
		events,
		event(
			"message_delta",
			object{
				"delta": object{"stop_reason": whole["stop_reason"]},
				"usage": object{"output_tokens": r.CompletionTokens},
			},
		),
		event("message_stop", object{}),
	)
	return events, min(4, len(events)-1)
}
