package messaging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
	"indexer/internal/outage"
)

const (
	lettersPerBatch = 500
	// replayRetries gives a broker about twenty seconds.
	replayRetries = 9
)

// Replay implements jobs.Topics. It cannot loop: it ends at the letters that were
// there when it began, and what fails again goes into the tally and to no topic.
func (t *Topics) Replay(ctx context.Context, letters jobs.Letters, dryRun bool, run indexing.Run) error {
	tally := run.Tally
	if err := t.CheckLetters(letters); err != nil {
		return err
	}
	spans, err := patiently(ctx, t, func(r reader) ([]span, error) { return t.spansOf(r, letters) })
	if err != nil {
		return err
	}
	tally.Step("replaying")
	for _, s := range spans {
		tally.Expect(int(s.end - s.from))
	}
	p := &replay{Topics: t, selection: letters, dryRun: dryRun, tally: tally, tasks: map[scope]indexing.Stamp{}}
	for _, s := range spans {
		for s.from < s.end {
			batch, err := patiently(ctx, t, func(r reader) (letterBatch, error) { return r.letterBatch(ctx, s, letters) })
			if err == nil {
				err = p.apply(ctx, batch.letters)
			}
			if err != nil {
				return err
			}
			tally.Advance(int(batch.next - s.from))
			s.from = batch.next
		}
	}
	return p.runTasks(ctx, run)
}

func patiently[T any](ctx context.Context, t *Topics, use func(reader) (T, error)) (result T, err error) {
	err = t.o.Outages.Wait(ctx, "kafka", outage.Patience{Retries: new(replayRetries)}, func() error {
		result, err = withReader(ctx, t.o.Kafka, use)
		return err
	})
	if err != nil {
		return result, fmt.Errorf("%w: %w", ErrKafka, err)
	}
	return result, nil
}

// An opened letter has the message that failed. That is nil if only a pointer is left of it.
type opened struct {
	Letter
	value []byte
	stamp indexing.Stamp
}

type letterBatch struct {
	letters []opened
	// next is the offset of the first letter that was not read.
	next int64
}

func (r reader) letterBatch(ctx context.Context, s span, selection jobs.Letters) (letterBatch, error) {
	batch, size := letterBatch{next: s.end}, 0
	err := r.read(ctx, s, func(m *sarama.ConsumerMessage) bool {
		if len(batch.letters) == lettersPerBatch || size >= indexing.BatchBytes {
			batch.next = m.Offset
			return false
		}
		if l := letterOf(m); selects(selection, l) {
			batch.letters, size = append(batch.letters, opened{l, m.Value, stampOf(m)}), size+len(m.Value)
			if l.Pointer {
				size += maxBatchBytes
			}
		}
		return true
	})
	return batch, err
}

// stampOf returns the stamp that a letter's message had, or else its time, or else 0.
func stampOf(m *sarama.ConsumerMessage) indexing.Stamp {
	if stamp := numberOf(m, stampHeader); stamp > 0 {
		return indexing.Stamp(stamp)
	}
	at := m.Timestamp
	if headerOf(m, timestampHeader) != "" {
		at = time.UnixMilli(numberOf(m, timestampHeader))
	}
	if at.UnixMilli() <= 0 || at.After(m.Timestamp) || at.After(time.Now()) {
		return 0
	}
	return indexing.StampAt(at)
}

// A scope is a part of a repository that letters call for a pass over.
type scope struct {
	kind               jobs.Kind
	code, organization string
}

type replay struct {
	*Topics
	selection jobs.Letters
	dryRun    bool
	tally     *indexing.Tally
	// tasks holds each pass once, with the highest stamp of its letters.
	tasks map[scope]indexing.Stamp
}

// A parcel is what some letters hold for one repository.
type parcel struct {
	updates []indexing.Update
	places  []Place
}

func (p *replay) apply(ctx context.Context, letters []opened) error {
	parcels := map[*indexing.Repository]*parcel{}
	for _, l := range letters {
		err := p.unpack(ctx, l, func(repo *indexing.Repository, u indexing.Update) {
			u.Stamp, u.Undated = l.stamp, l.stamp == 0
			into := cmp.Or(parcels[repo], &parcel{})
			parcels[repo], into.updates, into.places = into, append(into.updates, u), append(into.places, l.Place)
		})
		if errors.Is(err, ErrKafka) {
			return err
		} else if err != nil {
			p.tally.Count(l.String(), indexing.Result{Status: indexing.Failed, Err: err})
		}
	}
	for repo, parcel := range parcels {
		results, err := p.o.Indexer.Replay(ctx, repo, parcel.updates, p.dryRun)
		if err != nil {
			return err
		}
		for i, result := range results {
			p.tally.Count(parcel.places[i].String(), result)
			if u := parcel.updates[i]; u.Outdates(repo.Source.Layout()) && result.Status != indexing.Failed {
				p.tasks[scope{jobs.Refresh, repo.Code, u.Organization}] = 0
			}
		}
	}
	return nil
}

// unpack reads a letter's message as the topic that it came from would have it read.
// A letter of Maestro's does not say which that was, so any route that can read it will do.
func (p *replay) unpack(ctx context.Context, l opened, add func(*indexing.Repository, indexing.Update)) (failure error) {
	routes := slices.DeleteFunc(p.routesOf(p.selection), func(r Route) bool {
		return r.DeadLetterTopic != l.Topic || l.Origin != nil && l.Origin.Topic != r.Topic ||
			r.Repository != nil && !p.concerns(l.Letter, r.Repository)
	})
	if len(routes) > 0 && l.Pointer && l.Origin != nil {
		if l.value, failure = p.original(ctx, *l.Origin); failure != nil {
			return failure
		}
	}
	read := false
	for _, route := range routes {
		err := p.decode(l, route.Repository, add)
		if read = read || err == nil; !errors.Is(err, indexing.ErrMisaddressed) {
			failure = cmp.Or(failure, err)
		}
	}
	switch {
	case read && l.Origin == nil:
		return nil
	case !read && failure == nil:
		// It is another deployment's, which shares the dead-letter topic.
		p.tally.Count(l.String(), indexing.Result{Status: indexing.Noted})
	}
	return failure
}

func (p *replay) concerns(l Letter, repo *indexing.Repository) bool {
	return cmp.Or(p.selection.Repository, repo.Code) == repo.Code && (len(l.Repositories) == 0 || slices.Contains(l.Repositories, repo.Code))
}

// decode reads a message as an event of a repository, or for none as a request.
func (p *replay) decode(l opened, repo *indexing.Repository, add func(*indexing.Repository, indexing.Update)) error {
	if repo == nil {
		return p.decodeRequest(l, add)
	}
	event, err := parse(l.value, MaxMessageBytes)
	if err != nil {
		return err
	}
	updates, err := repo.Source.Decode(event)
	if err != nil {
		return explained(event, err)
	}
	for _, u := range updates {
		u.Documents = nil // They are fetched anew.
		add(repo, u)
	}
	return nil
}

func (p *replay) decodeRequest(l opened, add func(*indexing.Repository, indexing.Update)) error {
	r, err := readRequest(p.o.Repositories, l.value)
	if err != nil {
		return err
	}
	addressed := slices.DeleteFunc(p.o.Repositories.Addressed(r.code), func(repo *indexing.Repository) bool { return !p.concerns(l.Letter, repo) })
	if len(addressed) == 0 {
		return indexing.ErrMisaddressed
	}
	for _, repo := range addressed {
		if task := (scope{jobs.Reindex, repo.Code, r.organization}); r.id == "" {
			p.tasks[task] = max(p.tasks[task], l.stamp)
		} else {
			add(repo, r.update())
		}
	}
	return nil
}

// original returns the value that a pointer stands for.
func (p *replay) original(ctx context.Context, at Place) ([]byte, error) {
	m, err := patiently(ctx, p.Topics, func(r reader) (*sarama.ConsumerMessage, error) {
		m, err := r.first(ctx, span{partition{at.Topic, at.Partition}, at.Offset, at.Offset + 1})
		if errors.Is(err, sarama.ErrOffsetOutOfRange) || errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
			return nil, nil
		}
		return m, err
	})
	if err != nil {
		return nil, err
	}
	if m == nil {
		return nil, fmt.Errorf("the letter only points to message %s, which is gone", at)
	}
	return m.Value, nil
}

// runTasks runs a reindex at the stamp of its request, so that it yields to all that has happened since.
func (p *replay) runTasks(ctx context.Context, job indexing.Run) error {
	for task, stamp := range p.tasks {
		repo, pass := p.o.Repositories[task.code], p.o.Indexer.Reindex
		if task.kind == jobs.Refresh {
			pass = p.o.Indexer.Refresh
		}
		run := job
		run.Organization, run.Stamp, run.Prune = task.organization, cmp.Or(stamp, job.Stamp), repo.Prune
		if p.dryRun {
			p.tally.Count(task.organization, indexing.Result{Status: indexing.Noted})
		} else if err := pass(ctx, repo, run); err != nil {
			return err
		}
	}
	return nil
}
