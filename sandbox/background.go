package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"autoclaw/internal/base/hint"
	"autoclaw/sandbox/internal/pipe"
)

const (
	// startWait lets a command that fails at once say so in Start's answer.
	startWait = 100 * time.Millisecond
	// checkWait is how long Check waits for news, so that polling takes few steps.
	checkWait = time.Second
	// maxRunning bounds a task's background processes.
	maxRunning = 64
)

// Process is the state of a background command.
type Process struct {
	ID      string
	PID     int
	Running bool
	// Log is the file that a kept process writes to.
	Log string
	// Exit has the output since the last report and, once Running is false, the code.
	Exit
}

type backgroundJob struct {
	*job
	id, line, log string
	news          chan struct{}
	// done is closed when the shell has exited and its output has been captured.
	done chan struct{}

	mu        sync.Mutex
	captured  *capture
	logRead   int64
	explained bool
}

// Start runs a command in the background, confined as by Run. It ends with the
// task unless keep is set. A kept process writes straight to a private log file,
// since nothing may be left to read a pipe.
func (h *Handle) Start(ctx context.Context, line string, keep bool) (Process, error) {
	if h.running() >= maxRunning {
		return Process{}, hint.Wrap(fmt.Errorf("%d background processes are running", maxRunning), "stop one first")
	}
	if keep && h.local != nil {
		if err := h.local.CheckKept(h.Gate(line).Writes); err != nil {
			return Process{}, err
		}
	}
	b := &backgroundJob{
		line: line, news: make(chan struct{}, 1), done: make(chan struct{}),
		captured: h.newCapture(line, maxCommandOutput),
	}
	if keep && h.beforeKeep != nil {
		if err := h.beforeKeep(); err != nil {
			return Process{}, asShortage(err)
		}
	}
	var log *os.File
	var err error
	if keep {
		log, err = h.createOutput("autoclaw-process-*.log")
		if err != nil {
			return Process{}, asShortage(err)
		}
		defer func() { _ = log.Close() }()
		b.log = log.Name()
	}
	b.job, err = h.start(ctx, Command{Line: line}, streams{log: log})
	if err != nil {
		return Process{}, asShortage(err)
	}
	if keep {
		b.done = b.exited
	} else {
		go b.collect()
	}
	h.mu.Lock()
	h.background = append(h.background, b)
	b.id = fmt.Sprint("bg-", len(h.background))
	h.mu.Unlock()

	select {
	case <-b.done:
	case <-ctx.Done():
	case <-time.After(startWait):
	}
	return h.report(b), nil
}

// Check reports on a background command. If there is no news it waits a moment for some.
func (h *Handle) Check(ctx context.Context, id string) (Process, error) {
	b, err := h.findJob(id)
	if err != nil {
		return Process{}, err
	}
	h.readLog(b)
	select {
	case <-b.news:
	case <-b.done:
	case <-ctx.Done():
	case <-time.After(checkWait):
	}
	return h.report(b), nil
}

// Stop ends a background command and all that it started.
func (h *Handle) Stop(id string) (Process, error) {
	b, err := h.findJob(id)
	if err != nil {
		return Process{}, err
	}
	b.End()
	<-b.done
	return h.report(b), nil
}

func (h *Handle) findJob(id string) (*backgroundJob, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var ids []string
	for _, b := range h.background {
		if b.id == id {
			return b, nil
		}
		ids = append(ids, b.id)
	}
	if len(ids) == 0 {
		return nil, errors.New("this task has started no background process")
	}
	return nil, hint.Wrap(fmt.Errorf("no background process has the id %q", id), "the ids are %s",
		strings.Join(ids, ", "))
}

func (h *Handle) running() (count int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, b := range h.background {
		if !b.finished() {
			count++
		}
	}
	return count
}

func (b *backgroundJob) finished() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// collect captures the output, and after the shell's exit that of its children.
func (b *backgroundJob) collect() {
	held := pipe.Read(b.output, b.add)
	<-b.exited
	close(b.done)
	if held {
		pipe.Read(b.output, b.add)
	}
	_ = b.output.Close()
}

func (b *backgroundJob) add(data []byte) {
	if len(data) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.captured.write(data)
	select {
	case b.news <- struct{}{}:
	default:
	}
}

// readLog captures what a kept process has added to its log. It goes through the
// guards, since a command can put a link in the log's place.
func (h *Handle) readLog(b *backgroundJob) {
	if b.log == "" {
		return
	}
	file, err := h.Open(b.log)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	b.mu.Lock()
	defer b.mu.Unlock()
	added := io.NewSectionReader(file.(io.ReaderAt), b.logRead, MaxSpill)
	for buffer := make([]byte, 64<<10); err == nil; {
		var n int
		n, err = added.Read(buffer)
		b.captured.write(buffer[:n])
		b.logRead += int64(n)
	}
	if b.captured.raw > 0 && len(b.news) == 0 {
		b.news <- struct{}{}
	}
}

func (h *Handle) report(b *backgroundJob) Process {
	p := Process{ID: b.id, PID: b.PID(), Log: b.log, Running: !b.finished()}
	h.readLog(b)
	b.mu.Lock()
	defer b.mu.Unlock()
	p.Captured = b.captured.take(!p.Running)
	select {
	case <-b.news:
	default:
	}
	if !p.Running {
		p.Code = b.exit.Code
		// What was undone is a refusal only once.
		if !b.explained {
			h.explain(Command{Line: b.line}, b.job, &p.Exit)
		}
		b.explained = true
	}
	return p
}
