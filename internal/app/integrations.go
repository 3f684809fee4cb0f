package app

import (
	"context"

	"autoclaw/agent"
)

// reach is what a process's tasks share of the integrations. The zero value is ready.
type reach struct{}

// integrations returns the tools that reach other services, where they are configured.
func (a *App) integrations(context.Context) ([]agent.Tool, error) { return nil, nil }
