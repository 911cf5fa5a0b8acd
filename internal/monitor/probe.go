package monitor

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// probeTimeout keeps a page and a scrape quick while a dependency hangs.
const probeTimeout = 3 * time.Second

// A probe asks a dependency only when someone wants to know, and keeps the
// answer for a while. So any number of viewers put the same load on it.
type probe[T any] struct {
	ask  func(context.Context) (T, error)
	keep time.Duration

	mu       sync.Mutex
	answered time.Time
	value    T
	err      error
}

// get outlives ctx by at most probeTimeout, since other callers share its answer.
func (p *probe[T]) get(ctx context.Context) (T, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.answered) > p.keep {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
		defer cancel()
		if p.value, p.err = p.ask(ctx); p.err != nil && ctx.Err() != nil {
			p.err = fmt.Errorf("no answer within %s", probeTimeout)
		}
		p.answered = time.Now()
	}
	return p.value, p.err
}

func pingProbe(ping func(context.Context) error, keep time.Duration) *probe[struct{}] {
	return &probe[struct{}]{keep: keep, ask: func(ctx context.Context) (struct{}, error) { return struct{}{}, ping(ctx) }}
}
