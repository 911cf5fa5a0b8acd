package ingest

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"indexer/internal/config"
	"indexer/internal/indexing"
)

// namesLast is how long the guard goes by what it knows of the aliases.
const namesLast = 2 * time.Second

// A guard keeps shippers out of the indices that mirror a repository or hold the service's state, under whichever name.
type guard struct {
	reserved []string
	engine   Engine
	asking   singleflight.Group

	mu     sync.Mutex
	names  aliases
	readAt time.Time
}

func newGuard(cfg config.Config, engine Engine) *guard {
	return &guard{reserved: cfg.ReservedIndices(), engine: engine}
}

func forbidden(index, why string) *failure {
	return fail(http.StatusForbidden, "security_exception", "index [%s] cannot be used through the gateway, as it %s", index, why)
}

const kept = "is kept by the service itself"

// checkName also refuses patterns, lists and date math, each of which could stand for a reserved name.
func (g *guard) checkName(index string) *failure {
	switch err := config.CheckIndexName(index); {
	case index == "":
		return invalidName(index, errors.New("it is missing"))
	case err != nil:
		return invalidName(index, err)
	case strings.HasPrefix(index, "."):
		return forbidden(index, "is a system index")
	case slices.Contains(g.reserved, index), slices.Contains(g.reserved, indexing.RebuiltFrom(index)):
		return forbidden(index, kept)
	}
	return nil
}

// aliases are the indices behind the reserved names, and every other name of those.
type aliases []string

func (a aliases) check(index string) *failure {
	if slices.Contains(a, index) {
		return forbidden(index, kept)
	}
	return nil
}

func (g *guard) aliases(ctx context.Context) (aliases, error) {
	g.mu.Lock()
	names, fresh := g.names, time.Since(g.readAt) < namesLast
	g.mu.Unlock()
	if fresh {
		return names, nil
	}
	// The engine's own time-out bounds this, and other requests share its answer.
	answer, err, _ := g.asking.Do("", func() (any, error) { return g.read(context.WithoutCancel(ctx)) })
	return answer.(aliases), err
}

func (g *guard) read(ctx context.Context) (all aliases, _ error) {
	for _, name := range g.reserved {
		names, err := g.engine.Names(ctx, name)
		if err != nil {
			return nil, err
		}
		all = append(all, names...)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.names, g.readAt = all, time.Now()
	return all, nil
}
