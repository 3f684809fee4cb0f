package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is a JSON Schema for a task's final answer.
type Schema struct{ resolved *jsonschema.Resolved }

// CompileSchema reads a JSON Schema of draft 7 or 2020-12. It fetches no
// remote reference.
func CompileSchema(raw json.RawMessage) (*Schema, error) {
	var schema jsonschema.Schema
	err := json.Unmarshal(raw, &schema)
	if err == nil {
		err = checkTypeNames(&schema)
	}
	if err != nil {
		return nil, fmt.Errorf("bad schema: %w", err)
	}
	// The validator knows each draft by one spelling, and only once it has a value.
	if strings.Contains(schema.Schema, "draft-0") {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		schema.Schema = ""
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("bad schema: %w", err)
	}
	return &Schema{resolved}, nil
}

// checkTypeNames finds a misspelt type, which no answer could ever match.
func checkTypeNames(s *jsonschema.Schema) error {
	if s == nil {
		return nil
	}
	for _, name := range slices.Concat(s.Types, []string{s.Type}) {
		switch name {
		case "", "object", "array", "string", "number", "integer", "boolean", "null":
		default:
			return fmt.Errorf("unknown type %q", name)
		}
	}
	inner := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, s.ItemsArray,
		[]*jsonschema.Schema{s.Items, s.AdditionalProperties, s.Not, s.If, s.Then, s.Else, s.Contains})
	for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.PatternProperties, s.Defs, s.Definitions} {
		inner = slices.AppendSeq(inner, maps.Values(named))
	}
	for _, s := range inner {
		if err := checkTypeNames(s); err != nil {
			return err
		}
	}
	return nil
}

// Extract returns the JSON value in answer, bare or in a code fence, if it
// matches the schema. Its numbers stay as they were written.
func (s *Schema) Extract(answer string) (json.RawMessage, error) {
	text := []byte(answer)
	if !json.Valid(text) {
		text = []byte(unfence(answer))
	}
	var value any
	var compact bytes.Buffer
	err := json.Unmarshal(text, &value)
	if err == nil {
		err = json.Compact(&compact, text)
	}
	if err != nil {
		return nil, fmt.Errorf("the answer is not one JSON value: %w", err)
	}
	if err := s.resolved.Validate(value); err != nil {
		return nil, fmt.Errorf("the answer does not match the schema: %w", err)
	}
	return compact.Bytes(), nil
}

// unfence returns what lies between the first and last code fence of text.
func unfence(text string) string {
	_, inside, _ := strings.Cut(text, "```")
	end := strings.LastIndex(inside, "```")
	if end < 0 {
		return text
	}
	inside = inside[:end]
	if len(inside) > 4 && strings.EqualFold(inside[:4], "json") {
		return inside[4:]
	}
	return inside
}
