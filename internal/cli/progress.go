package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/base/text"
)

// narrator tells a person what one task is doing, on standard error.
type narrator struct {
	out *stream
	// unfold shows a tool's output, up to foldLines, in place of one line of it.
	unfold bool

	mu sync.Mutex
	// streamed is the text shown since the last line of another kind.
	streamed strings.Builder
	midLine  bool
	lastTool *agent.ToolResult
}

func (n *narrator) show(e agent.Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if streamed, ok := e.Data.(agent.Text); ok {
		if n.out.terminal && !streamed.Reasoning && e.Parent == "" {
			n.streamed.WriteString(streamed.Delta)
			n.midLine = !strings.HasSuffix(streamed.Delta, "\n")
			n.out.raw(text.Printable(streamed.Delta))
		}
		return
	}
	if n.midLine {
		n.midLine = false
		n.out.line("")
	}
	line := eventLine(n.out, e)
	if result, ok := e.Data.(agent.ToolResult); ok {
		n.lastTool = &result
		if n.unfold && result.Refused == "" && e.Parent == "" {
			line = folded(n.out, result)
		}
	}
	if line == "" {
		return
	}
	if _, isCheck := e.Data.(agent.Check); !isCheck {
		n.streamed.Reset()
	}
	n.out.line(line)
}

// foldLines is the most lines of a tool's output that a chat shows unasked.
const foldLines = 20

func folded(out *stream, result agent.ToolResult) string {
	lines := strings.Split(strings.TrimRight(result.Text, "\r\n"), "\n")
	hidden := len(lines) - foldLines
	lines = lines[:min(len(lines), foldLines)]
	for i, line := range lines {
		lines[i] = "  " + text.Shorten(strings.TrimSuffix(line, "\r"), 300)
	}
	if hidden > 0 {
		lines = append(lines, fmt.Sprintf("  … %s; /view shows all", text.Plural(hidden, "more line")))
	}
	if !result.OK {
		return out.paint(red, strings.Join(lines, "\n"))
	}
	return out.paint(dim, strings.Join(lines, "\n"))
}

// showed reports whether text is what was last streamed.
func (n *narrator) showed(text string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.HasSuffix(strings.TrimSpace(n.streamed.String()), strings.TrimSpace(text))
}

// eventLine returns an event as a line for out, or "" for one that needs none.
func eventLine(out *stream, e agent.Event) string {
	var line string
	switch data := e.Data.(type) {
	case agent.ToolCall:
		line = out.paint(cyan, "> "+text.Line(data.Tool, 60)) + " " + text.Printable(argsSummary(data.Args))
	case agent.ToolResult:
		switch {
		case data.Refused != "":
			line = out.paint(yellow, "  refused: "+text.Line(data.Refused, 400))
		case !data.OK:
			line = out.paint(red, "  failed: "+text.Line(data.Preview, 160))
		default:
			line = out.paint(dim, "  "+text.Line(data.Preview, 100))
		}
	case agent.Retry:
		wait := (time.Duration(data.DelayMs) * time.Millisecond).Round(100 * time.Millisecond)
		line = out.paint(yellow, fmt.Sprintf("retrying the %s in %s (try %d): %s", data.Scope, wait, data.Attempt,
			text.Line(data.Reason, 200)))
	case agent.Check:
		line = out.paint(green, data.Kind+" passed")
		if !data.OK {
			line = out.paint(red, data.Kind+" failed: "+text.Line(data.Detail, 200))
		}
	case agent.Notice:
		line = out.paint(yellow, data.Message)
	}
	if line != "" && e.Parent != "" {
		line = out.paint(dim, "  | ") + line
	}
	return line
}

// argsSummary returns the argument that says most about a call.
func argsSummary(args json.RawMessage) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(args, &fields) != nil || len(fields) == 0 {
		return ""
	}
	telling := []string{"command", "pattern", "path", "url", "query", "output_path", "task", "reason", "subject"}
	for _, name := range telling {
		var value string
		if json.Unmarshal(fields[name], &value) == nil && value != "" {
			return text.Line(value, 160)
		}
	}
	return text.Line(string(args), 160)
}

// endingLine sums a result up.
func endingLine(out *stream, result agent.Result) string {
	counts := text.Plural(result.Steps, "step")
	if tokens := result.Usage.TotalTokens; tokens > 0 {
		counts += ", " + text.Plural(tokens, "token")
	}
	if cost := result.Usage.Cost; cost > 0 {
		counts += ", " + text.Dollars(cost)
	}
	if result.Patch != "" && len(result.Changed) > 0 {
		counts += fmt.Sprintf(", %s in %s", text.Plural(len(result.Changed), "change"), result.Patch)
	}
	if result.Status == agent.Completed {
		return out.paint(dim, "completed ("+counts+")")
	}
	if result.Steps == 0 && result.Status == agent.Errored {
		return out.paint(red, "autoclaw: "+result.Error)
	}
	return out.paint(red, fmt.Sprintf("autoclaw: %s (%s): %s", result.Status, counts, result.Error))
}
