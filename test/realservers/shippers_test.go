//go:build integration

package realservers

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/elastic/go-elasticsearch/v8"
	"github.com/elastic/go-elasticsearch/v8/esutil"

	"indexer/test/rig"
)

// mixed returns a gateway with an index for each target and one for both, and the check of what a client has sent to each.
func mixed(t *testing.T) (r *rig.Rig, s *rig.Shipper, check func()) {
	r, ch := withClickHouse(t)
	r.AddRoute("table", "clickhouse")
	r.AddRoute("both", "elasticsearch,clickhouse")
	return r, r.Ship(), func() {
		t.Helper()
		for index, want := range map[string]int{"engine": 100, "both": 100, "table": 0} {
			if got := len(r.Docs(index)); got != want {
				t.Errorf("index %s has %d documents, want %d", index, got, want)
			}
		}
		ch.WantRows("SELECT name FROM system.tables WHERE database = currentDatabase() ORDER BY name", `["~both"]`, `["~table"]`)
		for _, table := range []string{"both", "table"} {
			ch.WantRows("SELECT count(), uniqExact(_id), sum(n), any(toTypeName(n)), max(`@timestamp`), any(`host.tags`) FROM `~"+table+"`",
				`[100,100,4950,"Nullable(Int64)","2026-01-05 10:00:00.000000000",["a","b"]]`)
		}
	}
}

func TestTheGoClientsBulkIndexer(t *testing.T) {
	r, s, check := mixed(t)
	client, err := elasticsearch.NewClient(elasticsearch.Config{Addresses: []string{s.URL}, APIKey: s.Token, CompressRequestBody: true})
	rig.Must(t, err)
	indexer, err := esutil.NewBulkIndexer(esutil.BulkIndexerConfig{Client: client, NumWorkers: 3, FlushBytes: 4000})
	rig.Must(t, err)
	var refused sync.Map
	add := func(item esutil.BulkIndexerItem) {
		item.OnFailure = func(_ context.Context, _ esutil.BulkIndexerItem, answer esutil.BulkIndexerResponseItem, _ error) {
			refused.Store(answer.Error.Type, true)
		}
		rig.Must(t, indexer.Add(t.Context(), item))
	}
	for n := range 300 {
		body := fmt.Sprintf(`{"@timestamp":"2026-01-05T10:00:00Z","n":%d,"host":{"tags":["a","b"]}}`, n/3)
		add(esutil.BulkIndexerItem{Action: "create", Index: r.Name([]string{"engine", "table", "both"}[n%3]), Body: strings.NewReader(body)})
	}
	add(esutil.BulkIndexerItem{Action: "delete", Index: r.Name("table"), DocumentID: "1"})
	rig.Must(t, indexer.Close(t.Context()))
	if _, told := refused.Load("illegal_argument_exception"); !told || indexer.Stats().NumCreated != 300 || indexer.Stats().NumFailed != 1 {
		t.Errorf("the client has counted %+v", indexer.Stats())
	}
	check()
}

func TestThePythonClientsBulkHelper(t *testing.T) {
	r, s, check := mixed(t)
	const script = `
import sys
from elasticsearch import Elasticsearch, helpers
url, token, prefix = sys.argv[1:]
client = Elasticsearch(url, basic_auth=("shipper", token), http_compress=True)
assert client.ping() and not client.indices.exists(index=prefix + "table")
actions = [
    {"_index": prefix + index, "@timestamp": "2026-01-05T10:00:00Z", "n": n, "host": {"tags": ["a", "b"]}}
    for n in range(100) for index in ("engine", "table", "both")
]
written, errors = helpers.bulk(client, actions + [{"_index": prefix + "table", "n": "text"}], chunk_size=70, raise_on_error=False)
print(written, [error["index"]["error"]["type"] for error in errors], client.indices.get_mapping(index=prefix + "table")[prefix + "table"]["mappings"]["properties"]["n"])
`
	python := rig.Exec(t, t.TempDir(), map[string]string{"PYTHONPATH": rig.Required(t, "INDEXER_TEST_PYTHONPATH")}, "/usr/bin/python3", "-c", script, s.URL, s.Token, r.Name(""))
	python.Wait()
	rig.Must(t, python.Logged("300 ['mapper_parsing_exception'] {'type': 'long'}"))
	check()
}

func TestRsyslogsOmelasticsearch(t *testing.T) {
	r, s, check := mixed(t)
	program, err := exec.LookPath("rsyslogd")
	rig.Must(t, err)
	modules, _ := filepath.Glob(filepath.Join(filepath.Dir(program), "..", "lib", "*", "rsyslog"))
	address, err := url.Parse(s.URL)
	rig.Must(t, err)
	dir := t.TempDir()
	var lines strings.Builder
	for n := range 100 {
		fmt.Fprintln(&lines, n)
	}
	configuration := fmt.Sprintf(`global(workDirectory=%q)
		module(load="imfile") module(load="omelasticsearch")
		template(name="line" type="string" string="{\"@timestamp\":\"2026-01-05T10:00:00Z\",\"n\":%%msg%%,\"host\":{\"tags\":[\"a\",\"b\"]}}")
		input(type="imfile" file=%q tag="test" ruleset="ship")
		ruleset(name="ship") {`, dir, r.File(lines.String()))
	for _, index := range []string{"engine", "table", "both"} {
		configuration += fmt.Sprintf(`
			action(type="omelasticsearch" server=%q serverport=%q uid="rsyslog" pwd=%q searchIndex=%q bulkmode="on" template="line" errorFile=%q)`,
			address.Hostname(), address.Port(), s.Token, r.Name(index), filepath.Join(dir, "errors"))
	}
	rig.Exec(t, dir, nil, program, "-n", "-iNONE", "-M", strings.Join(modules, ":"), "-f", r.File(configuration+"\n}\n"))
	s.AwaitMetrics(`ingest_documents_total{outcome="written",target="elasticsearch"} 200`, `ingest_documents_total{outcome="written",target="clickhouse"} 200`)
	check()
	if complaints, _ := os.ReadFile(filepath.Join(dir, "errors")); len(complaints) > 0 {
		t.Errorf("rsyslog has taken a reply for an error: %.1000s", complaints)
	}
}
