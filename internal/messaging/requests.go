package messaging

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
)

// requestHandler handles the request topic. A record is fetched and written
// here; anything larger is only stored as a job, so that nothing waits behind it.
type requestHandler struct {
	repositories    indexing.Repositories
	deadLetterTopic string
	indexer         Indexer
	jobs            Submitter
	log             *slog.Logger
}

func (h requestHandler) handle(ctx context.Context, b *batch) (mailbag, error) {
	var letters mailbag
	var orders []order
	shares := map[string]*share{}
	for _, m := range b.messages {
		if m.Value == nil {
			continue
		}
		r, err := readRequest(h.repositories, m.Value)
		if err != nil {
			letters.add(m, h.deadLetterTopic, r.code, err)
			continue
		}
		if r.ignored != "" {
			h.log.Warn("a request has a field that is ignored", "topic", m.Topic, "partition", m.Partition, "offset", m.Offset, "field", r.ignored)
		}
		stamp := b.stampRequest(m, r.remove)
		for _, repo := range h.repositories.Addressed(r.code) {
			if r.id == "" {
				task := jobs.Task{Kind: jobs.Reindex, Repository: repo.Code, Organization: r.organization}
				orders = append(orders, order{task: task, stamp: stamp, cause: m, deadLetterTopic: h.deadLetterTopic})
				continue
			}
			update := r.update()
			update.Stamp = stamp
			if shares[repo.Code] == nil {
				shares[repo.Code] = &share{Route: Route{Repository: repo, DeadLetterTopic: h.deadLetterTopic}}
			}
			shares[repo.Code].add(m, update)
		}
	}

	var group errgroup.Group
	group.Go(func() error { return applyAll(ctx, h.indexer, slices.Collect(maps.Values(shares))) })
	group.Go(func() error { return submit(ctx, h.jobs, orders, &letters) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, s := range shares {
		if err := s.followUp(ctx, h.jobs, &letters); err != nil {
			return nil, err
		}
	}
	return letters, nil
}
