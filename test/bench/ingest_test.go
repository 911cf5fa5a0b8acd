//go:build integration

package bench

import (
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"indexer/test/rig"
)

// asShippers is the reply that Filebeat and Logstash ask for.
const asShippers = "/_bulk?filter_path=errors,items.*.error,items.*.status"

func gatewayRig(b *testing.B) *rig.Rig {
	r := newRig(b)
	r.WithoutRepositories()
	r.Set("INGEST_PORT", "0")
	r.Set("INGEST_ANONYMOUS", "true")
	return r
}

// withTables routes every index to ClickHouse, with no gate before it.
func withTables(b *testing.B, r *rig.Rig) *rig.ClickHouse {
	clickhouse := r.UseClickHouse()
	r.Set("CLICKHOUSE_URL", rig.Required(b, "INDEXER_TEST_CLICKHOUSE"))
	r.AddRoute("*", "clickhouse")
	return clickhouse
}

// ship times some bulks through a new process.
func ship(b *testing.B, r *rig.Rig, index string, bulks [][]byte, connections int) run {
	s := r.Ship()
	return stop(b, s.Process, postAll(b, s.URL+r.Path(index)+asShippers, bulks, connections))
}

// BenchmarkGatewayToEngine takes the direct rate both before and after, since the two differ by about as much as the gateway costs.
func BenchmarkGatewayToEngine(b *testing.B) {
	r, bulks := gatewayRig(b), bodiesOf(donorDocuments(documents), docsPerBulk, appendPut)
	into := func(send func() run) run {
		r.CreateIndex("logs", "")
		defer discard(b, r, "logs", documents)
		return send()
	}
	direct := func() run { return run{took: postAll(b, r.URL+r.Path("logs")+asShippers, bulks, connections)} }
	repeat(b, func(s series) {
		before, service, after := into(direct), into(func() run { return ship(b, r, "logs", bulks, connections) }), into(direct)
		s.against((before.took+after.took)/2, service)
	})
}

// appendRow gives a document the columns that the gateway would.
func appendRow(rows []byte, id string, doc []byte) []byte {
	var flatten func(prefix string, object gjson.Result)
	flatten = func(prefix string, object gjson.Result) {
		for name, value := range object.Map() {
			if value.IsObject() {
				flatten(prefix+name+".", value)
			} else {
				rows = fmt.Appendf(rows, ",%q:%s", prefix+name, value.Raw)
			}
		}
	}
	rows = fmt.Appendf(rows, `{"_id":%q`, id)
	flatten("", gjson.ParseBytes(doc))
	return append(rows, "}\n"...)
}

func wantRows(b *testing.B, clickhouse *rig.ClickHouse, table string, count int) {
	if got := clickhouse.Query("SELECT count() FROM `~" + table + "`"); got != fmt.Sprint(count) {
		b.Fatalf("table %s has %s rows, want %d", table, got, count)
	}
}

func BenchmarkGatewayToClickHouse(b *testing.B) {
	r, docs := gatewayRig(b), donorDocuments(documents)
	clickhouse, bulks, rows := withTables(b, r), bodiesOf(docs, docsPerBulk, appendPut), bodiesOf(docs, docsPerBulk, appendRow)
	repeat(b, func(s series) {
		service := ship(b, r, "logs", bulks, connections)
		wantRows(b, clickhouse, "logs", documents)
		clickhouse.Query("CREATE TABLE `~direct` AS `~logs`")
		clickhouse.Query("DROP TABLE `~logs` SYNC")

		insert := "INSERT INTO `" + r.Name("direct") + "` SETTINGS async_insert = 0 FORMAT JSONEachRow"
		s.against(postAll(b, clickhouse.URL+"&query="+url.QueryEscape(insert), rows, connections), service)
		wantRows(b, clickhouse, "direct", documents)
		clickhouse.Query("DROP TABLE `~direct` SYNC")
	})
}

// BenchmarkGatewayMemory has 100 clients send at once, and again whatever gets a 429.
func BenchmarkGatewayMemory(b *testing.B) {
	const clients = 100
	for _, size := range []int{docsPerBulk, 20 * docsPerBulk} {
		bulk := bodiesOf(donorDocuments(size), size, appendPut)
		measure := func(b *testing.B, r *rig.Rig, index string) (count int) {
			bulks := slices.Repeat(bulk, max(clients, 10*documents/size))
			service := ship(b, r, index, bulks, clients)
			report(b, "peak-MB", service.peakMB)
			report(b, "docs/s", float64(len(bulks)*size)/service.took.Seconds())
			return len(bulks) * size
		}
		name := fmt.Sprintf("%.1fMB", float64(len(bulk[0]))/1e6)
		b.Run(name+"/SlowEngine", func(b *testing.B) {
			r, sink := gatewayRig(b), &yes{pause: 200 * time.Millisecond}
			r.Set("ELASTICSEARCH_NODES", rig.NewGate(b, sink).URL)
			sink.await(b, measure(b, r, "logs"))
		})
		b.Run(name+"/ClickHouse", func(b *testing.B) {
			const table = "logs"
			r := gatewayRig(b)
			clickhouse := withTables(b, r)
			wantRows(b, clickhouse, table, measure(b, r, table))
			clickhouse.Query("DROP TABLE `~" + table + "` SYNC")
		})
	}
}
