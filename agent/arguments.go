package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
)

func decodeArgs(raw json.RawMessage, schema *jsonschema.Schema, args any) error {
	err := json.Unmarshal(raw, args)
	if err != nil {
		raw = MendArguments(raw, schema)
		err = json.Unmarshal(raw, args)
	}
	if err := rejectUnknown(raw, schema, isRemark); err != nil {
		return err
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the argument %q cannot be this %s; see the tool's parameters", wrong.Field, wrong.Value)
	}
	if err != nil {
		return err
	}
	return requireFields(raw, schema)
}

// isRemark reports whether an argument of that name only comments on its call.
func isRemark(name string) bool {
	switch strings.ToLower(name) {
	case "rationale", "reason", "reasoning", "explanation", "justification", "thought", "thoughts", "thinking",
		"description", "comment", "note", "notes", "purpose", "intent", "goal", "why", "summary":
		return true
	}
	return false
}

// rejectUnknown refuses an argument that the tool lacks, since the call would do
// something else than the model meant: overwrite where it asked to append, say.
// It lets pass those that are empty, and those that ignored names.
func rejectUnknown(raw json.RawMessage, schema *jsonschema.Schema, ignored func(string) bool) error {
	if schema == nil {
		return nil
	}
	value := gjson.ParseBytes(raw)
	if value.IsArray() && schema.Items != nil && schema.Items.Properties != nil {
		for _, item := range value.Array() {
			if err := rejectUnknown(json.RawMessage(item.Raw), schema.Items, ignored); err != nil {
				return err
			}
		}
	}
	if !value.IsObject() || schema.Properties == nil || schema.AdditionalProperties != nil {
		return nil
	}
	for key, argument := range value.ForEach {
		property, known := schema.Properties[key.Str]
		switch {
		case known && argument.Type == gjson.JSON:
			if err := rejectUnknown(json.RawMessage(argument.Raw), property, ignored); err != nil {
				return err
			}
		case known, argument.String() == "", ignored != nil && ignored(key.Str):
		default:
			return fmt.Errorf("there is no argument %q, so the call did not run; the arguments are: %s",
				key.Str, argumentList(schema))
		}
	}
	return nil
}

func argumentList(schema *jsonschema.Schema) string {
	names := schema.PropertyOrder
	if len(names) != len(schema.Properties) {
		names = slices.Sorted(maps.Keys(schema.Properties))
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// MendArguments mends the slips of type whose meaning is plain. Some models and
// gateways write "5" or 5.0 for 5, and a list as a string of JSON. [NewTool] does
// so itself, so only a tool that has its own Bind need call this.
func MendArguments(raw json.RawMessage, schema *jsonschema.Schema) json.RawMessage {
	if schema == nil || schema.Type == "" || schema.Type == "string" {
		return raw
	}
	var quoted string
	if json.Unmarshal(raw, &quoted) == nil && json.Valid([]byte(quoted)) {
		raw = json.RawMessage(quoted)
	}
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	var number float64
	// Values that were just decoded always encode.
	switch {
	case string(raw) == "null":
	case schema.Type == "integer" && json.Unmarshal(raw, &number) == nil && max(number, -number) < 1<<53:
		raw = strconv.AppendFloat(nil, number, 'f', -1, 64)
	case schema.Type == "object" && json.Unmarshal(raw, &fields) == nil:
		for name, value := range fields {
			fields[name] = MendArguments(value, schema.Properties[name])
		}
		raw, _ = json.Marshal(fields)
	case schema.Type == "array" && json.Unmarshal(raw, &items) == nil:
		for i, item := range items {
			items[i] = MendArguments(item, schema.Items)
		}
		raw, _ = json.Marshal(items)
	}
	return raw
}

// requireFields looks inside lists too: an edit that lacks its new text would
// otherwise be taken for a deletion.
func requireFields(raw json.RawMessage, schema *jsonschema.Schema) error {
	if schema == nil {
		return nil
	}
	var items []json.RawMessage
	if schema.Items != nil && len(schema.Items.Required) > 0 && json.Unmarshal(raw, &items) == nil {
		for _, item := range items {
			if err := requireFields(item, schema.Items); err != nil {
				return err
			}
		}
	}
	var fields map[string]json.RawMessage
	if len(schema.Required) > 0 && json.Unmarshal(raw, &fields) == nil {
		for _, name := range schema.Required {
			if value, ok := fields[name]; !ok || string(value) == "null" {
				return fmt.Errorf("the argument %q is required; the arguments are: %s", name, argumentList(schema))
			}
			if err := requireFields(fields[name], schema.Properties[name]); err != nil {
				return err
			}
		}
	}
	return nil
}
