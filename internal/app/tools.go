package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/internal/app/toolfilter"
	"autoclaw/internal/base/text"
	"autoclaw/render"
	"autoclaw/tools"
	"autoclaw/tools/mcp"
	"autoclaw/tools/media"
	"autoclaw/tools/memory"
)

const rememberTool = "remember"

// optionalTools names the tools that are offered only where they are set up.
func optionalTools() []string {
	return []string{"take_screenshot", "web_search", "send_email", "send_notification", "generate_image"}
}

// unlistedTools names the tools that a conversation or the loop itself adds.
func unlistedTools() []string { return []string{rememberTool, agent.GiveUpTool, agent.FinishTool} }

// builtinTools returns the tools that need no settings.
func (a *App) builtinTools() []agent.Tool {
	roles := map[string]string{}
	for name, role := range a.Config.Agents {
		firstLine, _, _ := strings.Cut(role.Instructions, "\n")
		roles[name] = cmp.Or(role.Description, text.Shorten(firstLine, 120))
	}
	return slices.Concat(
		tools.Default(),
		[]agent.Tool{memory.Todos(), agent.SubagentTool(a.runSubagent, roles)},
		media.RenderTools(render.New(), downloadCache(a.Config)),
	)
}

// gatherTools returns every tool that can work with these settings, and checks
// the names of tools in the flags and the settings.
func (a *App) gatherTools(ctx context.Context) ([]agent.Tool, error) {
	all := append(a.builtinTools(), a.integrations(ctx)...)
	return all, a.checkToolNames(a.catalogue(slices.Concat(all, a.serverTools())))
}

func (a *App) catalogue(all []agent.Tool) toolfilter.Catalogue {
	catalogue := toolfilter.Catalogue{
		Offered:      append(toolNames(all), unlistedTools()...),
		Unconfigured: optionalTools(),
	}
	for _, server := range a.servers() {
		catalogue.Servers = append(catalogue.Servers, mcp.Prefix(server.name))
		if len(server.tools) == 0 {
			catalogue.Unlisted = append(catalogue.Unlisted, mcp.Prefix(server.name))
		}
	}
	return catalogue
}

func (a *App) checkToolNames(catalogue toolfilter.Catalogue) error {
	if err := catalogue.Check(toolfilter.New(a.Options.Tools)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(a.Config.Agents)) {
		if err := catalogue.CheckSpelling(toolfilter.New(a.Config.Agents[name].Tools)); err != nil {
			return fmt.Errorf("%s: %q: %w", a.Config.Origin("agents"), name, err)
		}
	}
	for _, hook := range slices.Concat(a.Config.Hooks.BeforeTool, a.Config.Hooks.AfterTool) {
		if err := catalogue.CheckSpelling(toolfilter.New(hook.Tools)); err != nil {
			return fmt.Errorf("the hook `%s`: %w", hook.Command, err)
		}
	}
	return nil
}

// Tools returns the tools that --tools and each of the given lists allow. A nil
// list allows all.
func (a *App) Tools(lists ...[]string) ([]agent.Tool, error) { return a.toolsWith(nil, lists...) }

// toolsWith is Tools for a conversation, which has tools of its own.
func (a *App) toolsWith(own []agent.Tool, lists ...[]string) ([]agent.Tool, error) {
	all, err := a.tools()
	if err != nil {
		return nil, err
	}
	offered := slices.Concat(all, a.serverTools())
	catalogue := a.catalogue(offered)
	offered = append(offered, own...)
	for _, list := range append(lists, a.Options.Tools) {
		filter := toolfilter.New(list)
		if err := catalogue.Check(filter); err != nil {
			return nil, err
		}
		offered = slices.DeleteFunc(offered, func(tool agent.Tool) bool { return !filter.Allows(tool.Name) })
	}
	a.tracer.Tools(offered)
	return offered, nil
}

func toolNames(list []agent.Tool) []string {
	names := make([]string, len(list))
	for i, tool := range list {
		names[i] = tool.Name
	}
	return names
}
