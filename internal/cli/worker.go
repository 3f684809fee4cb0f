package cli

import (
	"errors"
	"fmt"
	"time"

	"autoclaw/agent"
	"autoclaw/internal/app"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/cli/command"
)

type workerFlags struct {
	runFlags
	worker app.WorkerOptions
}

func workerCommand(con *console) *command.Command {
	f := &workerFlags{worker: app.WorkerOptions{Concurrency: 1}}
	own := []command.Flag{
		command.String(&f.worker.Queue, "queue", "take tasks from the NATS server at `URL`"),
		command.Int(&f.worker.Concurrency, "concurrency", "run up to `N` tasks at once").Short("c"),
		command.Duration(&f.worker.IdleExit, "idle-exit", "exit after `DURATION` with no task"),
		command.Duration(&f.worker.Lease, "lease",
			"have the queue take tasks from any worker that is silent for `DURATION` (default 15s)"),
	}
	return f.alerting(&command.Command{
		Name: "worker", Usage: "run the tasks that `batch --queue` sends",
		Flags: append(own, f.flags(con)...), Action: f.run,
	})
}

func (f *workerFlags) checkWorker(c *command.Context) error {
	switch {
	case len(c.Args) > 0 || f.worker.Queue == "":
		return hint.Wrap(errors.New("worker needs --queue, and takes no arguments"),
			"usage: autoclaw worker --queue nats://HOST:4222 -y -c 8")
	case f.worker.Concurrency < 1:
		return errors.New("--concurrency must be 1 or more")
	case c.IsSet(&f.worker.Lease) && f.worker.Lease < time.Second:
		return errors.New("--lease must be 1s or more")
	}
	if c.IsSet(&f.worker.IdleExit) {
		f.worker.IdleExit = max(f.worker.IdleExit, time.Nanosecond) // Zero would mean never.
	}
	return f.options.ForWorker(f.worker)
}

func (f *workerFlags) run(c *command.Context) error {
	if err := f.checkWorker(c); err != nil {
		return err
	}
	a, err := f.openApp(c)
	if err != nil {
		return err
	}
	con := consoleOf(c)
	defer closeOrWarn(con, a)
	return a.Work(agent.WithEvents(c.Context, con.showWork), f.worker)
}

// showWork is a worker's log. Answers go to the submitter.
func (con *console) showWork(e agent.Event) {
	if con.json {
		con.writeEvent(e)
	}
	out := con.stderr
	var line string
	switch data := e.Data.(type) {
	case agent.Retry, agent.Notice:
		line = eventLine(out, e)
	case agent.RunEnd:
		if e.Parent != "" {
			return
		}
		line = fmt.Sprintf("%s (%s)", data.Status, text.Plural(data.Steps, "step"))
		if data.Error != "" {
			line += ": " + text.Printable(text.Line(data.Error, 200))
		}
	default:
		return
	}
	if e.ID != "" {
		line = text.Printable(text.Line(e.ID, 80)) + ": " + line
	}
	out.line(line)
}
