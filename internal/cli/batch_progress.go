package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"autoclaw/agent"
	"autoclaw/batch"
	"autoclaw/internal/base/text"
)

const (
	barWidth    = 20
	barInterval = 200 * time.Millisecond
	eraseLine   = "\r\x1b[K"
)

// batchProgress shows a line for each task that ends, and on a terminal a bar below them.
type batchProgress struct {
	con    *console
	budget *agent.Budget
	// ticker redraws the bar. It is nil where there is none.
	ticker *time.Timer

	mu      sync.Mutex
	drawn   bool
	stopped bool
	began   time.Time
	plan    batch.Started
	// ended counts this run's rows, and abandoned the tasks that need a failed one.
	ended, failed, abandoned, running int
}

func newBatchProgress(con *console, budget *agent.Budget, undisturbed bool) *batchProgress {
	p := &batchProgress{con: con, budget: budget}
	if con.stderr.terminal && undisturbed && os.Getenv("TERM") != "dumb" {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ticker = time.AfterFunc(barInterval, p.tick)
	}
	return p
}

func (p *batchProgress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.stopped {
		p.draw()
		p.ticker.Reset(barInterval)
	}
}

func (p *batchProgress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.erase()
}

func (p *batchProgress) showEvent(e agent.Event) {
	switch e.Data.(type) {
	case batch.Started, batch.Expanded, agent.RunStart, agent.RunEnd, agent.Retry, agent.Notice:
	default:
		return // Most events need no lock.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	out := p.con.stderr
	switch data := e.Data.(type) {
	case batch.Started:
		p.plan, p.began = data, time.Now()
		if data.Total > data.Skipped {
			p.print(out, out.paint(dim, startLine(data)))
		}
	case batch.Expanded:
		p.plan.Total = data.Total
		p.plan.Skipped = data.Skipped
		if data.Total > data.Skipped {
			made := fmt.Sprintf("%s: %s, one for each element", text.Line(e.ID, 80), text.Plural(data.Tasks, "task"))
			p.print(out, out.paint(dim, text.Printable(made)))
		}
	case agent.RunStart:
		if e.Parent == "" {
			p.running++
		}
	case agent.RunEnd:
		if e.Parent == "" {
			p.running = max(p.running-1, 0)
		}
	default:
		if e.ID == "" {
			p.print(out, eventLine(out, e))
		} else {
			p.print(out, text.Printable(text.Line(e.ID, 80))+": "+eventLine(out, e))
		}
	}
}

func startLine(s batch.Started) string {
	line := "Running " + text.Plural(s.Total-s.Skipped, "task")
	if s.Shard != nil {
		line += " of shard " + s.Shard.String()
	}
	if s.Concurrency > 1 {
		line += fmt.Sprintf(", up to %d at once", s.Concurrency)
	}
	if s.Skipped > 0 {
		line += fmt.Sprintf("; skipping %d already completed", s.Skipped)
	}
	return line
}

func (p *batchProgress) showRow(row batch.Row, abandoned int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended++
	p.abandoned += abandoned
	out := p.con.stderr
	look := dim
	reason := ""
	if row.Status != agent.Completed {
		p.failed++
		look = statusStyle(row.Status)
		reason = ": " + row.Reason()
	}
	if p.ticker == nil || reason != "" {
		p.print(out, out.paint(look, fmt.Sprintf("[%d/%d] %s %s (%s, %s)%s", p.plan.Skipped+p.ended, p.plan.Total,
			text.Line(row.Name(), 80), row.Status, text.Plural(row.Steps, "step"), elapsed(row.DurationMs), reason)))
	}
	if answer := finalAnswer(row.Result); answer != "" && !p.con.json {
		p.print(p.con.stdout, p.con.stdout.paint(bold, row.Name()+":")+" "+text.Printable(answer))
	}
}

// print puts a line above the bar.
func (p *batchProgress) print(out *stream, line string) {
	if !out.terminal || !p.drawn {
		out.line(line)
		return
	}
	p.erase()
	out.line(line)
	p.draw()
}

func (p *batchProgress) erase() {
	if p.drawn {
		p.con.stderr.raw(eraseLine)
		p.drawn = false
	}
}

func (p *batchProgress) draw() {
	if p.plan.Total == 0 {
		return
	}
	out := p.con.stderr
	columns, _, _ := term.GetSize(int(out.file.Fd())) // A terminal with no size counts as a usual one.
	// A line that wraps could not be erased.
	room := cmp.Or(columns, 80) - 1
	counts := []rune(" " + p.counts(time.Since(p.began)))
	width := min(max(room-len(counts), barWidth/4), barWidth, room)
	filled := width * (p.plan.Skipped + p.ended + p.abandoned) / p.plan.Total
	out.raw(eraseLine + out.paint(green, strings.Repeat("█", filled)) +
		out.paint(dim, strings.Repeat("░", width-filled)) +
		string(counts[:min(len(counts), room-width)]))
	p.drawn = true
}

func (p *batchProgress) counts(took time.Duration) string {
	parts := []string{fmt.Sprintf("%d/%d", p.plan.Skipped+p.ended, p.plan.Total)}
	if p.failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", p.failed))
	}
	parts = append(parts, fmt.Sprintf("%d running", p.running))
	if p.ended > 0 {
		rate := float64(p.ended) / took.Seconds()
		left := time.Duration(float64(p.plan.Total-p.plan.Skipped-p.ended-p.abandoned)/rate) * time.Second
		parts = append(parts, rateText(rate))
		parts = append(parts, left.String()+" left")
	}
	return strings.Join(append(parts, spending(p.budget.Spent())), " · ")
}

func spending(usage agent.Usage) string {
	line := text.Plural(usage.TotalTokens, "token")
	if usage.TotalTokens >= 10_000 {
		line = roughCount(float64(usage.TotalTokens)) + " tokens"
	}
	if usage.Cost > 0 {
		line += " (" + text.Dollars(usage.Cost) + ")"
	}
	return line
}

func elapsed(ms int64) string {
	took := time.Duration(ms) * time.Millisecond
	switch {
	case took >= time.Minute:
		took = took.Round(time.Second)
	case took >= time.Second:
		took = took.Round(100 * time.Millisecond)
	}
	return took.String()
}
