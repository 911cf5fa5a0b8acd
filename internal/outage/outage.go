// Package outage waits out failing dependencies, and knows which are failing now.
//
// It does not decide which errors pass with time: callers mark the others with Final.
package outage

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// With its jitter a pause never exceeds five seconds, so recovery is noticed quickly.
const (
	defaultPause = 100 * time.Millisecond
	longestPause = 4 * time.Second
	jitter       = 0.25
)

// An Outage is a dependency that at least one caller is waiting for.
type Outage struct {
	Name   string    `json:"name"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
}

// Patience says how long to wait. The zero value waits until the context ends.
type Patience struct {
	// Retries limits the attempts after the first. Nil means no limit.
	Retries *int
	// Pause is the wait before the first retry. Each later one is twice as long.
	Pause time.Duration
}

// Final marks an error that no retry can mend. Wait returns it at once, unwrapped.
func Final(err error) error { return backoff.Permanent(err) }

// WithGrace returns a context that ends some time after ctx does. It lets work
// finish that should not be cut off, without waiting for it through an outage.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return graced, func() { detach(); cancel() }
}

// Sleep reports whether a pause has passed before ctx ended.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// A Board tracks the current outages. It logs the start and the end of each
// once, however many callers wait for it and however often they try.
type Board struct {
	log *slog.Logger

	mu      sync.Mutex
	current map[string]*entry
	retries map[string]int
}

type entry struct {
	Outage
	waiters int
}

// NewBoard returns a board with no outages.
func NewBoard(log *slog.Logger) *Board {
	return &Board{log: log, current: map[string]*entry{}, retries: map[string]int{}}
}

// Wait calls op until it succeeds, fails for good, outlasts the patience or
// ctx ends. Meanwhile the board lists the dependency under name. The error is
// op's last, which says more than the context's.
func (b *Board) Wait(ctx context.Context, name string, patience Patience, op func() error) (err error) {
	waiting := false
	defer func() {
		if waiting {
			b.leave(name, err == nil)
		}
	}()
	options := []backoff.RetryOption{
		backoff.WithMaxElapsedTime(0),
		backoff.WithBackOff(&backoff.ExponentialBackOff{
			InitialInterval:     min(cmp.Or(patience.Pause, defaultPause), longestPause),
			MaxInterval:         longestPause,
			Multiplier:          2,
			RandomizationFactor: jitter,
		}),
		backoff.WithNotify(func(err error, _ time.Duration) {
			b.note(name, err, !waiting)
			waiting = true
		}),
	}
	if patience.Retries != nil {
		options = append(options, backoff.WithMaxTries(uint(*patience.Retries)+1))
	}
	var last error
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		last = op()
		return struct{}{}, last
	}, options...)
	if ctx.Err() != nil {
		return last
	}
	return err
}

// List returns the current outages, sorted by name.
func (b *Board) List() []Outage {
	b.mu.Lock()
	defer b.mu.Unlock()
	list := make([]Outage, 0, len(b.current))
	for _, e := range b.current {
		list = append(list, e.Outage)
	}
	slices.SortFunc(list, func(x, y Outage) int { return cmp.Compare(x.Name, y.Name) })
	return list
}

// Retries returns how often each dependency has been tried again.
func (b *Board) Retries() map[string]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.retries)
}

func (b *Board) note(name string, err error, joins bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.retries[name]++
	e := b.current[name]
	if e == nil {
		e = &entry{Outage: Outage{Name: name, Since: time.Now()}}
		b.current[name] = e
		b.log.Warn("waiting for a dependency", "dependency", name, "reason", err)
	}
	e.Reason = err.Error()
	if joins {
		e.waiters++
	}
}

func (b *Board) leave(name string, recovered bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.current[name]
	if e.waiters--; e.waiters > 0 {
		return
	}
	delete(b.current, name)
	if recovered {
		b.log.Info("dependency is back", "dependency", name, "after", time.Since(e.Since).Round(time.Millisecond).String())
	}
}
