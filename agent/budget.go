package agent

import (
	"context"
	"fmt"
	"sync"
)

// Budget bounds the tokens and money that the runs under one context spend
// together. A run checks it before each request, so each run in flight can
// overshoot by one reply.
type Budget struct {
	owner     string
	maxTokens int
	maxCost   float64
	outer     *Budget

	mu    sync.Mutex
	spent Usage
}

// WithBudget starts a budget inside any that ctx has. A zero limit is no limit.
// The owner, such as "batch", is named when a limit is reached.
func WithBudget(ctx context.Context, owner string, maxTokens int, maxCost float64) (context.Context, *Budget) {
	h := hostOf(ctx)
	h.budget = &Budget{owner: owner, maxTokens: maxTokens, maxCost: maxCost, outer: h.budget}
	return h.in(ctx), h.budget
}

// Spend counts usage against b and the budgets around it. Runs call it
// themselves; it is exported for usage that is reported from elsewhere.
func (b *Budget) Spend(usage Usage) {
	for ; b != nil; b = b.outer {
		b.mu.Lock()
		b.spent.Add(usage)
		b.mu.Unlock()
	}
}

// Spent returns the usage so far.
func (b *Budget) Spent() Usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.spent
}

// Err returns an error once b, or a budget around it, is used up.
func (b *Budget) Err() error {
	for ; b != nil; b = b.outer {
		switch spent := b.Spent(); {
		case b.maxTokens > 0 && spent.TotalTokens >= b.maxTokens:
			return fmt.Errorf("the %s used %d tokens, and its limit is %d", b.owner, spent.TotalTokens, b.maxTokens)
		case b.maxCost > 0 && spent.Cost >= b.maxCost:
			return fmt.Errorf("the %s cost $%.4g, and its limit is $%g", b.owner, spent.Cost, b.maxCost)
		}
	}
	return nil
}
