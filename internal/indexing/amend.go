package indexing

import (
	"context"
	"slices"

	"indexer/internal/rawjson"
)

// amendsPerWrite bounds the stored documents that are held at once.
const amendsPerWrite = 500

// amend carries out Create and Merge by reading each document and writing it whole.
//
// The engine has actions of its own for both, but they take no version. A retry, a
// redelivery or a replay could then put an older state over a newer one, or behind its deletion.
func (p *pass) amend(ctx context.Context, op Operation, items []item) error {
	var histories [][]item
	position := map[string]int{}
	for _, it := range usable(items) {
		at, known := position[it.ID]
		if !known {
			at, position[it.ID], histories = len(histories), len(histories), append(histories, nil)
		}
		histories[at] = append(histories[at], it)
	}
	for part := range slices.Chunk(histories, amendsPerWrite) {
		if err := p.amendEach(ctx, op, part); err != nil {
			return err
		}
	}
	return nil
}

// amendEach makes at most one put of each history, which is the items of one id in their order.
func (p *pass) amendEach(ctx context.Context, op Operation, histories [][]item) error {
	ids, entries := make([]string, len(histories)), make([]entry, len(histories))
	for i, history := range histories {
		ids[i], entries[i] = history[0].ID, p.entry(history[0].ID, 0)
	}
	docs, err := p.engine.get(ctx, p.index.Name, ids)
	if err != nil {
		return err
	}
	removedAt, err := p.ledger.stamps(ctx, p.engine, entries)
	if err != nil {
		return err
	}
	stored, drafts := byID(docs), make([]draft, len(histories))
	var writes []item
	for i, history := range histories {
		d := &drafts[i]
		d.Stored, d.exists = stored[ids[i]]
		if d.Stamp < removedAt[i] {
			*d = draft{} // Its removal was cut off, and it must lend no field to what comes after.
		}
		writes = append(writes, d.fold(op, history, removedAt[i])...)
	}
	if err := p.write(ctx, writes); err != nil {
		return err
	}
	for _, d := range drafts {
		if err := p.conclude(ctx, op, d); err != nil {
			return err
		}
	}
	return nil
}

// conclude gives a draft's result to the items that it stands for. If it was
// rejected they are tried one by one, so that only those at fault fail.
func (p *pass) conclude(ctx context.Context, op Operation, d draft) error {
	for i, it := range d.parts {
		switch {
		case d.result.Status == Failed && len(d.parts) > 1:
			if err := p.amendEach(ctx, op, [][]item{{it}}); err != nil {
				return err
			}
		case op == Create && i > 0:
			it.result.supersede()
		default:
			*it.result = *d.result
		}
	}
	return nil
}

// A draft is a document as the items so far would leave it.
type draft struct {
	Stored
	exists bool
	// parts are the items that wait for the result of its put.
	parts  []item
	result *Result
}

// fold returns what there is to write for a history.
func (d *draft) fold(op Operation, history []item, removedAt Stamp) (writes []item) {
	for _, it := range history {
		switch {
		case it.State.Removed() && it.Stamp >= d.Stamp:
			for _, part := range d.parts {
				part.result.supersede()
			}
			*d, removedAt = draft{}, max(removedAt, it.Stamp)
			writes = append(writes, it)
		case it.State.Removed(), it.Stamp < removedAt:
			// It will lose. Writing it still takes back what an earlier attempt may have left.
			writes = append(writes, it)
		case d.take(op, it):
			d.parts = append(d.parts, it)
		default:
			it.result.supersede()
		}
	}
	if len(d.parts) == 0 {
		return writes
	}
	id := d.parts[0].ID
	d.result = &Result{}
	return append(writes, item{Update{Record: Record{ID: id, Documents: []Document{{ID: id, Body: d.Body}}}, Stamp: d.Stamp}, d.result})
}

// take reports whether an item may have a part in the document.
func (d *draft) take(op Operation, it item) bool {
	body := it.Documents[0].Body
	switch {
	case !d.exists:
		d.Body, d.Stamp, d.exists = body, it.Stamp, true
	case op == Create:
		// It stands by, in case the one before it is rejected.
		return len(d.parts) > 0
	case it.Stamp >= d.Stamp:
		d.Body, d.Stamp = rawjson.Merge(d.Body, body), it.Stamp
	default:
		// An older record, from another partition or a replay, still gives the fields that the document lacks. Fields have no
		// stamps of their own, so it cannot know which of the others it would have won.
		filled := rawjson.Merge(body, d.Body)
		if rawjson.Same(filled, d.Body) {
			return false
		}
		d.Body = filled
	}
	return true
}
