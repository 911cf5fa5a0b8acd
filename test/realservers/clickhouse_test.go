//go:build integration

package realservers

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"indexer/test/rig"
)

func withClickHouse(t *testing.T) (*rig.Rig, *rig.ClickHouse) {
	r := rig.New(t)
	r.WithoutRepositories()
	r.OpenGateway()
	return r, r.UseClickHouse()
}

// wantColumns checks the one table that there is, with each column as its name, type and origin.
func wantColumns(t *testing.T, s *rig.Shipper, columns ...string) {
	t.Helper()
	var got []string
	for _, c := range gjson.Get(s.Want(http.StatusOK, "GET", "/schemas"), "tables.#.columns|@flatten").Array() {
		got = append(got, strings.NewReplacer("Nullable(", "", ")", "", "Array(", "[]", "(9, 'UTC'", "").Replace(fmt.Sprint(c.Get("name"), " ", c.Get("type"), " ", c.Get("origin"))))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(columns, "\n"); got != want {
		t.Errorf("the columns are\n%s\nwant\n%s", got, want)
	}
}

func wantReasons(t *testing.T, reply gjson.Result, parts ...string) {
	t.Helper()
	reasons := reply.Get("items.#.*.error.reason").Array()
	for i, part := range parts {
		if len(reasons) != len(parts) || !strings.Contains(reasons[i].Str, part) {
			t.Fatalf("the reasons are %s, want %q", reasons, parts)
		}
	}
}

func TestATableIsMadeFromItsFirstDocumentsAndGrows(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("logs", "clickhouse")
	s := r.Ship()
	s.Index("logs", "[201,201]",
		`{"@timestamp":"2026-01-05T10:00:00.123456789+02:00","late":null,"none":[],"n":1,"mixed":1,"user":{"name":"é\n","tags":"one","ids":[1,null,3]},"ok":true,"day":"2026-01-05"}`,
		`{"mixed":0.1,"user.tags":["a","b"],"day":"soon","items":[{"sku":"x","parts":[[1],2]},{"qty":2}],"big":18446744073709551615}`)
	s.Index("logs", "[201]", `{"late":"here","n":1.5,"user":{"tags":"single"}}`)
	wantColumns(t, s, "_id String built-in", "@timestamp DateTime64 inference", "n Float64 inference", "mixed Float64 inference", "user.name String inference",
		"user.tags []String inference", "user.ids []Int64 inference", "ok Bool inference", "day String inference", "items.sku []String inference",
		"items.parts []String inference", "items.qty []Int64 inference", "big UInt64 inference", "late String inference")
	ch.WantRows("SELECT * FROM `~logs` ORDER BY n",
		`["0","2026-01-05 08:00:00.123456789",1,1,"é\n",["one"],[1,null,3],true,"2026-01-05",[],[],[],null,null]`,
		`["0",null,1.5,null,null,["single"],[],null,null,[],[],[],null,"here"]`,
		`["1",null,null,0.1,null,["a","b"],[],null,"soon",["x",null],["[[1],2]",null],[null,2],18446744073709551615,null]`)
	r.WantIDs("logs")

	ch.Query("DROP TABLE `~logs`")
	s.Index("logs", "[201]", `{"n":1}`)
	ch.WantRows("SELECT * FROM `~logs`", `["0",1]`)
}

func TestAValueThatDoesNotFitFailsAloneAndIsNeverChanged(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("a", "clickhouse", `SCHEMA_OVERRIDES={"small":"byte","addr":"IP"}`)
	s := r.Ship()
	s.Index("a", "[201]", `{"id":9007199254740993,"f":0.5,"at":"2026-01-05","ok":true,"small":1,"s":"x","o":{"p":1}}`)
	bad := []string{
		`{"id":1.5}`, `{"id":"007"}`, `{"id":9223372036854775808}`, `{"f":9007199254740993}`, `{"f":1e999}`, `{"f":1e-999}`, `{"f":"NaN"}`, `{"small":128}`, `{"small":1.5}`,
		`{"at":"1850-01-01"}`, `{"at":"2026-02-30"}`, `{"at":"2026-01-05T10:00:00.1234567891Z"}`, `{"at":1767607200}`, `{"ok":1}`, `{"addr":"host"}`,
		`{"s":["x","y"]}`, `{"s":{"null":1}}`, `{"o":1}`, `{"x":1,"x":2}`, `{"new":1,"_id":"own"}`, `{"a..b":1}`, `{"cut":`,
		`{"s":"\ud800"}`, `{"at":"2026-01-05T10:00:00,1234567891Z"}`, `{"many":[` + strings.Repeat("0,", 100_000) + `0]}`,
	}
	reply := s.Index("a", "["+strings.Repeat("400,", len(bad))+"201]", append(bad, `{"id":"-5","f":3,"small":2.0,"s":[7.10],"ok":"false"}`)...)
	if reason := reply.Get("items.0.index.error.reason").Str; reason != `field "id" is a number that does not fit its column of type Nullable(Int64) (from the inference)` {
		t.Errorf("the reason is %s", reason)
	}
	ch.WantRows("SELECT * FROM `~a` ORDER BY _id", `["0",9007199254740993,0.5,"2026-01-05 00:00:00.000000000",true,1,"x",1]`, `["25",-5,3,null,false,2,"7.10",null]`)
}

func TestAnOverrideBeatsAMappingWhichOutlastsARestartAndBeatsInference(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("a", "clickhouse", `SCHEMA_OVERRIDES={"fields":{"geoip.location":{"type":"geo_point"},"products.manufacturer":{"type":"text"},"code":{"type":"keyword[]"}}}`)
	s := r.Ship()
	s.Send(http.StatusNotFound, "GET", "/~a/_mapping", "")
	s.Send(http.StatusOK, "PUT", "/~a", `{"mappings":{"properties":{"code":{"type":"long"},"n":{"type":"short"},"ms":{"type":"date"}}}}`)
	s.Send(http.StatusBadRequest, "PUT", "/~a", "")
	s.Send(http.StatusOK, "PUT", "/~a/_mapping", `{"properties":{"sec":{"type":"date","format":"epoch_second"},"raw":{"type":"object","enabled":false}}}`)
	s.Kill()

	s = r.Ship()
	s.Send(http.StatusOK, "HEAD", "/~a", "")
	point := func(text string) string { return `{"geoip":{"location":` + text + `}}` }
	s.Index("a", "[201,201,201,201,201,201,400,400]", `{"code":7,"n":1,"ms":1767607200001,"sec":"1767607200.5","raw":{"any":[1,{}]},"products":{"manufacturer":5},"other":1}`,
		point(`{"lat":43.6,"lon":-79.4}`), point(`"43.6, -79.4"`), point(`[-79.4,43.6]`), point(`"POINT (-79.4 43.6)"`), point(`{"type":"Point","coordinates":[-79.4,43.6]}`),
		point(`[43.6,-179.4]`), point(`"dpz83d"`))
	wantColumns(t, s, "_id String built-in", "code []String override", "n Int16 mapping", "ms DateTime64 mapping", "sec DateTime64 mapping", "raw String mapping",
		"products.manufacturer String override", "other Int64 inference", "geoip.location.lat Float64 override", "geoip.location.lon Float64 override")
	ch.WantRows("SELECT code, ms, sec, raw FROM `~a` WHERE _id = '0'", `[["7"],"2026-01-05 10:00:00.001000000","2026-01-05 10:00:00.500000000","{\"any\":[1,{}]}"]`)
	ch.WantRows("SELECT count() FROM `~a` WHERE `geoip.location.lat` = 43.6 AND `geoip.location.lon` = -79.4", "[5]")
	rig.WantJSON(t, s.Send(http.StatusOK, "GET", "/~a/_mapping", "").Get("*.mappings.properties.[code.type,n.type,other.type,geoip.properties.location]").Raw,
		`["keyword","short","long",{"type":"geo_point"}]`)
	if reply := s.Send(http.StatusBadRequest, "PUT", "/~a/_mapping", `{"properties":{"other":{"type":"keyword"}}}`); !strings.Contains(reply.Raw, "cannot be changed") {
		t.Errorf("the reply is %s", reply.Raw)
	}
}

func TestNamesStayTextAndColumnsHaveALimit(t *testing.T) {
	r, ch := withClickHouse(t)
	r.Set("CLICKHOUSE_MAX_COLUMNS", "5")
	r.AddRoute("*", "clickhouse")
	s := r.Ship()
	const index = "o'd`d.%5Bx%5D"
	reply := s.Index(index, "[201,400,201]", "{\"a` String); DROP TABLE x; --\":1,\"b\\\\\":2,\"{c:String} '?\":3}", `{"d":1,"e":1}`, `{"é 😀":1}`)
	wantReasons(t, reply, "MAESTRO_CLICKHOUSE_MAX_COLUMNS")
	ch.WantRows("SELECT DISTINCT table FROM system.columns WHERE database = currentDatabase()", "[\"~o'd`d.[x]\"]")
	ch.WantRows("SELECT name FROM system.columns WHERE database = currentDatabase() ORDER BY position",
		`["_id"]`, "[\"a` String); DROP TABLE x; --\"]", `["b\\"]`, `["{c:String} '?"]`, `["é 😀"]`)
}

func TestIndicesShareTheCommonTable(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("app-*", "clickhouse", "COMMON_TABLE=true")
	s := r.Ship()
	s.Index("app-1", "[201]", `{"a":1}`)
	s.Index("app-2", "[201,400]", `{"a":2,"b":"x"}`, `{"a":"text"}`)
	ch.WantRows("SELECT _index, a, b FROM indexer_common ORDER BY a", `["~app-1",1,null]`, `["~app-2",2,"x"]`)
	s.Send(http.StatusOK, "HEAD", "/~app-2", "")
	s.Send(http.StatusNotFound, "HEAD", "/~app-3", "")
}

func TestATableOfTheUsersOwnKeepsItsTypesAndDefaults(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("own", "clickhouse")
	ch.Query("CREATE TABLE `~own` (at DateTime('UTC'), level LowCardinality(String) DEFAULT 'info', n UInt8, tags Array(String), u UUID) ENGINE = MergeTree ORDER BY at")
	r.Ship().Index("own", "[201,201,400,400,400]", `{"at":"2026-01-05T10:00:00Z","n":1,"tags":["a"]}`, `{"level":"warn","n":2,"more":true}`,
		`{"at":"2026-01-05T10:00:00.5Z"}`, `{"n":-1}`, `{"u":"x"}`)
	ch.WantRows("SELECT at, level, tags, more FROM `~own` ORDER BY n", `["2026-01-05 10:00:00","info",["a"],null]`, `["1970-01-01 00:00:00","warn",[],true]`)
}

func TestARowThatTheTableRefusesFailsAlone(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("own", "clickhouse")
	ch.Query("CREATE TABLE `~own` (n Int64, twice Int64 MATERIALIZED 2 * n, CONSTRAINT positive CHECK n >= 0) ENGINE = MergeTree PARTITION BY n ORDER BY n")
	documents := []string{`{"n":-1}`, `{"n":1}`, `{"twice":1}`, `{"host":{"ip":["a","b"],"mac":["c"]}}`}
	for n := range 120 {
		documents = append(documents, fmt.Sprintf(`{"n":%d}`, n))
	}
	s := r.Ship()
	wantReasons(t, s.Index("own", "[400,201,400,400,201]", documents[:5]...), "VIOLATED_CONSTRAINT", "MATERIALIZED", "share_nested_offsets = 0")
	s.Index("own", "["+strings.Repeat("201,", 119)+"201]", documents[4:]...)
	ch.WantRows("SELECT count() FROM `~own`", "[122]")
}

func TestAValueThatAComputedColumnRefusesFailsAlone(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("*", "clickhouse")
	s := r.Ship()
	for n, c := range []struct{ expression, good, bad, name string }{
		{"toIPv4(s)", "10.0.0.1", "-", "CANNOT_PARSE_IPV4"},
		{"s::Enum8('info' = 1)", "info", "debug", "UNKNOWN_ELEMENT_OF_ENUM"},
		{"base64Decode(s)", "YQ==", "!", "INCORRECT_DATA"},
		{"toInt64(s)", "1", "", "ATTEMPT_TO_READ_AFTER_EOF"},
		{"s::Array(Int8)", "[1]", "x", "CANNOT_READ_ARRAY_FROM_TEXT"},
		{"parseTimeDelta(s)", "1m", "x", "BAD_ARGUMENTS"},
	} {
		index := fmt.Sprint("t", n)
		ch.Query("CREATE TABLE `~" + index + "` (s String, computed MATERIALIZED " + c.expression + ") ENGINE = MergeTree ORDER BY s")
		good, bad := `{"s":"`+c.good+`"}`, `{"s":"`+c.bad+`"}`
		wantReasons(t, s.Index(index, "[201,400,201]", good, bad, good), "the table refuses the row with "+c.name)
		ch.WantRows("SELECT count() FROM `~"+index+"`", "[2]")
	}
}

func TestAViewThatRefusesARowGetsEachOtherOnce(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("a", "clickhouse")
	ch.Query("CREATE TABLE `~a` (_id String, s String) ENGINE = MergeTree ORDER BY _id")
	ch.Query("CREATE TABLE decoded (text String) ENGINE = MergeTree ORDER BY text")
	ch.Query("CREATE MATERIALIZED VIEW decoding TO decoded AS SELECT base64Decode(s) AS text FROM `~a`")
	s := r.Ship()
	wantReasons(t, s.Index("a", "[201,201,400,201]", `{"s":"YQ=="}`, `{"s":"Yg=="}`, `{"s":"!"}`, `{"s":"Yw=="}`), "a materialized view refuses the row with INCORRECT_DATA")
	ch.WantRows("SELECT text FROM decoded ORDER BY text", `["a"]`, `["b"]`, `["c"]`)

	ch.Query("DROP TABLE decoded")
	if reply := s.Send(http.StatusServiceUnavailable, "PUT", "/~a/_doc/late", `{"s":"YQ=="}`); !strings.Contains(reply.Raw, "TABLE") {
		t.Errorf("the reply is %s", reply.Raw)
	}
	ch.WantRows("SELECT count() <= 1 FROM `~a` WHERE _id = 'late'", "[1]")
}

func TestAMappingThatComesAfterItsColumnIsHonouredOrRefused(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("own", "clickhouse")
	r.AddRoute("*", "clickhouse", "COMMON_TABLE=true")
	s := r.Ship()
	declare := func(status int, index, field, mapping string) {
		t.Helper()
		s.Send(status, "PUT", "/~"+index+"/_mapping", `{"properties":{"`+field+`":`+mapping+`}}`)
	}
	const millis, seconds = `{"type":"date"}`, `{"type":"date","format":"epoch_second"}`
	s.Index("own", "[201]", `{"n":1,"at":"2026-01-05T10:00:00Z","s":"x"}`)
	declare(http.StatusOK, "own", "n", `{"type":"long"}`)
	declare(http.StatusOK, "own", "at", millis)
	declare(http.StatusOK, "own", "s", `{"type":"ip"}`)
	declare(http.StatusBadRequest, "own", "at", seconds)
	declare(http.StatusBadRequest, "own", "s", `{"type":"flattened"}`)
	s.Index("own", "[400,400,201]", `{"n":1.5}`, `{"s":"host"}`, `{"n":9007199254740993,"at":1767607200000}`)
	ch.WantRows("SELECT n, at FROM `~own` ORDER BY n", `[1,"2026-01-05 10:00:00.000000000"]`, `[9007199254740993,"2026-01-05 10:00:00.000000000"]`)

	// The first two are declared before there is a column to contradict.
	declare(http.StatusOK, "a", "at", millis)
	declare(http.StatusOK, "b", "at", seconds)
	s.Index("a", "[201]", `{"at":1767607200000}`)
	s.Index("b", "[201]", `{"at":1767607200}`)
	declare(http.StatusBadRequest, "c", "at", seconds)
	ch.WantRows("SELECT at, count() FROM indexer_common GROUP BY at", `["2026-01-05 10:00:00.000000000",2]`)
}

func TestAHugeDocumentDoesNotHoldUpTheOthers(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("*", "clickhouse")
	var long, sparse []string
	for n := range 990 {
		long, sparse = append(long, fmt.Sprintf(`"%0250d":1`, n)), append(sparse, fmt.Sprintf(`{"k%d":1}`, n))
	}
	s := r.Ship()
	object := func(members []string) string { return "{" + strings.Join(members, ",") + "}" }
	wantReasons(t, s.Index("wide", "[400,201,400,201]", object(long), object(long[:500]), object(long[500:]), `{}`), "max_query_size", "max_query_size")
	ch.WantRows("SELECT count() FROM `~wide`", "[2]")
	// Their nulls make more than one batch.
	s.Index("sparse", "["+strings.Repeat("201,", 59)+"201]", slices.Repeat([]string{`{"a":[` + strings.Join(sparse[:100], ",") + "]}"}, 60)...)
	ch.WantRows("SELECT count(), uniqExact(_id), sum(`a.k99`[100]) FROM `~sparse`", "[60,60,60]")
}

func TestAMappedDateMeansWhatItDoesInTheEngine(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("a", "clickhouse")
	s := r.Ship()
	for _, wrong := range []string{`{"properties":{"a":{"type":"Keyword"}}}`, `{"properties":{"a":"keyword"}}`, `{"event":{"properties":{}}}`} {
		s.Send(http.StatusBadRequest, "PUT", "/~a/_mapping", wrong)
	}
	s.Send(http.StatusOK, "PUT", "/~a/_mapping", `{"_doc":{"properties":{"basic":{"type":"date","format":"yyyyMMdd||epoch_millis"},"plain":{"type":"date"},`+
		`"seconds":{"type":"date","format":"yyyy-MM-dd HH:mm:ss||epoch_second||epoch_millis"},"swapped":{"type":"date","format":"yyyy-dd-MM"}}}}`)
	s.Index("a", "[201,400]", `{"basic":"20260105","seconds":1767607200,"swapped":"2026-01-05","message":"2026-01-05 10:00:00"}`, `{"plain":"2026"}`)
	ch.WantRows("SELECT basic, seconds, swapped, message FROM `~a`", `["20260105","2026-01-05 10:00:00.000000000","2026-01-05","2026-01-05 10:00:00"]`)
}

func TestNoInsertComesBetweenTheCheckOfAColumnAndItsWidening(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("a", "clickhouse")
	s := r.Ship()
	s.Index("a", "[201]", `{"n":1}`)
	var late sync.WaitGroup
	ch.Gate.Set(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		body, _ := io.ReadAll(request.Body)
		if request.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("MODIFY COLUMN")) {
			late.Go(func() { s.Index("a", "[400]", `{"n":9007199254740993}`) })
			time.Sleep(500 * time.Millisecond)
		}
		next.ServeHTTP(w, request)
	})
	s.Index("a", "[201]", `{"n":0.5}`)
	late.Wait()
	ch.WantRows("SELECT n FROM `~a` ORDER BY n", "[0.5]", "[1]")
}

func TestReplicasCreateAndAlterAtOnce(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("a", "clickhouse")
	replicas := []*rig.Shipper{r.Ship(), r.Ship(), r.Ship()}
	var writers sync.WaitGroup
	for w := range 9 {
		writers.Go(func() {
			for round := range 4 {
				// One writer widens a column under the others.
				s, n := replicas[w%3], map[bool]string{true: "0.5", false: "1"}[w == 4 && round == 2]
				s.Index("a", "[201]", fmt.Sprintf(`{"n":%s,"own%d":1,"round%d":1}`, n, w, round))
			}
		})
	}
	writers.Wait()
	ch.WantRows("SELECT count(), sum(n), sum(own0), sum(own8), sum(round3) FROM `~a`", "[36,35.5,4,4,9]")
}

func TestADocumentForBothIsASuccessOnlyOnceBothHaveIt(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddRoute("both", "clickhouse,elasticsearch")
	s := r.Ship()
	s.Send(http.StatusOK, "PUT", "/~both", `{"mappings":{"properties":{"n":{"type":"integer"}}}}`)
	generated := s.Send(http.StatusCreated, "POST", "/~both/_doc", `{"n":1}`).Get("_id").Str
	s.Index("both", "[400]", `{"n":"text"}`)

	ch.Gate.Set(rig.When("INSERT", rig.Drop))
	s.Send(http.StatusServiceUnavailable, "PUT", "/~both/_create/again", `{"n":2}`)
	ch.Gate.Set(nil)
	s.Send(http.StatusConflict, "PUT", "/~both/_create/again", `{"n":2}`)
	s.Send(http.StatusConflict, "PUT", "/~both/_doc/again?if_seq_no=99&if_primary_term=1", `{"n":5}`)

	r.EngineGate.Set(rig.Drop)
	s.Send(http.StatusServiceUnavailable, "POST", "/~both/_doc", `{"n":3}`)
	r.EngineGate.Set(nil)
	reply := s.Send(http.StatusOK, "POST", "/~both/_bulk", "{\"update\":{\"_id\":\"again\"}}\n{\"doc\":{\"n\":4}}\n{\"delete\":{\"_id\":\"again\"}}\n")
	wantReasons(t, reply, "append-only", "append-only")
	r.WantIDs("both", generated, "again")
	ch.WantRows("SELECT _id, n, toTypeName(n) FROM `~both` ORDER BY n", `["`+generated+`",1,"Nullable(Int32)"]`, `["again",2,"Nullable(Int32)"]`)
}

func TestAnActionThatTheEngineCannotParseFailsAlone(t *testing.T) {
	r, _ := withClickHouse(t)
	reply := r.Ship().Send(http.StatusOK, "POST", "/~a/_bulk", strings.Join([]string{
		`{"index":{"_id":"1"}}`, `{}`, `{"update":{"_id":"1"}}`, `{"name":"x"}`, `{"index":{"_id":"2"}}`, `{}`, `{"index":{"_id":"3","version":1}}`, `{}`, `{"delete":{"_id":"1"}}`,
	}, "\n"))
	rig.WantJSON(t, reply.Get("items.#.*.status").Raw, "[201,400,201,400,200]")
	r.WantIDs("a", "2")
}

func TestAnUpdateCannotReadItsDocument(t *testing.T) {
	r, _ := withClickHouse(t)
	r.Put("a", "1", `{"secret":"private"}`)
	const update = `{"update":{"_id":"1","_source":true}}` + "\n"
	reply := r.Ship().Send(http.StatusOK, "POST", "/~a/_bulk?_source=true&filter_path=items.*.get",
		update+`{"doc":{"n":1},"_source":true}`+"\n"+update+`{"\u0073cript":"Debug.explain(ctx._source)"}`)
	wantReasons(t, reply, "scripted updates are not supported")
	if strings.Contains(reply.Raw, "private") {
		t.Errorf("the reply is %s", reply.Raw)
	}
	r.WantDoc("a", "1", `{"secret":"private","n":1}`)
}

func TestAPipelineAppendsToATableAndWaitsOutItsOutage(t *testing.T) {
	r, ch := withClickHouse(t)
	r.AddPipeline("p", 1, "SINK=clickhouse", "TRANSFORM="+rig.SpreadTransform, `SCHEMA_OVERRIDES={"ip":"ip[]"}`, "INDEX_MAPPING_FILE="+r.File(`{"properties":{"n":{"type":"byte"}}}`))
	p := r.Start()
	ch.Gate.Set(rig.Drop)
	r.Produce("p", rig.Keyed("a", `{"n":1,"ip":"10.0.0.1"}`), rig.Keyed("b", `{"n":300}`), rig.Keyed("a", ""), rig.Keyed("c", `{"ip":["::1","8.8.8.8"]}`))
	p.AwaitLog(`"dependency":"table ` + r.Name("p"))
	ch.Gate.Set(nil)
	r.Settle("p")
	ch.WantRows("SELECT _id, n, ip FROM `~p` ORDER BY _id", `["a",1,["10.0.0.1"]]`, `["c",null,["::1","8.8.8.8"]]`)
	r.WantLetters("p", "Nullable(Int8) (from the mapping)", "append-only")
	if code, out := r.Command("check"); code != 0 || !strings.Contains(out, "answers, as version 2") {
		t.Errorf("check exits with %d:\n%s", code, out)
	}
}
