//go:build integration

package realservers

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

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

// The client is a program of its own, since it brings 850 packages of typed API, which take minutes to compile.
func TestTheGoClientsBulkIndexer(t *testing.T) {
	r, s, check := mixed(t)
	const program = `package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/elastic/go-elasticsearch/v8"
	"github.com/elastic/go-elasticsearch/v8/esutil"
)

func main() {
	ctx, url, token, prefix := context.Background(), os.Args[1], os.Args[2], os.Args[3]
	client, _ := elasticsearch.NewClient(elasticsearch.Config{Addresses: []string{url}, APIKey: token, CompressRequestBody: true})
	indexer, _ := esutil.NewBulkIndexer(esutil.BulkIndexerConfig{Client: client, NumWorkers: 3, FlushBytes: 4000})
	for n := range 300 {
		body := fmt.Sprintf("{\"@timestamp\":\"2026-01-05T10:00:00Z\",\"n\":%d,\"host\":{\"tags\":[\"a\",\"b\"]}}", n/3)
		indexer.Add(ctx, esutil.BulkIndexerItem{Action: "create", Index: prefix + []string{"engine", "table", "both"}[n%3], Body: strings.NewReader(body)})
	}
	indexer.Add(ctx, esutil.BulkIndexerItem{Action: "delete", Index: prefix + "table", DocumentID: "1",
		OnFailure: func(_ context.Context, _ esutil.BulkIndexerItem, answer esutil.BulkIndexerResponseItem, _ error) { fmt.Print(answer.Error.Type, " ") }})
	err := indexer.Close(ctx)
	fmt.Println(indexer.Stats().NumCreated, indexer.Stats().NumFailed, err)
}`
	source := filepath.Join(t.TempDir(), "main.go")
	rig.Must(t, os.WriteFile(source, []byte(program), 0o600))
	out, err := exec.CommandContext(t.Context(), "go", "run", source, s.URL, s.Token, r.Name("")).CombinedOutput()
	if !strings.HasSuffix(string(out), "illegal_argument_exception 300 1 <nil>\n") {
		t.Errorf("the client ends with %v: %s", err, out)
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
