package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/winnow"
)

// rounds bounds the race with other writers that keep changing a table.
const rounds = 6

// Apply implements indexing.Writer. The rows mostly go in one insert, after any change of the table that they need.
func (s *Sink) Apply(ctx context.Context, index string, changes []indexing.Change, _ indexing.Visibility) []indexing.Outcome {
	outcomes, outage := make([]indexing.Outcome, len(changes)), errors.New("the table has refused too many rows of one batch")
	reached := 0
	winnow.Through(len(changes), func(from, to int) int {
		faults, err := s.write(ctx, index, changes[from:to])
		switch refusal := rowFault(err); {
		case refusal != nil && to-from > 1:
			return 0
		case refusal != nil:
			faults = []error{refusal}
		case err != nil:
			outage = err
			return len(changes)
		}
		for _, fault := range faults {
			if outcomes[reached].Verdict = indexing.Applied; fault != nil {
				outcomes[reached] = indexing.Outcome{Verdict: indexing.Rejected, Err: fault}
			}
			reached++
		}
		return len(faults)
	})
	for i := reached; i < len(outcomes); i++ {
		outcomes[i].Err = outage
	}
	return outcomes
}

// write inserts the first of some documents, and returns a fault or nil for each of those.
func (s *Sink) write(ctx context.Context, index string, changes []indexing.Change) (faults []error, err error) {
	var after time.Time
	began, frozen := time.Now(), map[string]bool{}
	for range rounds {
		table, failure := s.schema(ctx, index, after)
		if failure == nil {
			failure = s.client.cores.Acquire(ctx, 1)
		}
		if failure != nil {
			return nil, failure
		}
		b := s.encode(table, index, changes, frozen)
		s.client.cores.Release(1)
		changes = changes[:len(b.faults)]

		switch surprised := len(b.changed) > 0 || len(b.ends) < len(changes); {
		case surprised && table.readAt.Before(began):
			// Another replica may have made the column or taken a mapping, or an operator mended the table.
			after = began
			continue
		case len(b.changed) > 0:
			if err = s.alter(ctx, index, &b.draft); err != nil && !isException(err, "UNKNOWN_TABLE") {
				return nil, err
			}
		default:
			if err = s.insert(ctx, index, b); !outdated(err) {
				return b.faults, err
			}
		}
		after = time.Now()
	}
	return nil, cmp.Or(err, fmt.Errorf("table %s keeps changing", s.Table(index)))
}

// insertSettings override a profile's, which could acknowledge rows that are not stored yet,
// drop a column without a word, or refuse a backlog for the number of days that it spans.
const insertSettings = "async_insert = 0, input_format_skip_unknown_fields = 0, input_format_with_names_use_header = 1, " +
	"input_format_with_types_use_header = 1, max_partitions_per_insert_block = 0"

func (s *Sink) insert(ctx context.Context, index string, b *batch) error {
	if len(b.ends) == 0 {
		return nil
	}
	if err := s.client.inserts.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.client.inserts.Release(1)
	rows, size := b.rows()
	_, err := s.client.post(ctx, fmt.Sprintf("INSERT INTO %s SETTINGS %s FORMAT %s", identifier(s.Table(index)), insertSettings, rowFormat), rows, size)
	return err
}
