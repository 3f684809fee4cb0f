package serve

import (
	"context"
	"fmt"

	"autoclaw/agent"
)

// Started is the server's first event.
type Started struct {
	Channels []string `json:"channels"`
	Jobs     []string `json:"jobs"`
	// Health is the address of the health check.
	Health string `json:"health,omitempty"`
}

// Connection says that a channel is connected, or why not and when it is tried again.
type Connection struct {
	Connected bool   `json:"connected"`
	Error     string `json:"error,omitempty"`
	DelayMs   int64  `json:"delay_ms,omitempty"`
}

// JobEnd has the outcome of a schedule's, the heartbeat's or BOOT.md's run.
type JobEnd struct {
	Status agent.Status `json:"status"`
	Text   string       `json:"text"`
	// Quiet marks an answer that is delivered to nobody.
	Quiet bool `json:"quiet,omitempty"`
}

// Undelivered has what could not be sent and is tried no more.
type Undelivered struct {
	Text  string `json:"text,omitempty"`
	File  string `json:"file,omitempty"`
	Error string `json:"error"`
}

// EventName implements agent.Payload.
func (Started) EventName() string { return "serve_start" }

// EventName implements agent.Payload.
func (Connection) EventName() string { return "connection" }

// EventName implements agent.Payload.
func (JobEnd) EventName() string { return "job_end" }

// EventName implements agent.Payload.
func (Undelivered) EventName() string { return "undelivered" }

func (s *Server) emit(ctx context.Context, id string, data agent.Payload) {
	agent.Emit(ctx, agent.Event{ID: id, Data: data})
}

func (s *Server) notice(ctx context.Context, id, format string, args ...any) {
	s.emit(ctx, id, agent.Notice{Message: s.app.Sandbox.Redact(fmt.Sprintf(format, args...))})
}
