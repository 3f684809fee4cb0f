package app

import (
	"context"

	"autoclaw/agent"
	"autoclaw/tools/media"
	"autoclaw/tools/notify"
	"autoclaw/tools/web"
)

// services is what a process's tasks share of the integrations. The zero value is ready.
type services struct {
	// These are set when the tools are gathered.
	browser *web.Browser
	mcp     mcpServers
}

// integrations returns the tools that reach other services, where they are
// configured or installed. It connects to nothing but MCP servers.
func (a *App) integrations(ctx context.Context) []agent.Tool {
	if path := a.browserPath(); path != "" {
		a.services.browser = web.NewBrowser(web.BrowserOptions{
			Path: path, Args: a.Config.BrowserArgs, Env: a.Sandbox.ChildEnv(),
		})
		a.onClose(a.services.browser.Close)
	}
	tools := []agent.Tool{web.ReadWebsite(a.services.browser)}
	if a.services.browser != nil {
		tools = append(tools, web.Screenshot(a.services.browser))
	}
	if search := a.searchOptions(); search.Engine != "" {
		tools = append(tools, web.Search(search))
	}
	if mailer := a.Alerts.Mailer; mailer != nil {
		tools = append(tools, notify.SendEmail(mailer))
	}
	if bots := a.Alerts.Bots; len(bots) > 0 {
		tools = append(tools, notify.SendNotification(bots...))
	}
	// Settings that cannot work take away the tool, and doctor says why.
	if images, err := a.imageOptions(); err == nil && images.BaseURL != "" {
		tools = append(tools, media.GenerateImage(images))
	}
	a.connectServers(ctx)
	return tools
}

func (a *App) browserPath() string {
	if a.Config.BrowserPath != "" {
		return a.program(a.Config.BrowserPath)
	}
	return web.FindBrowser()
}

// searchOptions has no engine if none is configured.
func (a *App) searchOptions() web.SearchOptions {
	switch c := a.Config; {
	case c.TavilyAPIKey != "":
		return web.SearchOptions{Engine: web.Tavily, APIKey: c.TavilyAPIKey, BaseURL: c.TavilyBaseURL}
	case c.BraveAPIKey != "":
		return web.SearchOptions{Engine: web.Brave, APIKey: c.BraveAPIKey, BaseURL: c.BraveBaseURL}
	case c.ExaAPIKey != "":
		return web.SearchOptions{Engine: web.Exa, APIKey: c.ExaAPIKey, BaseURL: c.ExaBaseURL}
	case c.SearxngURL != "":
		return web.SearchOptions{Engine: web.SearXNG, BaseURL: c.SearxngURL}
	case c.DuckDuckGo.Or(false):
		return web.SearchOptions{Engine: web.DuckDuckGo, BaseURL: c.DuckDuckGoBaseURL}
	}
	return web.SearchOptions{}
}

func (a *App) imageOptions() (options media.GenerateOptions, err error) {
	c := a.Config
	options = media.GenerateOptions{
		Model: c.ImageModel, Size: c.ImageSize, Quality: c.ImageQuality, Style: c.ImageStyle, N: int(c.ImageN),
	}
	options.BaseURL, options.APIKey, err = c.ImageEndpoint()
	return options, err
}
