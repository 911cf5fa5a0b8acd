package messaging

import (
	"context"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"indexer/internal/indexing"
)

// A batch is some consecutive messages of one partition.
type batch struct {
	messages []*sarama.ConsumerMessage
	// sequence stamps them. Its floor is committed with the batch's offset.
	sequence indexing.Sequence
	received time.Time
}

type batchKey struct{}

func (b *batch) stampEvent(m *sarama.ConsumerMessage, removal bool) (stamp indexing.Stamp, dated bool) {
	return b.sequence.Next(m.Timestamp, b.received, removal)
}

// stampRequest lets the arrival stand in for a timestamp that is missing or ahead.
// The repository is read only afterwards, and what it says must not outrank later events.
func (b *batch) stampRequest(m *sarama.ConsumerMessage, removal bool) indexing.Stamp {
	at := m.Timestamp
	if at.UnixMilli() <= 0 || at.After(b.received) {
		at = b.received
	}
	stamp, _ := b.sequence.Next(at, b.received, removal)
	return stamp
}

// An Indexer writes what messages ask for. It is an *indexing.Indexer.
type Indexer interface {
	Apply(ctx context.Context, repo *indexing.Repository, via indexing.Via, updates []indexing.Update) ([]indexing.Result, error)
	Replay(ctx context.Context, repo *indexing.Repository, updates []indexing.Update, dryRun bool) ([]indexing.Result, error)
	Reindex(ctx context.Context, repo *indexing.Repository, run indexing.Run) error
	Refresh(ctx context.Context, repo *indexing.Repository, run indexing.Run) error
	Pour(ctx context.Context, outlet *indexing.Outlet, via indexing.Via, updates []indexing.Update) ([]indexing.Result, error)
	Foresee(ctx context.Context, outlet *indexing.Outlet, updates []indexing.Update) ([]indexing.Result, error)
}

// A share is what one batch holds for one repository or pipeline.
type share struct {
	Route
	updates []indexing.Update
	// causes holds the message of each update, and results its outcome.
	causes  []*sarama.ConsumerMessage
	results []indexing.Result
}

func (s *share) add(m *sarama.ConsumerMessage, updates ...indexing.Update) {
	for _, u := range updates {
		u.Offset = m.Offset
		s.updates, s.causes = append(s.updates, u), append(s.causes, m)
	}
}

// applyAll writes the shares side by side, so that a blocked index delays only the next batch.
func applyAll(ctx context.Context, indexer Indexer, shares []*share) error {
	var group errgroup.Group
	for _, s := range shares {
		if len(s.updates) > 0 {
			group.Go(func() (err error) {
				via := indexing.Via{Route: indexing.ViaKafka, Topic: s.causes[0].Topic, Partition: s.causes[0].Partition}
				s.results, err = indexer.Apply(ctx, s.Repository, via, s.updates)
				return err
			})
		}
	}
	return group.Wait()
}

// followUp makes a letter of each message that failed, and orders the refreshes that the others call for.
func (s *share) followUp(ctx context.Context, queue Submitter, letters *mailbag) error {
	s.addLetters(letters)
	return submit(ctx, queue, s.refreshes(), letters)
}

func (s *share) addLetters(letters *mailbag) {
	for i, result := range s.results {
		if result.Status == indexing.Failed {
			l := letters.add(s.causes[i], s.DeadLetterTopic, s.owner(), result.Err)
			l.record = s.updates[i].ShortID()
			// A repository is asked about an undated event. A pipeline has only the stamp to go by.
			if !s.updates[i].Undated || s.Pipeline != nil {
				l.stamp = s.updates[i].Stamp
			}
		}
	}
}
