package indexing

import (
	"context"
	"errors"
	"fmt"
	"time"

	"indexer/internal/outage"
)

// writer is a Writer whose calls are retried with a given patience.
type writer struct {
	out Writer
	// noun is what messages call the things that it writes to.
	noun     string
	outages  *outage.Board
	meter    Meter
	patience outage.Patience
}

// wait retries op, unless its error is a Fault.
func (w writer) wait(ctx context.Context, index string, op func() error) error {
	err := w.outages.Wait(ctx, w.noun+" "+index, w.patience, func() error {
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
		return fmt.Errorf("%s %s: %w", w.noun, index, err)
	}
	return fmt.Errorf("%w: %s %s: %w", ErrEngine, w.noun, index, err)
}

// prepare lets a login that may only write go ahead, unless the engine would
// then create the index without the definition that it was meant to have.
func (w writer) prepare(ctx context.Context, index Index) error {
	err := w.out.Prepare(ctx, index)
	if errors.Is(err, ErrForbidden) && index.Definition == nil {
		return nil
	}
	return err
}

// apply returns once no change is Deferred, and resends only those that were.
// It prepares the index before every attempt: a write to an index that someone
// has deleted would otherwise create it without its mapping.
func (w writer) apply(ctx context.Context, index Index, changes []Change, visibility Visibility) ([]Outcome, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	outcomes := make([]Outcome, len(changes))
	pending := changes
	err := w.wait(ctx, index.Name, func() error {
		if err := w.prepare(ctx, index); err != nil {
			return err
		}
		began := time.Now()
		answers := w.out.Apply(ctx, index.Name, pending, visibility)
		w.meter.Wrote(time.Since(began))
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
