package app

import (
	"slices"
	"strings"

	"autoclaw/internal/app/config"
	"autoclaw/render"
	"autoclaw/sandbox"
)

// downloadCache is in autoclaw's own folder, which tasks cannot write, so that none can plant a file there.
func downloadCache(cfg *config.Config) string { return cfg.Global("cache", "downloads") }

// OpenDownloads returns what `render --fetch` downloads with: it reaches what a task's web tools could.
func OpenDownloads(cfg *config.Config, options SandboxOptions) (*render.Downloads, error) {
	described := sandboxConfig(cfg, Options{SandboxOptions: options})
	// No other host is reached, so the operator has approved each one that can be.
	hasWildcard := func(host string) bool { return strings.Contains(host, "*") }
	if len(described.AllowHosts) > 0 && !slices.ContainsFunc(described.AllowHosts, hasWildcard) {
		described.Approval = sandbox.ApproveAll
	}
	client, err := described.PageClient()
	if err != nil {
		return nil, err
	}
	return &render.Downloads{Client: client, CacheDir: downloadCache(cfg)}, nil
}
