package blackbox

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/test/rig"
)

// shipping returns a rig whose service has a gateway, and nothing else to do.
func shipping(t *testing.T) *rig.Rig {
	r := piping(t)
	withoutKafka(r)
	r.OpenGateway()
	return r
}

func ndjson(lines ...string) string { return strings.Join(lines, "\n") + "\n" }

const version7 = "application/vnd.elasticsearch+json; compatible-with=7"

func TestABulkHasOneItemForEachActionInOrder(t *testing.T) {
	r := shipping(t)
	r.CreateIndex("b", integerN)
	s := r.Ship()
	reply := s.Send(http.StatusOK, "PUT", "/_bulk?refresh=true", "\ufeff"+strings.ReplaceAll(ndjson(
		`{"index":{"_index":"~a","_id":1,"_type":"events"}}`, `{"n":1}`, ``,
		`{ "delete" : { "_index" : "~a", "_id" : "never" } }`,
		`{"create":{"_index":"~b","_id":"é/\"x"}}`, `{"n":9}`,
		`{"create":{"_index":"~b","_id":"é/\"x"}}`, `{"n":2}`,
		`{"index":{"_index":"~b"}}`, `{"n":"text"}`,
		`{"index":{"_index":"~a","pipeline":"p"}}`, `{}`,
		`{"index":{}}`, `{}`,
		`{"index":{"_index":"~a"}}`, `[]`,
		`{"delete":{"_index":"~a"}}`,
	), "\n", "\r\n")+`{"index":{"_index":"~a","_id":"last"}}`+"\n{}", "Accept", version7)
	rig.WantJSON(t, reply.Get("items.#.@keys.0").Raw, `["index","delete","create","create","index","index","index","index","delete","index"]`)
	rig.WantJSON(t, reply.Get("[errors,items.#.*.status]").Raw, `[true,[201,404,201,409,400,400,400,400,400,201]]`)
	want(t, "the number of items with a type", len(reply.Get("items.#.*._type").Array()), 10)
	rig.WantJSON(t, reply.Get("items.2.create.[_index,_id]").Raw, `["~b","é/\"x"]`)
	wantText(t, reply.Get("items.5").Raw, "ingest pipelines are not supported")
	wantValues(t, r.Searchable("a"), "n", "1", "")
	r.WantDoc("b", `é/"x`, `{"n":9}`)

	reply = s.Send(http.StatusOK, "POST", "/~a/_bulk/", ndjson(`{"index":{}}`, `{}`, `{"delete":{"_id":"never"}}`))
	rig.WantJSON(t, reply.Get("[errors,items.#.*._type,items.0.index._index]").Raw, `[false,[],"~a"]`)
	awaitStatus(t, s.Process, `ingest.targets -> [{"name":"elasticsearch","requests":2,"written":6,"failed":2}]`, `ingest.indices.#.[written,failed] -> [[5,3],[1,2]]`)
	s.AwaitMetrics(`ingest_requests_total{target="elasticsearch"} 2`, `ingest_documents_total{outcome="failed",target="elasticsearch"} 2`)
}

func TestABodyWhoseActionsCannotBeToldApartWritesNothing(t *testing.T) {
	r := shipping(t)
	s := r.Ship()
	good := ndjson(`{"index":{}}`, `{}`)
	for body, reason := range map[string]string{
		good + "{\n \"index\": {}\n}\n{}\n":             "Malformed action/metadata line [3]",
		good + ndjson(`{"upsert":{}}`, `{}`):            "Malformed",
		good + ndjson(`{"index":{},"delete":{}}`, `{}`): "Malformed",
		good + ndjson(`{"index":{}}`):                   "has no document",
		"\n":                                            "no requests added",
	} {
		wantText(t, s.Send(http.StatusBadRequest, "POST", "/~a/_bulk", body).Get("error.root_cause.0.reason").Str, reason)
	}
	wantText(t, s.Send(http.StatusBadRequest, "POST", "/~a/_bulk?pipeline=geoip", good).Raw, "ingest pipelines are not supported")
	r.WantIDs("a")
}

func TestGzipIsReadAndTheLimitIsOnWhatItHolds(t *testing.T) {
	r := shipping(t)
	r.Set("INGEST_MAX_REQUEST_MB", "1")
	s := r.Ship()
	send := func(status int, body string) gjson.Result {
		return s.Send(status, "POST", "/~a/_bulk", body, "Content-Encoding", "GZIP")
	}
	sized := func(id string, size int) string {
		bulk := ndjson(`{"index":{"_id":"`+id+`"}}`, `{}`)
		return bulk + strings.Repeat(" ", size-len(bulk))
	}
	send(http.StatusOK, gzipped(t, sized("fits", 1<<20)))
	wantText(t, send(http.StatusRequestEntityTooLarge, gzipped(t, sized("over", 1<<20+1))).Raw, "MAESTRO_INGEST_MAX_REQUEST_MB")
	s.Send(http.StatusRequestEntityTooLarge, "POST", "/~a/_bulk", sized("over", 1<<20+1))
	whole := gzipped(t, sized("cut", 100))
	send(http.StatusBadRequest, whole[:len(whole)-4])
	send(http.StatusBadRequest, sized("plain", 100))
	s.Send(http.StatusUnsupportedMediaType, "POST", "/~a/_bulk", whole, "Content-Encoding", "br")
	r.WantIDs("a", "fits")
}

func TestASingleDocumentAndAnIndexWithItsMapping(t *testing.T) {
	r := shipping(t)
	s := r.Ship()
	s.Send(http.StatusNotFound, "HEAD", "/~a", "")
	status, reply, headers := s.Exchange("PUT", "/~a", integerN, "Accept", version7)
	want(t, "the reply", fmt.Sprint(status, reply.Get("[acknowledged,index]"), headers["Content-Type"]), `200 [true,"~a"] [application/vnd.elasticsearch+json;compatible-with=7]`)
	want(t, "the error", s.Send(http.StatusBadRequest, "PUT", "/~a", "").Get("error.type").Str, "resource_already_exists_exception")
	s.Send(http.StatusOK, "HEAD", "/~a", "")
	s.Send(http.StatusOK, "PUT", "/~a/_mapping", `{"properties":{"k":{"type":"keyword"}}}`)
	rig.WantJSON(t, s.Send(http.StatusOK, "GET", "/~a/_mapping", "").Get("*.mappings.properties.[n.type,k.type]").Raw, `["integer","keyword"]`)

	rig.WantJSON(t, s.Send(http.StatusCreated, "PUT", "/~a/_doc/x%2Fy+%25", "{\r\n \"n\": 1\r\n}").Get("[_id,_index,status]").Raw, `["x/y+%","~a"]`)
	s.Send(http.StatusOK, "POST", "/~a/_doc/x%2Fy+%25", `{"n":2}`)
	s.Send(http.StatusConflict, "PUT", "/~a/_doc/x%2Fy+%25?op_type=CREATE", `{"n":3}`)
	s.Send(http.StatusBadRequest, "PUT", "/~a/_doc/x%2Fy+%25?op_type=make", `{"n":3}`)
	s.Send(http.StatusBadRequest, "POST", "/~a/_bulk?refresh=soon", ndjson(`{"index":{}}`, `{"n":3}`))
	s.Send(http.StatusBadRequest, "POST", "/~a/_doc", `{"n":"text"}`)
	s.Send(http.StatusBadRequest, "POST", "/~a/_doc", ``)
	s.Send(http.StatusOK, "DELETE", "/~a/_doc/"+s.Send(http.StatusCreated, "POST", "/~a/_doc", `{"n":4}`).Get("_id").Str, "")
	wantValues(t, r.Docs("a"), "n", "2")
}

func TestNoSuccessIsReportedWhileATargetIsDown(t *testing.T) {
	r := shipping(t)
	r.Set("CLICKHOUSE_URL", rig.NewGate(t, rig.Reply(http.StatusBadGateway, "a proxy's page")).URL)
	r.AddRoute("both", "elasticsearch, ClickHouse")
	r.AddRoute("table-*", "clickhouse")
	s := r.Ship()
	s.Send(http.StatusServiceUnavailable, "POST", "/~table-1/_doc", `{}`)
	reply := s.Send(http.StatusOK, "POST", "/_bulk", ndjson(`{"index":{"_index":"~both"}}`, `{}`, `{"index":{"_index":"~a","_id":"1"}}`, `{}`, `{"delete":{"_index":"~table-1","_id":"1"}}`))
	rig.WantJSON(t, reply.Get("items.#.*.status").Raw, `[503,201,400]`)
	wantText(t, reply.Raw, "clickhouse is unavailable", "append-only")
	r.WantIDs("both")
	awaitStatus(t, s.Process, `dependencies.#(up==false)#.name -> ["clickhouse"]`)
	s.Want(http.StatusServiceUnavailable, "GET", "/schemas")

	for status, fault := range map[int][]rig.Fault{
		http.StatusServiceUnavailable:    {rig.Drop, rig.Answer(http.StatusUnauthorized, ""), rig.Answer(http.StatusForbidden, ""), rig.Answer(http.StatusOK, `{"items":[]}`), rig.Answer(http.StatusOK, `{"items":[{}]}`)},
		http.StatusTooManyRequests:       {rig.Answer(http.StatusTooManyRequests, "")},
		http.StatusRequestEntityTooLarge: {rig.Answer(http.StatusRequestEntityTooLarge, "")},
	} {
		for _, f := range fault {
			r.EngineGate.Set(rig.When("/_bulk", f))
			s.Send(status, "POST", "/~a/_doc", `{}`)
			s.Send(status, "POST", "/~a/_bulk", ndjson(`{"index":{}}`, `{}`))
		}
	}
	r.WantIDs("a", "1")
}

func TestAnEngineThatIsDownIsCountedAndLogged(t *testing.T) {
	r := shipping(t)
	s := r.Ship()
	r.EngineGate.Set(rig.Drop)
	s.Send(http.StatusServiceUnavailable, "POST", "/_bulk", ndjson(`{"index":{"_index":"~a"}}`, `{}`, `{"index":{"_index":"~b"}}`, `{}`))
	s.AwaitMetrics(`ingest_documents_total{outcome="failed",target="elasticsearch"} 2`)
	s.AwaitLog("the gateway cannot use a target")
}

func TestAStalledUploadGivesItsRoomBack(t *testing.T) {
	r := shipping(t)
	r.Set("INGEST_MAX_REQUEST_MB", "1")
	s := r.Ship()
	stalled, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	rig.Must(t, err)
	defer stalled.Close()
	_, err = fmt.Fprintf(stalled, "POST /_bulk HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer %s\r\nContent-Length: 1048576\r\n\r\n{", s.Token)
	rig.Must(t, err)
	reply, err := io.ReadAll(stalled)
	rig.Must(t, err)
	wantText(t, string(reply), "408 Request Timeout", "has paused for 5s")
	s.Index("a", "[201]", `{}`)
}

func TestAReplyThatIsNotReadGivesItsRoomBack(t *testing.T) {
	r := shipping(t)
	r.Set("INGEST_MAX_REQUEST_MB", "1")
	s := r.Ship()
	// No socket's buffers hold this.
	r.EngineGate.Set(rig.When("/_bulk", rig.Answer(http.StatusOK, `{"items":[{"index":{"status":400,"error":{"reason":"`+strings.Repeat("x", 12<<20)+`"}}}]}`)))
	large := ndjson(`{"index":{"_index":"`+r.Name("a")+`"}}`, `{}`, strings.Repeat(" ", 600_000))
	frozen, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	rig.Must(t, err)
	defer frozen.Close()
	_, err = fmt.Fprintf(frozen, "POST /_bulk HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", s.Token, len(large), large)
	rig.Must(t, err)
	start := make([]byte, len("HTTP/1.1 200"))
	_, err = io.ReadFull(frozen, start)
	rig.Must(t, err)
	want(t, "the start of the reply", string(start), "HTTP/1.1 200")

	r.EngineGate.Set(nil)
	rig.Eventually(t, func() error {
		if status, reply, _ := s.Exchange("POST", "/_bulk", large); status != http.StatusOK {
			return fmt.Errorf("another client gets %d %s", status, reply.Raw)
		}
		return nil
	})
}

func TestRequestsPastTheBudgetGetA429(t *testing.T) {
	r := shipping(t)
	r.Set("INGEST_MAX_REQUEST_MB", "1")
	s := r.Ship()
	release := make(chan struct{})
	r.EngineGate.Set(rig.When("/_bulk", func(w http.ResponseWriter, req *http.Request, next http.Handler) { <-release; next.ServeHTTP(w, req) }))
	large := func(id string) string {
		return ndjson(`{"index":{"_id":"`+id+`"}}`, `{}`, strings.Repeat(" ", 600_000))
	}
	var first sync.WaitGroup
	first.Go(func() { s.Send(http.StatusOK, "POST", "/~a/_bulk", large("first")) })
	r.EngineGate.Await(t, 1, "POST /_bulk")
	status, reply, headers := s.Exchange("POST", "/~a/_bulk", large("second"))
	want(t, "the reply", fmt.Sprint(status, reply.Get("error.type"), headers["Retry-After"]), "429 es_rejected_execution_exception [1]")
	close(release)
	first.Wait()
	s.Send(http.StatusOK, "POST", "/~a/_bulk", large("third"))
	r.WantIDs("a", "first", "third")
	s.AwaitMetrics(`ingest_refused_requests_total{reason="overloaded"} 1`)
}

func TestTheGatewayTakesTheTokenInThreeWays(t *testing.T) {
	r := shipping(t)
	s := r.Ship()
	encoded := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for header, status := range map[string]int{
		"bearer " + s.Token: http.StatusOK, "ApiKey " + s.Token: http.StatusOK, "ApiKey " + encoded("id:"+s.Token): http.StatusOK, "Basic " + encoded("anyone:"+s.Token): http.StatusOK,
		"": http.StatusUnauthorized, "Bearer wrong": http.StatusUnauthorized, "Basic " + encoded(s.Token+":"): http.StatusUnauthorized, "Basic " + s.Token: http.StatusUnauthorized,
	} {
		s.Send(status, "GET", "/", "", "Authorization", header)
	}
	s.Send(http.StatusUnauthorized, "POST", "/~a/_doc", "{}", "Authorization", "")

	r.Set("SERVER_API_TOKEN", "")
	code, out := r.Command()
	want(t, "the exit code without a token", code, 1)
	wantText(t, out, "MAESTRO_INGEST_ANONYMOUS=true")
	r.Set("INGEST_ANONYMOUS", "true")
	open := r.Ship()
	open.Send(http.StatusForbidden, "PUT", "/~a/_doc/from-a-page", "{}", "Sec-Fetch-Site", "cross-site")
	open.Send(http.StatusCreated, "PUT", "/~a/_doc/1", "{}")
	r.WantIDs("a", "1")

	r.Set("INGEST_PORT", "")
	wantNoText(t, r.Start().Log(), "ingestAddress")
}

func TestTheGatewayIsNoDoorToOtherIndices(t *testing.T) {
	r := rig.New(t)
	withoutKafka(r)
	r.OpenGateway()
	r.CreateIndex("concrete", fmt.Sprintf(`{"aliases":{%q:{},%q:{}}}`, r.Name(rig.Clinical), r.Name("portal")))
	s := r.Ship()
	for index, status := range map[string]int{
		"~files": 403, "~clinical": 403, "~concrete": 403, "~portal": 403, "~files-20260105-100000123": 403, "~state-ledger": 403, "~state-jobs": 403, ".~system": 403,
		"<~files>": 400, "~fil*": 400, "~a,~files": 400, "~Files": 400, "_all": 400,
	} {
		reply := s.Send(http.StatusOK, "POST", "/~a/_bulk", ndjson(`{"index":{"_index":"~a","_index":"`+index+`"}}`, `{}`))
		want(t, "the status of "+index, int(reply.Get("items.0.index.status").Int()), status)
		s.Send(status, "DELETE", "/"+index+"/_doc/1", "")
		s.Send(status, "PUT", "/"+index+"/_mapping", "{}")
		s.Send(status, "GET", "/"+index+"/_mapping", "")
		s.Send(status, "PUT", "/~a", `{"aliases":{"`+index+`":{}}}`)
	}
	s.Send(http.StatusBadRequest, "PUT", "/~a", `{"settings":{"index":{"default_pipeline":"reroute"}}}`)
	for _, call := range []string{"GET /~a/_search", "POST /_reindex", "DELETE /~a", "GET /~a/_doc/1", "POST /_aliases", "PUT /_ingest/pipeline/p", "GET /_nodes", "PUT /~a/_settings"} {
		s.Send(http.StatusBadRequest, strings.Fields(call)[0], strings.Fields(call)[1], "{}")
	}
	want(t, "the number of bulks", r.EngineGate.Count("POST /_bulk"), 0)
	want(t, "the number of calls about the new index", r.EngineGate.Count(r.Path("a")+"?")+r.EngineGate.Count(r.Path("a")+"/"), 0)
}

// The calls are those that each shipper's source and manual show. None of the shippers is run.
func TestTheStartOfFilebeatLogstashAndConnect(t *testing.T) {
	r := shipping(t)
	s := r.Ship()
	root := s.Send(http.StatusOK, "GET", "/", "")
	want(t, "the number of fields that Java's client requires", len(root.Get("[name,cluster_name,cluster_uuid,tagline,version.build_hash,version.build_date,version.build_snapshot,"+
		"version.lucene_version,version.minimum_wire_compatibility_version,version.minimum_index_compatibility_version]").Array()), 10)
	rig.WantJSON(t, root.Get("[version.number,version.build_flavor,tagline]").Raw, `["8.19.0","default","You Know, for Search"]`)
	want(t, "the licence", s.Send(http.StatusOK, "GET", "/_license?human=false", "").Get("license.status").Str, "active")
	for _, call := range []string{
		"200 GET /_ilm/policy/filebeat", "200 PUT /_ilm/policy/filebeat", "200 HEAD /_index_template/filebeat-8", "200 PUT /_index_template/filebeat-8",
		"200 GET /_data_stream/filebeat-8", "200 PUT /_data_stream/filebeat-8",
		"200 HEAD /", "200 GET /_xpack", "200 HEAD /_template/logstash", "200 PUT /_template/logstash", "404 HEAD /~logstash", "200 PUT /%3C~logstash-%7Bnow%2Fd%7D-000001%3E",
		"404 HEAD /~connect", "200 PUT /~connect", "200 GET /~connect/_mapping", "200 PUT /~connect/_mapping",
	} {
		var status int
		var method, path string
		_, err := fmt.Sscan(call, &status, &method, &path)
		rig.Must(t, err)
		s.Send(status, method, path, map[string]string{"PUT": "{}"}[method])
	}
	wantText(t, s.Log(), "a shipper's index template is not installed", "a shipper's lifecycle policy is not installed")
	want(t, "the number of such calls that reached the engine", r.EngineGate.Count("template")+r.EngineGate.Count("_ilm")+r.EngineGate.Count("_license"), 0)

	bulk := gzipped(t, ndjson(`{"create":{"_index":"`+r.Name("logstash")+`","_id":null,"routing":null}}`, `{"message":"hello"}`))
	reply := s.Send(http.StatusOK, "POST", "/_bulk?filter_path=errors,items.*.error,items.*.status", bulk, "Content-Encoding", "gzip")
	rig.WantJSON(t, reply.Get("[errors,items.#.create.status]").Raw, `[false,[201]]`)
	reply = s.Send(http.StatusOK, "POST", "/_bulk?timeout=1m", ndjson(`{"index":{"_index":"~connect","_id":"t+0+5","version":5,"version_type":"external"}}`, `{}`),
		"Accept", version7, "Content-Type", "application/vnd.elasticsearch+x-ndjson; compatible-with=7")
	rig.WantJSON(t, reply.Get("items.0.index.[_type,_id,status]").Raw, `["_doc","t+0+5",201]`)
	wantValues(t, r.Docs("logstash"), "message", "hello")
}
