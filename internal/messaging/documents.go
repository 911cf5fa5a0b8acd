package messaging

import (
	"context"
	"errors"
	"log/slog"

	"github.com/IBM/sarama"

	"indexer/internal/indexing"
)

// documentHandler handles one document topic, for all the repositories that read it.
type documentHandler struct {
	routes  []Route
	indexer Indexer
	jobs    Submitter
	watcher Watcher
	log     *slog.Logger
}

func (h documentHandler) handle(ctx context.Context, b *batch) (mailbag, error) {
	s := sorting{batch: b, skipped: map[string][]*sarama.ConsumerMessage{}}
	for _, route := range h.routes {
		s.shares = append(s.shares, &share{Route: route, updates: make([]indexing.Update, 0, len(b.messages)/len(h.routes))})
	}
	for i, m := range b.messages {
		if m.Value != nil {
			s.sort(m)
		}
		if s.size < indexing.BatchBytes && i < len(b.messages)-1 {
			continue
		}
		if err := applyAll(ctx, h.indexer, s.shares); err != nil {
			return nil, err
		}
		for _, sh := range s.shares {
			if err := sh.followUp(ctx, h.jobs, &s.letters); err != nil {
				return nil, err
			}
			sh.updates, sh.causes, sh.results = nil, nil, nil
		}
		s.size = 0
	}
	for why, skipped := range s.skipped {
		h.watcher.Skipped(skipped[0].Topic, len(skipped))
		h.log.Info("skipped messages that match no repository", "topic", skipped[0].Topic, "partition", skipped[0].Partition,
			"offset", skipped[0].Offset, "count", len(skipped), "reason", why)
	}
	return s.letters, nil
}

// sorting deals the messages of a batch out to the repositories.
type sorting struct {
	batch   *batch
	shares  []*share
	letters mailbag
	// size is that of the documents in the shares.
	size int
	// skipped holds the messages that are for no repository, by what they are for.
	skipped map[string][]*sarama.ConsumerMessage
}

// sort gives all the updates of one message one stamp.
func (s *sorting) sort(m *sarama.ConsumerMessage) {
	event, err := parse(m.Value, MaxMessageBytes)
	if err != nil {
		s.refuse(m, err)
		return
	}
	var misaddressed error
	matched, removal := false, false
	for _, sh := range s.shares {
		updates, err := sh.Repository.Source.Decode(event)
		if errors.Is(err, indexing.ErrMisaddressed) {
			misaddressed = err
			continue
		}
		if matched = true; err != nil {
			s.letters.add(m, sh.DeadLetterTopic, sh.Repository.Code, explained(event, err))
		}
		sh.add(m, updates...)
		for _, u := range updates {
			removal, s.size = removal || u.State.Removed(), s.size+u.Size()
		}
	}
	if !matched {
		s.skip(m, explained(event, misaddressed))
		return
	}
	stamp, dated := s.batch.stampEvent(m, removal)
	for _, sh := range s.shares {
		for i := len(sh.updates) - 1; i >= 0 && sh.causes[i] == m; i-- {
			sh.updates[i].Stamp, sh.updates[i].Undated = stamp, !dated
		}
	}
}

// refuse fails a message for every repository, since any of them may have been meant.
func (s *sorting) refuse(m *sarama.ConsumerMessage, cause error) {
	for _, sh := range s.shares {
		s.letters.add(m, sh.DeadLetterTopic, sh.Repository.Code, cause)
	}
}

func (s *sorting) skip(m *sarama.ConsumerMessage, why error) {
	if !errors.Is(why, indexing.ErrMisaddressed) {
		s.refuse(m, why)
		return
	}
	s.skipped[why.Error()] = append(s.skipped[why.Error()], m)
}
