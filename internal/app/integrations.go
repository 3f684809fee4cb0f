package app

import (
	"context"

	"autoclaw/agent"
)

// integrations returns the tools that reach other services, where they are configured.
func (a *App) integrations(context.Context) ([]agent.Tool, error) { return nil, nil }
