package clickhouse

import (
	"bytes"
	"io"
	"maps"
	"testing"

	"indexer/internal/config"
	"indexer/internal/indexing"
)

// The table that a batch asks for has to take that batch, or its writer would alter the table for ever.
func FuzzABatchSettlesOnItsTable(f *testing.F) {
	f.Add(`{"a":1,"b":"2026-01-05","c":{"d":[1,null]}}` + "\n" + `{"a":[0.5],"b":"x","c.d":2}` + "\n" + `{"a":"x","e":1}`)
	f.Add(`{"at":[1,2],"raw":{"a":[]}}` + "\n" + `{"at":[{"lat":1,"lon":2},"3,4"],"o":[{"p":1},{"q":[[]]}]}` + "\n" + `{"o":1}`)
	f.Add(`{"n":9007199254740993}` + "\n" + `{"n":0.5,"_id":1}` + "\n" + `{"n":0.5}` + "\n[]")
	sink := New(config.ClickHouse{MaxColumns: 20}).Sink(true, Overrides{"at": geoPoint, "raw": jsonText})
	f.Fuzz(func(t *testing.T, documents string) {
		var changes []indexing.Change
		for line := range bytes.Lines([]byte(documents)) {
			changes = append(changes, indexing.Change{ID: "id", Body: line})
		}
		table := &schema{columns: map[string]*column{}}
		for range rounds - 1 {
			b := sink.encode(table, "index", changes, map[string]bool{})
			if len(b.changed) > 0 {
				table = &schema{columns: maps.Clone(table.columns)}
				maps.Copy(table.columns, b.changed)
				continue
			}
			if len(b.ends) == 0 {
				return
			}
			rows, size := b.rows()
			if sent, err := io.Copy(io.Discard, rows); err != nil || sent != int64(size) || len(table.columns) > 20 {
				t.Fatalf("%d of %d bytes are sent for %d columns, with %v", sent, size, len(table.columns), err)
			}
			return
		}
		t.Fatal("the table keeps changing")
	})
}
