package serve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// conversation is a ledger in use. It is in memory only while something holds it.
type conversation struct {
	*Server
	address address
	dir     string
	// link is nil where answers go nowhere but the log.
	link *link
	// holders is guarded by the server's mutex.
	holders int

	// pending has the edits that wait for mu.
	pendingMu sync.Mutex
	pending   []*pendingEdit

	mu     sync.Mutex
	ledger ledger
	// broken is set once the ledger in memory is ahead of its file.
	broken           error
	working, sending bool
	// turn is doing the first work of the queue, and parallel has the ids of the other running work.
	turn     *turn
	parallel map[string]bool
	// question waits for an answer. asking lets turns and subagents put one at a time.
	question *question
	asking   chan struct{}
}

// hold returns the conversation at an address, which the caller must release.
func (s *Server) hold(at address) (*conversation, error) {
	s.holding.Lock()
	defer s.holding.Unlock()
	c := s.held[at]
	if c == nil {
		c = &conversation{
			Server:   s,
			address:  at,
			dir:      filepath.Join(s.root, "conversations", at.folder()),
			link:     s.links[at.Kind],
			parallel: map[string]bool{},
			asking:   make(chan struct{}, 1),
		}
		var err error
		c.ledger, err = readLedger(c.dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		c.ledger.Address = at
		s.held[at] = c
	}
	c.holders++
	return c, nil
}

func (c *conversation) release() {
	c.holding.Lock()
	defer c.holding.Unlock()
	if c.holders--; c.holders == 0 {
		delete(c.held, c.address)
	}
}

// change is conversation.update for any address.
func (s *Server) change(ctx context.Context, at address, edit func(*conversation)) error {
	c, err := s.hold(at)
	if err != nil {
		s.stop(err)
		return err
	}
	defer c.release()
	return c.update(ctx, func() { edit(c) })
}

// pendingEdit is a call of update. The conversation's mutex guards its outcome.
type pendingEdit struct {
	ctx  context.Context
	edit func()
	done bool
	err  error
}

// update calls edit with the conversation locked, saves the ledger and starts
// any new work or sends. A ledger that cannot be saved stops the server,
// which could otherwise keep none of its promises.
//
// Whoever gets the lock makes all the edits that wait for it, and saves them in one write. Jobs that fall due
// together would otherwise each write and sync a ledger that holds them all.
func (c *conversation) update(ctx context.Context, edit func()) error {
	own := &pendingEdit{ctx: ctx, edit: edit}
	c.pendingMu.Lock()
	c.pending = append(c.pending, own)
	c.pendingMu.Unlock()

	c.mu.Lock()
	defer c.mu.Unlock()
	if own.done {
		return own.err
	}
	c.pendingMu.Lock()
	edits := c.pending
	c.pending = nil
	c.pendingMu.Unlock()
	err := c.save(edits)
	for _, e := range edits {
		e.done = true
		e.err = err
	}
	live := slices.IndexFunc(edits, func(e *pendingEdit) bool { return e.ctx.Err() == nil })
	if err == nil && live >= 0 {
		c.startWork(edits[live].ctx)
	}
	return err
}

func (c *conversation) save(edits []*pendingEdit) error {
	if c.broken != nil {
		return c.broken
	}
	for _, e := range edits {
		e.edit()
	}
	if err := c.ledger.write(c.dir); err != nil {
		c.broken = fmt.Errorf("save the conversation %s: %w", c.address, err)
		c.stop(c.broken)
	}
	return c.broken
}

func (c *conversation) startWork(ctx context.Context) {
	c.ensureWorker(ctx, &c.working, func() bool { return len(c.ledger.Queue) > 0 }, c.takeTurn)
	c.ensureWorker(ctx, &c.sending, func() bool { return len(c.ledger.Outbox) > 0 }, c.sendFirst)
	c.startParallel(ctx)
}

// ensureWorker makes sure that one goroutine calls step for as long as there is
// more. The conversation is locked for the call itself and for each of more.
func (c *conversation) ensureWorker(ctx context.Context, active *bool, more func() bool, step func(context.Context)) {
	if *active || !more() {
		return
	}
	*active = true
	c.spawn(func() {
		for {
			c.mu.Lock()
			again := more() && ctx.Err() == nil
			*active = again
			c.mu.Unlock()
			if !again {
				return
			}
			step(ctx)
		}
	})
}

// spawn runs f in a goroutine that holds the conversation, and that the server waits for.
func (c *conversation) spawn(f func()) {
	c.holding.Lock()
	c.holders++
	c.holding.Unlock()
	c.running.Go(func() {
		defer c.release()
		f()
	})
}

// readLedgers returns every conversation's ledger.
func (s *Server) readLedgers() ([]ledger, error) {
	dir := filepath.Join(s.root, "conversations")
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ledgers []ledger
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		l, err := readLedger(filepath.Join(dir, entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		ledgers = append(ledgers, l)
	}
	return ledgers, nil
}

// resume picks up what the last process left unfinished.
func (s *Server) resume(ctx context.Context, ledgers []ledger) error {
	var unfinished []address
	for _, l := range ledgers {
		kind := l.Address.Kind
		served := s.links[kind] != nil || kind == kindMain || kind == kindJob
		if served && len(l.unfinished())+len(l.Outbox) > 0 {
			unfinished = append(unfinished, l.Address)
		}
	}
	// All are repaired before any starts, since a job can deliver to another.
	paused, pause := context.WithCancel(ctx)
	pause()
	for _, at := range unfinished {
		if err := s.change(paused, at, func(c *conversation) { c.dropStale(ctx) }); err != nil {
			return err
		}
	}
	for _, at := range unfinished {
		if err := s.change(ctx, at, func(*conversation) {}); err != nil {
			return err
		}
	}
	return nil
}

// dropStale removes what a restart, or new settings, have made wrong to do.
func (c *conversation) dropStale(ctx context.Context) {
	l := &c.ledger
	isStale := func(w work) bool {
		j := c.job(w.Job)
		stale := w.Job == "" && !c.link.allows(w.From) || w.Job != "" && (j == nil || j.home != c.address)
		if stale {
			c.notice(ctx, c.address.String(),
				"unfinished work was dropped, since its sender or its schedule is no longer in the settings")
		}
		return stale
	}
	l.Parallel = slices.DeleteFunc(l.Parallel, isStale)
	waiting := slices.DeleteFunc(l.Queue, isStale)
	l.Queue = nil
	for _, w := range waiting {
		if w.Job == "" {
			l.Queue = append(l.Queue, w)
		} else {
			l.enqueueJob(w)
		}
	}
	l.Outbox = slices.DeleteFunc(l.Outbox, func(p message) bool { return p.Transient })
	c.resolveCutOffSend()
}
