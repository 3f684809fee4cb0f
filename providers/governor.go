package providers

import (
	"cmp"
	"container/list"
	"context"
	"math"
	"sync"
	"time"
)

const (
	// firstPause is the shared wait after a refusal that names none. It doubles
	// while refusals go on, up to longestPause.
	firstPause   = 100 * time.Millisecond
	longestPause = 8 * time.Second
	// maxPatience bounds the rounds of replies between two tries of a higher limit.
	maxPatience = 16
)

// Governor paces all the requests to one endpoint.
//
// A refusal lowers the limit on requests in flight to the number that the
// server is still working on, and pauses everyone. After a round of replies
// (as many as the limit) the governor tries a higher limit, in steps that
// double. A refusal of such a try pauses no one else, but doubles the rounds
// before the next.
type Governor struct {
	ceiling int
	spacing time.Duration // between two starts

	mu        sync.Mutex
	waiting   list.List // of chan permit, first come first served
	wake      *time.Timer
	notBefore time.Time
	inFlight  int

	limit    int
	proven   int // a limit that has lasted a round; those above it are on trial
	settled  int // the limit after the last pause
	step     int
	patience int // rounds before the limit rises
	streak   int // replies since the limit changed

	replies int // ever
	pauses  int // ever; requests that started between the same two are refused as one
	strikes int // pauses since the last reply
}

// permit is leave to send one request.
type permit struct {
	pauses int
	// crowded means that other requests were in flight.
	crowded bool
	// fallback is the governor's at the time.
	fallback int
}

// NewGovernor returns a governor that allows at most concurrency requests at
// once and rpm in a minute. Zero means no ceiling.
func NewGovernor(concurrency, rpm int) *Governor {
	if concurrency <= 0 {
		concurrency = math.MaxInt32
	}
	g := &Governor{ceiling: concurrency, limit: concurrency, proven: concurrency, step: 1, patience: 1}
	if rpm > 0 {
		g.spacing = time.Minute / time.Duration(rpm)
	}
	return g
}

// Limit returns the number of requests that may now be in flight.
func (g *Governor) Limit() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.limit
}

// acquire waits for a permit, which served, refused or release must give back.
func (g *Governor) acquire(ctx context.Context) (permit, error) {
	granted := make(chan permit, 1)
	g.mu.Lock()
	place := g.waiting.PushBack(granted)
	g.admit()
	g.mu.Unlock()

	select {
	case p := <-granted:
		return p, nil
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting.Remove(place)
	g.inFlight -= len(granted)
	g.admit()
	return permit{}, ctx.Err()
}

// admit starts as many waiting requests as may start. The caller holds mu.
func (g *Governor) admit() {
	for g.waiting.Len() > 0 && g.inFlight < g.limit {
		now := time.Now()
		if wait := g.notBefore.Sub(now); wait > 0 {
			g.admitAfter(wait)
			return
		}
		g.notBefore = now.Add(g.spacing)
		granted := g.waiting.Remove(g.waiting.Front()).(chan permit)
		granted <- permit{pauses: g.pauses, crowded: g.inFlight > 0, fallback: g.fallback()}
		g.inFlight++
	}
}

// fallback returns the limit to go back to if the present one is on trial, or else zero.
func (g *Governor) fallback() int {
	switch {
	case g.limit > g.settled && g.limit <= g.settled*3/2+2 && g.proven < g.ceiling:
		// A limit just above the server's can last some rounds by luck.
		return g.settled
	case g.limit > g.proven:
		return g.proven
	}
	return 0
}

func (g *Governor) admitAfter(wait time.Duration) {
	if g.wake != nil {
		g.wake.Reset(wait)
		return
	}
	g.wake = time.AfterFunc(wait, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.admit()
	})
}

// release ends a request that says nothing of the server's load.
func (g *Governor) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inFlight--
	g.admit()
}

// served ends a request that got its reply.
func (g *Governor) served() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inFlight--
	g.replies++
	g.strikes = 0
	g.streak++
	if g.streak/g.patience >= g.limit {
		if g.limit > g.proven { // The last rise has held.
			g.patience, g.step = 1, min(g.step, g.limit/2+1)*2
		}
		g.proven, g.streak = g.limit, 0
		g.limit += min(g.step, g.ceiling-g.limit)
	}
	g.admit()
}

// refused ends a request that the server was too busy for, and which it asked
// to have back after wait, if that is not zero. It returns whether the request
// had company, and the number of replies so far.
func (g *Governor) refused(p permit, wait time.Duration) (crowded bool, replies int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inFlight--
	if fallback := cmp.Or(p.fallback, g.fallback()); fallback > 0 {
		g.patience = min(g.patience*2, maxPatience)
		g.limit = min(g.limit, max(fallback, g.inFlight))
	} else {
		g.pause(p, wait)
		// When even one request at a time is refused, load is not the cause. Let
		// more through each pause, so that all use up their retries and end.
		floor := 1 << min(max(g.strikes-1, 0), 20)
		g.limit = min(g.ceiling, max(floor, min(g.limit, g.inFlight)))
		g.settled = g.limit
	}
	g.proven, g.step, g.streak = g.limit, 1, 0
	g.admit()
	return p.crowded || g.inFlight > 0, g.replies
}

func (g *Governor) pause(p permit, wait time.Duration) {
	if p.pauses == g.pauses {
		g.pauses++
		g.strikes++
		if wait == 0 {
			wait = min(firstPause<<min(g.strikes-1, 10), longestPause)
		}
	}
	if until := time.Now().Add(wait); until.After(g.notBefore) {
		g.notBefore = until
	}
}
