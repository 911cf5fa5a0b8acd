package indexing

import (
	"context"
	"errors"
	"fmt"
	"time"

	"indexer/internal/outage"
)

// engine is a Sink whose calls are retried with a given patience.
type engine struct {
	sink     Sink
	outages  *outage.Board
	meter    Meter
	patience outage.Patience
}

// wait retries op, unless its error is a Fault.
func (e engine) wait(ctx context.Context, index string, op func() error) error {
	err := e.outages.Wait(ctx, "index "+index, e.patience, func() error {
		err := op()
		if isFault(err) {
			return outage.Final(err)
		}
		return err
	})
	switch {
	case err == nil:
		return nil
	case isFault(err):
		return fmt.Errorf("index %s: %w", index, err)
	}
	return fmt.Errorf("%w: index %s: %w", ErrEngine, index, err)
}

// await is wait for a call that has a result.
func await[T any](ctx context.Context, e engine, index string, op func() (T, error)) (result T, err error) {
	err = e.wait(ctx, index, func() error {
		result, err = op()
		return err
	})
	return result, err
}

// prepare lets a login that may only write go ahead, unless the engine would
// then create the index without the definition that it was meant to have.
func (e engine) prepare(ctx context.Context, index Index) error {
	err := e.sink.Prepare(ctx, index)
	if errors.Is(err, ErrForbidden) && index.Definition == nil {
		return nil
	}
	return err
}

// apply returns once no change is Deferred, and resends only those that were.
// It prepares the index before every attempt: a write to an index that someone
// has deleted would otherwise create it without its mapping.
func (e engine) apply(ctx context.Context, index Index, changes []Change, visibility Visibility) ([]Outcome, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	outcomes := make([]Outcome, len(changes))
	pending := changes
	err := e.wait(ctx, index.Name, func() error {
		if err := e.prepare(ctx, index); err != nil {
			return err
		}
		began := time.Now()
		answers := e.sink.Apply(ctx, index.Name, pending, visibility)
		e.meter.Wrote(time.Since(began))
		pending = nil
		var cause error
		for i := range outcomes {
			if outcomes[i].Verdict != Deferred {
				continue
			}
			outcomes[i], answers = answers[0], answers[1:]
			if outcomes[i].Verdict == Deferred {
				pending, cause = append(pending, changes[i]), outcomes[i].Err
			}
		}
		return cause
	})
	return outcomes, err
}

func (e engine) stamps(ctx context.Context, index string, ids []string, visibility Visibility) (map[string]Stamp, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return await(ctx, e, index, func() (map[string]Stamp, error) { return e.sink.Stamps(ctx, index, ids, visibility) })
}

func (e engine) get(ctx context.Context, index string, ids []string) ([]Stored, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return await(ctx, e, index, func() ([]Stored, error) { return e.sink.Get(ctx, index, ids) })
}

func (e engine) find(ctx context.Context, index string, query Query) ([]Found, error) {
	if len(query.Records) == 0 {
		return nil, nil
	}
	return await(ctx, e, index, func() ([]Found, error) { return e.sink.Find(ctx, index, query) })
}

// scan starts again after a failure, so a document may be visited twice.
func (e engine) scan(ctx context.Context, index string, selection Selection, visit func([]Stored) error) error {
	return e.wait(ctx, index, func() error { return e.sink.Scan(ctx, index, selection, visit) })
}
