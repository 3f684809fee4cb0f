package app

import (
	"context"
	"os"
	"path/filepath"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/app/alerts"
	"autoclaw/internal/app/config"
	"autoclaw/internal/app/runs"
	"autoclaw/internal/app/tracing"
	"autoclaw/internal/app/transcript"
	"autoclaw/internal/base/traceparent"
)

// WatchOptions say what a run leaves for the person who comes later.
type WatchOptions struct {
	// Version is this binary's, for traces.
	Version string
	// Alerts, if set, is the sender that the command uses too.
	Alerts *alerts.Sender
}

// NewAlerts returns a sender that needs no sandbox, and so also serves a run that cannot start.
func NewAlerts(cfg *config.Config, options Options) (*alerts.Sender, error) {
	described := sandboxConfig(cfg, options)
	redactor, err := described.Redactor()
	if err != nil {
		// The workspace is at fault. The secrets of the settings and the environment can be had without it.
		described.Dir = os.TempDir()
		described.AddDirs = nil
		described.AllowRead = nil
		redactor, err = described.Redactor()
	}
	return alerts.NewSender(cfg, redactor.Redact), err
}

// startWatching sets up the alerts and the traces. A fault in the traces' variables stops no run, and is
// told at its end.
func (a *App) startWatching() {
	a.Alerts = a.Options.Alerts
	if a.Alerts == nil {
		a.Alerts = alerts.NewSender(a.Config, a.redact)
	}
	a.caller = traceparent.Parse(os.Getenv(traceparent.Variable), os.Getenv(traceparent.StateVariable))
	var err error
	a.tracer, err = tracing.New(os.Getenv, a.Options.Version, a.redact)
	a.onClose(func() error { return err })
	a.onClose(a.tracer.Close)
}

// joinTrace puts work that belongs to no span below the span of whoever started autoclaw.
func (a *App) joinTrace(ctx context.Context) context.Context {
	if !a.caller.Valid() || traceparent.From(ctx).Valid() {
		return ctx
	}
	return traceparent.With(ctx, a.caller)
}

type resultsKey struct{}

// watchBatch gives a batch its kept run and its span.
func (a *App) watchBatch(ctx context.Context, results string) (_ context.Context, end func(batch.Summary, error)) {
	ctx, leave := a.JoinRun(ctx)
	ctx, span := a.tracer.Workflow(a.joinTrace(ctx), filepath.Base(results))
	span.Set("autoclaw.run.id", runs.From(ctx).ID)
	return context.WithValue(ctx, resultsKey{}, results), func(summary batch.Summary, err error) {
		span.Set("autoclaw.tasks", summary.Total)
		span.Set("autoclaw.tasks.completed", summary.Counts[agent.Completed])
		if err != nil {
			span.Fail(string(agent.Errored), err.Error())
		} else if !summary.OK() {
			span.Fail("incomplete", summary.Stopped)
		}
		span.End()
		leave()
	}
}

// watchTask is run with a transcript and a span.
func (a *App) watchTask(ctx context.Context, task agent.Task, run agent.RunFunc) agent.Result {
	journal := a.newTap(ctx, task, agent.JournalOf(ctx))
	ctx = agent.WithJournal(ctx, journal)
	if journal.recorder != nil {
		ctx = agent.WithEvents(ctx, journal.recorder.Observe)
	}
	result := a.tracer.Run(a.joinTrace(ctx), task, run)
	if journal.recorder != nil {
		journal.recorder.End(result)
	}
	return result
}

// tap is a task's journal, which also feeds its transcript and uses up its approvals.
type tap struct {
	app  *App
	turn string
	// journal is nil for a task that keeps none, and recorder for a run that is not kept.
	journal  agent.Journal
	recorder *transcript.Recorder
}

type transcriptKey struct{}

func (a *App) newTap(ctx context.Context, task agent.Task, journal agent.Journal) *tap {
	t := &tap{app: a, turn: task.Turn, journal: journal}
	run := runs.From(ctx)
	if journal != nil {
		run.MarkResumable()
	}
	if !run.Kept() {
		return t
	}
	writer := runs.Value(run, transcriptKey{}, func() (writer *transcript.Writer, end func() error) {
		dir, err := run.Dir()
		if err == nil {
			writer, err = transcript.Create(dir, a.redact)
		}
		if err != nil {
			agent.Notify(ctx, "", "%s", err.Error())
			return nil, nil
		}
		return writer, writer.Close
	})
	if writer != nil {
		results, _ := ctx.Value(resultsKey{}).(string)
		t.recorder = writer.Begin(task, results)
	}
	return t
}

func (t *tap) Load(ctx context.Context) ([]agent.Record, error) {
	if t.journal == nil {
		return nil, nil
	}
	return t.journal.Load(ctx)
}

func (t *tap) Append(ctx context.Context, record agent.Record) error {
	if t.journal != nil {
		if err := t.journal.Append(ctx, record); err != nil {
			return err
		}
	}
	if t.recorder != nil {
		t.recorder.Record(record)
	}
	if record.Approval != "" {
		return Approvals(t.app.Config).Use(t.turn, record.Approval)
	}
	return nil
}

func (t *tap) Sync(ctx context.Context) error {
	if t.journal == nil {
		return nil
	}
	return t.journal.Sync(ctx)
}
