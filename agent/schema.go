package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"

	"autoclaw/agent/internal/prose"
	"autoclaw/agent/internal/schema"
)

// Schema is a JSON Schema for a task's final answer.
type Schema struct{ compiled *schema.Schema }

// CompileSchema reads a JSON Schema of draft 4 to 2020-12, bare or in OpenAI's
// wrapper. It fetches no remote reference.
func CompileSchema(raw json.RawMessage) (*Schema, error) {
	if last := lastSchema.Load(); last != nil && last.raw == string(raw) {
		return last.Schema, nil
	}
	compiled, err := schema.Compile(raw)
	if err != nil {
		return nil, fmt.Errorf("bad schema: %w", err)
	}
	s := &Schema{compiled}
	lastSchema.Store(&compiledSchema{s, string(raw)})
	return s, nil
}

// lastSchema spares a batch's tasks, which nearly always share one, from each compiling it.
var lastSchema atomic.Pointer[compiledSchema]

type compiledSchema struct {
	*Schema
	raw string
}

// Extract returns the JSON value in answer, bare or in a code fence, if it
// matches the schema. Its numbers stay as they were written.
func (s *Schema) Extract(answer string) (json.RawMessage, error) {
	return s.extract(context.Background(), answer)
}

func (s *Schema) extract(ctx context.Context, answer string) (json.RawMessage, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(findJSON(answer))); err != nil {
		return nil, fmt.Errorf("the answer is not one JSON value: %w", err)
	}
	if err := s.compiled.Validate(ctx, compact.Bytes()); err != nil {
		return nil, fmt.Errorf("the answer does not match the schema: %w", err)
	}
	return compact.Bytes(), nil
}

// findJSON returns the part of an answer that should be its JSON: all of it, or
// the last code fence that holds any.
func findJSON(answer string) string {
	answer = strings.TrimSpace(prose.WithoutThinking(strings.TrimPrefix(answer, "\uFEFF")))
	candidates := []string{answer}
	for _, fence := range []string{"```", "~~~"} {
		if parts := strings.Split(answer, fence); len(parts) > 2 {
			// The first is for a value that has a fence inside a string.
			blocks := []string{strings.Join(parts[1:len(parts)-1], fence)}
			for i := len(parts)/2*2 - 1; i > 0; i -= 2 {
				blocks = append(blocks, parts[i])
			}
			for _, block := range blocks {
				block = strings.Trim(block, fence)
				_, belowLabel, _ := strings.Cut(block, "\n")
				candidates = append(candidates, strings.TrimPrefix(block, "json"), belowLabel)
			}
		}
	}
	for _, candidate := range candidates {
		if json.Valid([]byte(candidate)) {
			return candidate
		}
	}
	return candidates[min(1, len(candidates)-1)]
}
