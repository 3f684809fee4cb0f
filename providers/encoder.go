package providers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
)

// encoder writes one request.
type encoder struct {
	jsonBuf
	client *client
	req    *agent.Request
	made   concession

	scratch []piece
}

// piece is a part of an assistant's turn. Providers want their reasoning back
// in its place among the text and the calls, so a message's Opaque holds the
// turn's layout:
//
//	[{"reasoning":{...}},{"text":{"phase":"commentary"}},{"call":{"id":"fc_1"}}]
//
// The text and the calls themselves come from the message, which the agent may have repaired.
type piece struct {
	kind string
	// data is a JSON object: the reasoning, or members to add to the text or the call.
	data string
	call agent.Call
}

const (
	reasoningPiece = "reasoning"
	textPiece      = "text"
	callPiece      = "call"
)

func marshalLayout(layout []piece) json.RawMessage {
	var j jsonBuf
	j.raw("[")
	for _, p := range layout {
		j.raw("{").str(p.kind).raw(":").raw(cmp.Or(p.data, "{}")).raw("},")
	}
	return bytes.ToValidUTF8(j.end("]").b, []byte("\uFFFD"))
}

// pieces lays out an assistant message. The result is valid until the next call.
func (e *encoder) pieces(m *agent.Message) []piece {
	list, calls := e.scratch[:0], m.Calls
	// Blank text is refused beside calls, and so is a message with nothing.
	textDue := strings.TrimSpace(m.Text) != "" || len(calls) == 0
	settled := 0 // Reasoning is refused without the piece that followed it.
	if m.Opaque != nil && m.Opaque.Origin == e.client.origin && !e.made.has(withoutReasoning) {
		for _, entry := range gjson.ParseBytes(m.Opaque.Data).ForEach {
			for kind, data := range entry.ForEach {
				p := piece{kind: kind.Str, data: data.Raw}
				switch {
				case p.kind == reasoningPiece:
					list = append(list, p)
					continue
				case p.kind == textPiece && textDue:
					list, textDue = append(list, p), false
				case p.kind == callPiece && len(calls) > 0:
					p.call, calls = calls[0], calls[1:]
					list = append(list, p)
				case e.client.API == Responses:
					list = list[:settled]
				default:
					continue
				}
				settled = len(list)
			}
		}
	}
	if e.client.API == Responses {
		list = list[:settled]
	}
	if textDue {
		list = append(list, piece{kind: textPiece})
	}
	for _, call := range calls {
		list = append(list, piece{kind: callPiece, call: call})
	}
	e.scratch = list
	return list
}

func (e *encoder) images(m *agent.Message) []agent.Image {
	if e.made.has(withoutImages) {
		return nil
	}
	return m.Images
}

// resultText tells the model when it is not shown a result's images, so that it does not claim to have seen them.
func (e *encoder) resultText(m *agent.Message) string {
	if len(m.Images) > 0 && e.made.has(withoutImages) {
		return m.Text + "\n[The image is not shown: the model's server refused it.]"
	}
	return m.Text
}

// maxOutput is the value for max_tokens, or zero.
func (e *encoder) maxOutput(otherwise int) int {
	limit := cmp.Or(e.client.vendor.MaxOutput, otherwise)
	switch {
	case e.made.has(leastOutput):
		return min(limit, 4096)
	case e.made.has(lessOutput):
		return min(limit, 8192)
	}
	return limit
}

// tools writes the list of tools, each between before and after, with its schema under the given name.
func (e *encoder) tools(before, schemaName, after string) {
	if len(e.req.Tools) == 0 {
		return
	}
	e.raw(`,"tools":[`)
	for _, tool := range e.req.Tools {
		e.raw(before).raw(`"name":`).str(tool.Name).raw(`,"description":`).str(tool.Description)
		e.raw(",").str(schemaName).raw(":").bytes(e.schema(tool.Parameters)).raw(after).raw(",")
	}
	e.end("]")
}

func (e *encoder) schema(schema []byte) []byte {
	if len(schema) == 0 {
		return []byte(`{"type":"object","properties":{}}`)
	}
	if !e.client.vendor.NeedsTypes {
		return schema
	}
	typed, ok := e.client.typed.Load(string(schema))
	if !ok {
		typed = []byte(withTypes(gjson.ParseBytes(schema)))
		e.client.typed.Store(string(schema), typed)
	}
	return typed.([]byte)
}

// withTypes returns schema with a type wherever it, a property or an item has none.
func withTypes(schema gjson.Result) string {
	if !schema.IsObject() {
		return schema.Raw
	}
	var j jsonBuf
	j.raw("{")
	kind := "string"
	typed := false
	for key, value := range schema.ForEach {
		j.raw(key.Raw).raw(":")
		switch key.Str {
		case "type", "$ref", "anyOf", "oneOf", "allOf":
			typed = true
			j.raw(value.Raw)
		case "properties":
			kind = "object"
			j.raw("{")
			for name, property := range value.ForEach {
				j.str(name.Str).raw(":").raw(withTypes(property)).raw(",")
			}
			j.end("}")
		case "items":
			kind = "array"
			j.raw(withTypes(value))
		default:
			j.raw(value.Raw)
		}
		j.raw(",")
	}
	if !typed {
		if schema.Get("enum.0").Type == gjson.Number {
			kind = "number"
		}
		j.raw(`"type":`).str(kind)
	}
	return string(j.end("}").b)
}
