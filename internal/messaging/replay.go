package messaging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/IBM/sarama"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
	"indexer/internal/outage"
	"indexer/internal/pipelines"
)

// replayRetries gives a broker about twenty seconds.
const replayRetries = 9

// Replay implements jobs.Topics. It cannot loop: it ends at the letters that were
// there when it began, and what fails again goes into the tally and to no topic.
func (t *Topics) Replay(ctx context.Context, letters jobs.Letters, dryRun bool, run indexing.Run) error {
	tally := run.Tally
	if err := t.CheckLetters(letters); err != nil {
		return err
	}
	var spans []span
	for _, topic := range namesOf(t.routesOf(letters), deadLetterTopic) {
		found, err := patiently(ctx, t, topic, func(r reader) ([]span, error) { return r.spansOf(topic, letters) })
		if err != nil {
			return err
		}
		spans = append(spans, found...)
	}
	tally.Step("replaying")
	for _, s := range spans {
		tally.Expect(int(s.end - s.from))
	}
	p := &replay{Topics: t, selection: letters, dryRun: dryRun, tally: tally, tasks: map[scope]indexing.Stamp{}}
	for _, s := range spans {
		for s.from < s.end {
			batch, err := patiently(ctx, t, s.topic, func(r reader) (letterBatch, error) { return r.letterBatch(ctx, s, letters) })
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

// patiently reads from the cluster of a dead-letter topic.
func patiently[T any](ctx context.Context, t *Topics, deadLetterTopic string, use func(reader) (T, error)) (result T, err error) {
	err = t.o.Outages.Wait(ctx, "kafka", outage.Patience{Retries: new(replayRetries)}, func() error {
		result, err = withReader(ctx, t.clusterOf(deadLetterTopic), use)
		return err
	})
	if err != nil {
		return result, fmt.Errorf("%w: %w", ErrKafka, err)
	}
	return result, nil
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

// A recipient is a repository or a pipeline.
type recipient struct {
	repo     *indexing.Repository
	pipeline *pipelines.Pipeline
}

// A parcel is what some letters hold for one recipient.
type parcel struct {
	updates []indexing.Update
	places  []Place
}

func (p *replay) apply(ctx context.Context, letters []opened) error {
	parcels, size := map[recipient]*parcel{}, 0
	for i, l := range letters {
		err := p.unpack(ctx, l, func(to recipient, u indexing.Update) {
			u.Stamp, u.Undated, size = l.stamp, l.stamp == 0, size+u.Size()
			into := cmp.Or(parcels[to], &parcel{})
			parcels[to], into.updates, into.places = into, append(into.updates, u), append(into.places, l.Place)
		})
		if errors.Is(err, ErrKafka) || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		} else if err != nil {
			p.tally.Count(l.String(), indexing.Result{Status: indexing.Failed, Err: err})
		}
		// A small letter may decompress into a large record.
		if size < indexing.BatchBytes && i < len(letters)-1 {
			continue
		}
		for to, parcel := range parcels {
			if err := p.deliver(ctx, to, parcel); err != nil {
				return err
			}
		}
		parcels, size = map[recipient]*parcel{}, 0
	}
	return nil
}

func (p *replay) deliver(ctx context.Context, to recipient, parcel *parcel) (err error) {
	var results []indexing.Result
	switch {
	case to.repo != nil:
		results, err = p.o.Indexer.Replay(ctx, to.repo, parcel.updates, p.dryRun)
	case p.dryRun:
		results, err = p.o.Indexer.Foresee(ctx, to.pipeline.Outlet, parcel.updates)
	default:
		results, err = p.o.Indexer.Pour(ctx, to.pipeline.Outlet, indexing.Via{Route: indexing.ViaJob}, parcel.updates)
	}
	if err != nil {
		return err
	}
	for i, result := range results {
		p.tally.Count(parcel.places[i].String(), result)
		if u := parcel.updates[i]; to.repo != nil && u.Outdates(to.repo.Source.Layout()) && result.Status != indexing.Failed {
			p.tasks[scope{jobs.Refresh, to.repo.Code, u.Organization}] = 0
		}
	}
	return nil
}

// unpack reads a letter's message as the topic that it came from would have it read.
// A letter of Maestro's does not say which that was, so any route of Maestro's that can read it will do.
func (p *replay) unpack(ctx context.Context, l opened, add func(recipient, indexing.Update)) (failure error) {
	routes := slices.DeleteFunc(p.routesOf(p.selection), func(r Route) bool {
		return r.DeadLetterTopic != l.Topic || l.Origin != nil && l.Origin.Topic != r.Topic ||
			l.Origin == nil && r.Pipeline != nil || r.owner() != "" && !p.concerns(l.Letter, r.owner())
	})
	if len(routes) > 0 && l.Pointer && l.Origin != nil {
		if l.message, failure = p.original(ctx, l.Letter); failure != nil {
			return failure
		}
	}
	read := false
	for _, route := range routes {
		err := p.decode(ctx, l, route, add)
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

func (p *replay) concerns(l Letter, owner string) bool {
	return cmp.Or(p.selection.Repository, owner) == owner && (len(l.Repositories) == 0 || slices.Contains(l.Repositories, owner))
}

func (p *replay) decode(ctx context.Context, l opened, route Route, add func(recipient, indexing.Update)) (err error) {
	var updates []indexing.Update
	switch {
	case route.Pipeline != nil && len(l.Repositories) == 0:
		// It is a request's letter, from a topic that the pipeline reads too.
		return indexing.ErrMisaddressed
	case route.Pipeline != nil:
		updates, err = route.Pipeline.Convert(ctx, recordOf(l.message))
	case route.Repository != nil:
		updates, err = decodeEvent(route.Repository, l.message.Value)
	default:
		return p.decodeRequest(l, add)
	}
	for _, u := range updates {
		add(recipient{route.Repository, route.Pipeline}, u)
	}
	return err
}

func decodeEvent(repo *indexing.Repository, value []byte) ([]indexing.Update, error) {
	event, err := parse(value, MaxMessageBytes)
	if err != nil {
		return nil, err
	}
	updates, err := repo.Source.Decode(event)
	if err != nil {
		return nil, explained(event, err)
	}
	for i := range updates {
		updates[i].Documents = nil // They are fetched anew.
	}
	return updates, nil
}

func (p *replay) decodeRequest(l opened, add func(recipient, indexing.Update)) error {
	r, err := readRequest(p.o.Repositories, l.message.Value)
	if err != nil {
		return err
	}
	addressed := slices.DeleteFunc(p.o.Repositories.Addressed(r.code), func(repo *indexing.Repository) bool { return !p.concerns(l.Letter, repo.Code) })
	if len(addressed) == 0 {
		return indexing.ErrMisaddressed
	}
	for _, repo := range addressed {
		if task := (scope{jobs.Reindex, repo.Code, r.organization}); r.id == "" {
			p.tasks[task] = max(p.tasks[task], l.stamp)
		} else {
			add(recipient{repo: repo}, r.update())
		}
	}
	return nil
}

// original returns the message that a pointer stands for.
func (p *replay) original(ctx context.Context, pointer Letter) (*sarama.ConsumerMessage, error) {
	at := *pointer.Origin
	m, err := patiently(ctx, p.Topics, pointer.Topic, func(r reader) (*sarama.ConsumerMessage, error) {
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
	return m, nil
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
