package clickhouse

import (
	"cmp"
	"encoding/binary"
	"io"

	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

// A batch is some documents, encoded for a draft of their table. It can be inserted if the draft has changed nothing.
type batch struct {
	draft
	flattener flattener
	// faults has an entry for each document, which is nil if it has a row.
	faults []error

	// used are the columns that some row has a value for, and positions their places in that list.
	used      []*column
	positions map[*column]int
	// data holds the cells of all rows, and ends where each row's end.
	data  []byte
	cells int
	ends  []int
}

// A cell is a head, with its column's position and its value's length, and then that value.
const cellHead = 4 + 4

const (
	maxBatchBytes = 8 << 20
	// slackBytes is what a batch's cells may take beyond the size of its documents.
	slackBytes = 256 << 10
)

// encode takes the first of some documents. Cells can be many times their text, so it may leave the others to the next batch.
func (s *Sink) encode(table *schema, index string, changes []indexing.Change, frozen map[string]bool) *batch {
	limit := int(s.client.cfg.MaxColumns)
	b := &batch{
		draft:     draft{schema: table, maxColumns: limit, changed: map[string]*column{}, frozen: frozen},
		positions: map[*column]int{},
		flattener: flattener{maxFields: 10 * limit, columns: table.columns, declared: func(name string) declaration { return s.declared(table, name) }},
	}
	size := 0
	for _, change := range changes {
		size += len(change.ID) + len(change.Body)
	}
	size = min(size, maxBatchBytes)
	b.data = make([]byte, 0, size)
	own := s.ownColumns()
	for i := 0; i < len(changes) && len(b.data) < size+slackBytes; i++ {
		length, cells := len(b.data), b.cells
		if b.faults = append(b.faults, b.add(changes[i], own, index)); b.faults[i] != nil {
			b.data, b.cells = b.data[:length], cells
		} else {
			b.ends = append(b.ends, len(b.data))
		}
	}
	b.flattener = flattener{}
	return b
}

// add encodes one document. One that fails leaves the draft as it was.
func (b *batch) add(change indexing.Change, own []*column, index string) error {
	if change.Body == nil {
		return indexing.Faultf("a ClickHouse table is append-only, so nothing can be deleted from it")
	}
	text, err := rawjson.Check(change.Body)
	document := rawjson.Parse(text)
	if err == nil && !document.IsObject() {
		return indexing.Faultf("the document is not a JSON object")
	} else if err != nil {
		return indexing.Faultf("the document %v", err)
	}
	fields, err := b.flattener.flatten(document)
	if err != nil {
		return err
	}
	var wanted []*column
	for i, c := range own {
		if stored := b.column(c.name); stored == nil {
			wanted = append(wanted, c)
		} else if err := b.put(stored, &field{values: []placed{{Result: rawjson.String([]string{change.ID, index}[i])}}}); err != nil {
			return misfit("column %s is of type %s, and not a String", c.name, stored.sqlType)
		}
	}
	for _, f := range fields {
		present := cmp.Or(b.changed[f.name], f.stored)
		if present != nil && present.origin != BuiltIn && b.put(present, f) == nil {
			continue
		}
		if present == nil || present.origin == BuiltIn {
			if err := b.admit(f, wanted); err != nil {
				return err
			}
		}
		better := b.propose(f, present)
		if better == nil || b.put(better, f) != nil {
			if present == nil {
				present = better
			}
			return misfit("field %q is %s that does not fit its column of type %s (from the %s)%s", f.name, kindOf(f), present.sqlType, present.origin, hints[present.element])
		}
		wanted = append(wanted, better)
	}
	b.adopt(wanted)
	return nil
}

var hints = map[string]string{timeType: "; it takes ISO 8601 times from 1900 to 2262", stringType: "; it takes valid Unicode, and a list only if its type has []"}

func (b *batch) put(c *column, f *field) error {
	head := len(b.data)
	data, err := c.appendValues(append(b.data, make([]byte, cellHead)...), f)
	if err != nil {
		return err
	}
	if f.last != c {
		if _, known := b.positions[c]; !known {
			b.positions[c], b.used = len(b.used), append(b.used, c)
		}
		f.last, f.position = c, b.positions[c]
	}
	binary.LittleEndian.PutUint32(data[head:], uint32(f.position))                //nolint:gosec // Columns are limited.
	binary.LittleEndian.PutUint32(data[head+4:], uint32(len(data)-head-cellHead)) //nolint:gosec // So are documents.
	b.data, b.cells = data, b.cells+1
	return nil
}

// rowFormat names the types, so that the server refuses rows for a column that another replica has changed.
const rowFormat = "RowBinaryWithNamesAndTypesAndDefaults"

// rows returns the body of the insert. It is made as it is read, since most cells of a wide table are empty.
func (b *batch) rows() (_ io.Reader, size int) {
	// A document that failed may have put a value into a column that was never made.
	r := &rowReader{batch: b, places: make([]int, len(b.used))}
	var names, types []byte
	for position, c := range b.used {
		if b.columns[c.name] == c {
			r.places[position], r.row = len(r.row), append(r.row, nil)
			names, types = appendString(names, c.name), appendString(types, c.sqlType)
		}
	}
	r.pending = append(append(binary.AppendUvarint(nil, uint64(len(r.row))), names...), types...)
	return r, len(r.pending) + len(b.ends)*len(r.row) + len(b.data) - b.cells*cellHead
}

type rowReader struct {
	*batch
	// places has the place in a row of each column that was used.
	places          []int
	row             [][]byte
	next, at        int
	pending, buffer []byte
}

func (r *rowReader) Read(p []byte) (int, error) {
	if len(r.pending) == 0 {
		for r.buffer = r.buffer[:0]; r.next < len(r.ends) && len(r.buffer) < len(p); r.next++ {
			r.appendRow()
		}
		if r.pending = r.buffer; len(r.pending) == 0 && r.next == len(r.ends) {
			return 0, io.EOF
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func (r *rowReader) appendRow() {
	const given, useDefault = 0, 1
	clear(r.row)
	for r.at < r.ends[r.next] {
		cell := r.data[r.at:]
		position, end := binary.LittleEndian.Uint32(cell), cellHead+int(binary.LittleEndian.Uint32(cell[4:]))
		r.row[r.places[position]], r.at = cell[cellHead:end], r.at+end
	}
	for _, value := range r.row {
		if value == nil {
			r.buffer = append(r.buffer, useDefault)
		} else {
			r.buffer = append(append(r.buffer, given), value...)
		}
	}
}
