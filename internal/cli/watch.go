package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/app/toolfilter"
	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/text"
	"autoclaw/internal/base/wait"
)

const (
	pollInterval = 500 * time.Millisecond
	// startGrace is how long a watch waits for a batch, or one of its shards, that was started with it.
	startGrace = 5 * time.Second
	// idleAfter is longer than a worker takes between two tasks.
	idleAfter = 2 * time.Second
	// In a log, a change is told after a tenth of the time watched so far, but at least this often.
	maxLineInterval = time.Minute
	// maxActiveLines bounds the running tasks that a log or a report lists.
	maxActiveLines = 20
)

// watcher follows the results files that some names or patterns stand for.
type watcher struct {
	names    []string
	follower batch.Follower
	live     batch.Live
	began    time.Time
	// lastRunning is when the batch was last seen to run.
	lastRunning time.Time
	// idleSince is when a queued batch was first seen to have no task running, and otherwise zero.
	idleSince time.Time
}

// poll reports whether there is more to watch.
func (w *watcher) poll() (more bool, err error) {
	// Patterns are expanded each time, since shards start one by one.
	paths := slices.DeleteFunc(resultsFiles(w.names), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil && !batch.Running(path) || isSetAside(path, w.names)
	})
	if err := w.follower.Poll(paths); err != nil {
		return false, err
	}
	now := time.Now()
	w.live = w.follower.Live(now)
	if len(w.live.Active) > 0 || w.live.Unattempted == 0 || !slices.ContainsFunc(paths, batch.Queued) {
		w.idleSince = time.Time{}
	} else if w.idleSince.IsZero() {
		w.idleSince = now
	}
	switch {
	case w.live.Running:
		w.lastRunning = now
		return true, nil
	case len(paths) == 0 && now.Sub(w.began) > startGrace:
		return false, hint.Wrap(fmt.Errorf("there is no results file %s", w.names[0]), "start the batch first")
	case len(paths) == 0:
		return true, nil
	case w.live.MissingShards > 0:
		return now.Sub(w.began) < startGrace || now.Sub(w.lastRunning) < startGrace, nil
	}
	// A resume that was started with the watch may not have its lock yet.
	return w.lastRunning.IsZero() && !w.live.OK() && now.Sub(w.began) < 2*pollInterval, nil
}

// holdUp says why nothing happens, or is "".
func (w *watcher) holdUp() string {
	if w.idleSince.IsZero() || time.Since(w.idleSince) < idleAfter {
		return ""
	}
	return "No worker has taken a task. Start one, or see that the queue is up: autoclaw worker --queue URL"
}

// isSetAside reports whether path has an earlier run's results, and was found by a pattern.
func isSetAside(path string, names []string) bool {
	return strings.HasSuffix(path, ".prev") && (len(names) > 1 || path != names[0])
}

// watch follows a batch until it ends, or until the person leaves.
func watch(ctx context.Context, con *console, names []string) (batch.Live, error) {
	w := &watcher{names: names, began: time.Now()}
	more, err := w.poll()
	onTerminal := con.stdout.terminal && term.IsTerminal(int(os.Stdin.Fd())) && os.Getenv("TERM") != "dumb"
	switch {
	case err != nil || !more:
	case onTerminal && !con.json:
		err = showWatchScreen(ctx, con, w)
	default:
		err = w.printLines(ctx, con)
	}
	return w.live, err
}

// printLines tells of each change, less often as time passes.
func (w *watcher) printLines(ctx context.Context, con *console) error {
	var told string
	var toldAt time.Time
	for {
		now := time.Now()
		state := fmt.Sprint(w.live.Counts, w.live.Usage, doings(w.live.Active), w.holdUp())
		since := now.Sub(toldAt)
		due := state != told && since >= now.Sub(w.began)/10 || since >= maxLineInterval
		if due && w.live.Running {
			told = state
			toldAt = now
			if con.json {
				con.writeEvent(agent.Event{Time: now, Data: w.live})
			} else {
				status := strings.TrimSpace(liveText(con.stdout, w.live, now) + "\n" + w.holdUp())
				con.stdout.line(con.stdout.paint(dim, now.Format(time.TimeOnly)) + " " + status)
			}
		}
		if !wait.For(ctx, pollInterval) {
			return context.Cause(ctx)
		}
		if more, err := w.poll(); err != nil || !more {
			return err
		}
	}
}

func doings(tasks []*batch.LiveTask) (list []string) {
	for _, task := range tasks[:min(len(tasks), maxActiveLines)] {
		list = append(list, task.Name()+doing(task))
	}
	return list
}

// liveText describes a batch that is running: a line of figures, its running tasks and its commonest errors.
func liveText(out *stream, live batch.Live, now time.Time) string {
	var counts []string
	for _, count := range liveCounts(live) {
		counts = append(counts, out.paint(count.look, count.text))
	}
	head := text.Plural(live.Total, "task") + ": " + strings.Join(counts, ", ")
	lines := []string{head + out.paint(dim, " · "+joinDetails(liveFigures(live)...))}
	for _, task := range live.Active[:min(len(live.Active), maxActiveLines)] {
		lines = append(lines, fmt.Sprintf("  %s %s %s", out.paint(cyan, text.Line(task.Name(), 80)),
			out.paint(dim, "("+joinDetails(text.Plural(task.Steps, "step"), runningFor(task, now))+")"),
			text.Printable(doing(task))))
	}
	if more := len(live.Active) - maxActiveLines; more > 0 {
		lines = append(lines, out.paint(dim, fmt.Sprintf("  and %d more", more)))
	}
	return strings.Join(append(lines, errorLines(out, live.Errors)...), "\n")
}

type styledText struct {
	look style
	text string
}

func liveCounts(live batch.Live) (counts []styledText) {
	for _, status := range live.Statuses() {
		counts = append(counts, styledText{statusStyle(status), fmt.Sprintf("%d %s", live.Counts[status], status)})
	}
	if live.Running {
		counts = append(counts, styledText{cyan, fmt.Sprintf("%d running", len(live.Active))})
	}
	if live.Unattempted > 0 {
		counts = append(counts, styledText{dim, fmt.Sprintf("%d not started", live.Unattempted)})
	}
	return counts
}

// liveFigures has the rate, the time left and the spending. One that is not known is "".
func liveFigures(live batch.Live) []string {
	var rate, left, shards string
	if live.Rate > 0 {
		rate = rateText(live.Rate)
		left = clock(time.Duration(live.LeftMs)*time.Millisecond) + " left"
	}
	if live.MissingShards > 0 {
		shards = text.Plural(live.MissingShards, "shard") + " not started"
	}
	return []string{rate, left, spending(live.Usage), shards}
}

func rateText(perSecond float64) string {
	switch {
	case perSecond >= 1:
		return fmt.Sprintf("%.1f/s", perSecond)
	case perSecond*60 >= 1:
		return fmt.Sprintf("%.1f/min", perSecond*60)
	}
	return fmt.Sprintf("%.1f/h", perSecond*3600)
}

// clock writes a duration that changes as one watches.
func clock(d time.Duration) string {
	if d >= time.Hour {
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
	return max(d, 0).Round(time.Second).String()
}

func runningFor(task *batch.LiveTask, now time.Time) string {
	if task.Began.IsZero() {
		return ""
	}
	return clock(now.Sub(task.Began))
}

// doing says what a running task is busy with.
func doing(task *batch.LiveTask) string {
	switch {
	case task.Checking:
		return "checking its answer"
	case task.Tool == toolfilter.Shell:
		return "$ " + argsSummary([]byte(task.Args))
	case task.Tool != "":
		return strings.TrimSpace(text.Line(task.Tool, 60) + " " + argsSummary([]byte(task.Args)))
	}
	return "waiting for the model"
}

// stateLine says whether a process is at work on the batch.
func stateLine(out *stream, s batch.Summary, running bool) string {
	switch {
	case running:
		return out.paint(cyan, "The batch is running.")
	case s.Counts[agent.Interrupted] > 0 || s.Unattempted > s.Dependants && s.Counts[agent.Waiting] == 0:
		return out.paint(yellow, "The batch has stopped before its end; --resume goes on with it.")
	case s.Counts[agent.Waiting] > 0:
		return out.paint(yellow, "The batch has stopped, and has calls for `autoclaw approve`.")
	}
	return out.paint(dim, "The batch has finished.")
}
