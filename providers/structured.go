package providers

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// outputSchema asks a server to hold the reply to a JSON Schema.
type outputSchema struct {
	Type   string          `json:"type,omitempty"`
	Name   string          `json:"name,omitempty"`
	Schema json.RawMessage `json:"schema"`
	Strict *bool           `json:"strict,omitempty"`
}

// answerSchema returns the request's schema if the server is to enforce it.
// Hosted vendors want an object at the top, and llama.cpp and Ollama take a list too.
func (b *requestBuilder) answerSchema() (gjson.Result, bool) {
	schema := gjson.ParseBytes(b.req.Schema)
	kind := schema.Get("type").Str
	accepted := kind == "object" || kind == "array" && b.client.vendor.Local && b.api == Chat
	return schema, accepted && !b.applied.has(withoutSchema)
}

// openAISchema returns the form for Chat and Responses, or nil.
func (b *requestBuilder) openAISchema(kind string) *outputSchema {
	schema, ok := b.answerSchema()
	if !ok {
		return nil
	}
	return &outputSchema{Type: kind, Name: "answer", Schema: json.RawMessage(schema.Raw), Strict: new(isStrict(schema))}
}

func (b *requestBuilder) anthropicSchema() *outputSchema {
	schema, ok := b.answerSchema()
	if !ok {
		return nil
	}
	return &outputSchema{Type: "json_schema", Schema: json.RawMessage(toJSON(closed(schema)))}
}

// isStrict reports whether every object in value requires all its properties and
// allows no others. OpenAI refuses strict mode for any other schema.
func isStrict(value gjson.Result) bool {
	if value.Get("type").Str == "object" {
		required := value.Get("required").Array()
		if value.Get("additionalProperties").Type != gjson.False || len(required) < len(value.Get("properties").Map()) {
			return false
		}
	}
	strict := true
	if value.IsObject() || value.IsArray() {
		for _, inner := range value.ForEach {
			strict = strict && isStrict(inner)
		}
	}
	return strict
}

// closed forbids other properties in each object that lists its own, as Anthropic
// requires. What passes the result also passes the schema.
func closed(value gjson.Result) any {
	if value.IsArray() {
		items := []any{}
		for _, item := range value.ForEach {
			items = append(items, closed(item))
		}
		return items
	}
	if !value.IsObject() {
		return json.RawMessage(value.Raw)
	}
	out := orderedObject{}
	for name, inner := range value.ForEach {
		out = append(out, member{name.Str, closed(inner)})
	}
	listsItsOwn := value.Get("type").Str == "object" && out.has("properties")
	if listsItsOwn && !slices.ContainsFunc([]string{"additionalProperties", "patternProperties"}, out.has) {
		out = append(out, member{"additionalProperties", false})
	}
	return out
}
