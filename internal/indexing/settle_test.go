package indexing_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"indexer/internal/indexing"
	"indexer/internal/outage"
)

// fetcher is a repository whose every answer comes from a function.
type fetcher struct {
	indexing.Source
	fetch func() indexing.Record
}

func (fetcher) Layout() indexing.Layout { return indexing.Layout{} }

func (f fetcher) Fetch(context.Context, string, string) (indexing.Record, error) {
	return f.fetch(), nil
}

type unmetered struct{}

func (unmetered) Applied(string, indexing.Via, []indexing.Update, []indexing.Result) {}
func (unmetered) Wrote(time.Duration)                                                {}

func TestOfTwoSettlementsAtOnceTheRemovalWins(t *testing.T) {
	log, sink := slog.New(slog.DiscardHandler), newMemorySink(target, ledger)
	sink.hook = context.Context.Err
	indexer := indexing.New(indexing.Options{Sink: sink, LedgerIndex: ledger, Outages: outage.NewBoard(log), Meter: unmetered{}, Log: log})
	live := indexing.Record{ID: "A", Documents: []indexing.Document{{ID: "A", Body: []byte("{}")}}}
	withdrawn := indexing.Record{ID: "A", State: indexing.Withdrawn}
	apply := func(u indexing.Update, fetch func() indexing.Record) {
		if _, err := indexer.Apply(t.Context(), &indexing.Repository{Source: fetcher{fetch: fetch}, Index: indexing.Index{Name: target}}, indexing.Via{}, []indexing.Update{u}); err != nil {
			t.Error(err)
		}
	}
	apply(indexing.Update{Record: live, Stamp: 100}, nil)

	// The record is withdrawn, by a slow clock, while the first answer is on its way.
	answer := live
	apply(indexing.Update{Record: live, Stamp: 1, Undated: true}, func() indexing.Record {
		given := answer
		answer = withdrawn
		if given.State == indexing.Live {
			apply(indexing.Update{Record: withdrawn, Stamp: 2}, func() indexing.Record { return withdrawn })
		}
		return given
	})
	if sink.stored[target]["A"].Body != nil {
		t.Error("the record is back")
	}
}
