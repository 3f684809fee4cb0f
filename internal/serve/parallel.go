package serve

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/agent"
	"autoclaw/internal/app/session"
	"autoclaw/internal/base/text"
)

// A conversation takes one turn at a time, but a job must not wait for another
// job, or for a person's long task. So a job that falls due in a busy
// conversation runs in parallel, on a copy of the history. Its outcome is kept
// as a briefing, which the conversation's next turn gets before its task.

const (
	// maxBriefing is the most characters of a task, or of an answer, in a briefing.
	maxBriefing = 4000
	// maxBriefings bounds the bytes of them all, which must leave room in the model's window.
	maxBriefings = 48 << 10
)

// briefing is the outcome of a parallel run that the session has not seen yet.
type briefing struct {
	Job  string `json:"job"`
	Text string `json:"text"`
}

// enqueueJob adds a job's run to the queue if that is empty, and otherwise to the parallel runs.
func (l *ledger) enqueueJob(w work) {
	if len(l.Queue) == 0 {
		l.Queue = append(l.Queue, w)
	} else {
		l.Parallel = append(l.Parallel, w)
	}
}

// addBriefing keeps only the latest outcome of each job, and of the latest jobs, so that the ledger stays small.
func (l *ledger) addBriefing(j *job, task, answer string) {
	l.Briefings = slices.DeleteFunc(l.Briefings, func(b briefing) bool { return b.Job == j.id })
	outcome := fmt.Sprintf("Meanwhile, the job %q ran.\nIts task: %s\nIts answer: %s",
		j.name, text.Shorten(task, maxBriefing), text.Shorten(answer, maxBriefing))
	l.Briefings = append(l.Briefings, briefing{Job: j.id, Text: outcome})
	size := 0
	for i, b := range slices.Backward(l.Briefings) {
		if size += len(b.Text); size > maxBriefings {
			l.Briefings = l.Briefings[i+1:]
			break
		}
	}
}

// withBriefings puts the briefings before a task's text.
func withBriefings(briefings []briefing, task string) string {
	var out strings.Builder
	for _, b := range briefings {
		out.WriteString("<context>" + b.Text + "</context>\n")
	}
	return out.String() + task
}

// startParallel starts each parallel run that has no turn yet. The conversation is locked.
func (c *conversation) startParallel(serving context.Context) {
	for _, w := range c.ledger.Parallel {
		if c.parallel[w.ID] {
			continue
		}
		c.parallel[w.ID] = true
		c.spawn(func() {
			t := c.newTurn(serving)
			t.work = w
			t.parallel = true
			t.runAndFinish()
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.parallel, w.ID)
		})
	}
}

// converseInParallel runs task on a copy of the conversation's history.
func (t *turn) converseInParallel(ctx context.Context, task agent.Task) agent.Result {
	t.mu.Lock()
	task.Text = withBriefings(t.ledger.Briefings, task.Text)
	t.mu.Unlock()
	return inSession(ctx, t.scratch("session"), task, func(ctx context.Context, own *session.Session) agent.Result {
		err := copyHistory(ctx, filepath.Join(t.dir, "session"), own)
		if err != nil {
			return agent.Abort(ctx, task, err)
		}
		return t.app.Conversation(t.dir)(ctx, task)
	})
}

// copyHistory fills an empty session. One that has records is being resumed.
func copyHistory(ctx context.Context, from string, to *session.Session) error {
	existing, err := to.Load(ctx)
	if err != nil || len(existing) > 0 {
		return err
	}
	history, err := session.History(from)
	if err != nil {
		return err
	}
	for _, record := range history {
		if err := to.Append(ctx, record); err != nil {
			return err
		}
	}
	return nil
}
