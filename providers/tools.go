package providers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/internal/base/text"
)

// usualMaxTools is the limit of OpenAI, Azure, Groq and DeepSeek.
const usualMaxTools = 128

// offeredTools returns the tools without the optional ones that the server rejects or has no room for.
func (a adjustments) offeredTools(tools []agent.ToolSpec) []agent.ToolSpec {
	if a.omitted == nil && a.maxTools == 0 {
		return tools
	}
	tools = slices.DeleteFunc(slices.Clone(tools), func(tool agent.ToolSpec) bool {
		return slices.Contains(a.omitted, tool.Name)
	})
	for i := len(tools) - 1; i >= 0 && a.maxTools > 0 && len(tools) > a.maxTools; i-- {
		if tools[i].Optional {
			tools = slices.Delete(tools, i, i+1)
		}
	}
	return tools
}

func (r *retrier) omit(name string) {
	r.applied.omitted = append(slices.Clip(r.applied.omitted), name)
	r.permanent.omitted = append(r.permanent.omitted, name)
}

// aboutTools reports whether f may be a server's rejection of the list of tools.
func (f *failure) aboutTools() bool {
	rejected := f.Cause == agent.CauseBadRequest || f.Cause == agent.CauseServer && strings.Contains(f.text, "schema")
	return rejected && !f.unparsedCall && text.ContainsAny(f.text, "tool", "function", "schema")
}

// omitNamedTools leaves out the optional tool that f names or points at, or those beyond the server's limit.
func (r *retrier) omitNamedTools(f *failure) bool {
	if !f.aboutTools() {
		return false
	}
	tools := r.applied.offeredTools(r.req.Tools)
	words := strings.FieldsFunc(f.text, notNameRune)
	for i, tool := range tools {
		pointedAt := text.ContainsAny(f.text, fmt.Sprintf("tools[%d].function.", i), fmt.Sprintf("tools.%d.", i),
			fmt.Sprintf("tools[%d].parameters", i), fmt.Sprintf("function_declarations[%d]", i))
		if tool.Optional && (pointedAt || slices.Contains(words, strings.ToLower(tool.Name))) {
			r.omit(tool.Name)
			return true
		}
	}
	tooMany := text.ContainsAny(f.text, "too long", "too many", "maximum", "at most", "exceed", "limit")
	if tooMany && len(tools) > usualMaxTools && r.applied.maxTools == 0 {
		r.applied.maxTools = usualMaxTools
		r.permanent.maxTools = usualMaxTools
		return true
	}
	return false
}

// omitUnnamedTools finds the optional tools that a server rejects without saying which.
// It halves the list, with a trivial request for each half.
func (r *retrier) omitUnnamedTools(ctx context.Context, f *failure) bool {
	optional := slices.DeleteFunc(slices.Clone(r.applied.offeredTools(r.req.Tools)), func(tool agent.ToolSpec) bool {
		return !tool.Optional
	})
	if !f.aboutTools() || len(optional) == 0 {
		return false
	}
	rejected := func(tools []agent.ToolSpec) bool {
		reply, f := r.send(ctx, trivialRequest(tools), r.applied)
		r.abandon(reply.Usage)
		return f != nil && f.aboutTools()
	}
	if rejected([]agent.ToolSpec{{Name: "plain", Description: "Does nothing."}}) {
		return false // The server takes no tools at all.
	}
	before := len(r.applied.omitted)
	var search func(tools []agent.ToolSpec)
	search = func(tools []agent.ToolSpec) {
		switch {
		case !rejected(tools):
		case len(tools) == 1:
			r.omit(tools[0].Name)
		default:
			search(tools[:len(tools)/2])
			search(tools[len(tools)/2:])
		}
	}
	search(optional)
	return len(r.applied.omitted) > before
}
