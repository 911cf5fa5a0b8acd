package blackbox

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/test/rig"
)

var keyed = rig.Keyed

// piping returns a rig whose service has no repository.
func piping(t *testing.T) *rig.Rig {
	r := rig.New(t)
	r.WithoutRepositories()
	r.RequireToken()
	return r
}

// numbered returns records with the keys k0, k1 and so on, each with its number as n.
func numbered(count int) (keys []string, records []*kgo.Record) {
	for n := range count {
		keys = append(keys, fmt.Sprint("k", n))
		records = append(records, keyed(keys[n], fmt.Sprintf(`{"n":%d}`, n)))
	}
	return keys, records
}

// wantValues checks one field of every document, in any order.
func wantValues(t *testing.T, docs map[string]string, field string, values ...string) {
	t.Helper()
	var got []string
	for _, doc := range docs {
		got = append(got, gjson.Get(doc, field).String())
	}
	want(t, "the documents' "+field, fmt.Sprint(slices.Sorted(slices.Values(got))), fmt.Sprint(slices.Sorted(slices.Values(values))))
}

const integerN = `{"mappings":{"properties":{"n":{"type":"integer"}}}}`

func TestTenAddressRecordsGiveACountOfTen(t *testing.T) {
	r := piping(t)
	r.AddPipeline("hosts", 1, "INDEX_MAPPING_FILE="+r.File(`{"properties":{"ip_address":{"type":"ip"}}}`))
	var values []any
	for n, address := range []string{
		`"192.168.1.1"`, `["192.168.1.2", "10.0.0.5"]`, `"10.0.0.1"`, `["10.0.0.2", "8.8.8.8"]`, `"172.16.0.1"`,
		`["172.16.0.2", "192.168.1.1"]`, `"8.8.8.8"`, `["8.8.4.4", "10.0.0.5"]`, `"192.168.2.1"`, `["192.168.2.2", "8.8.4.4"]`,
	} {
		values = append(values, fmt.Sprintf(`{ "id": "%d", "ip_address": %s } `, n+1, address))
	}
	r.Publish("hosts", values...)
	p := r.Start()
	r.Settle("hosts")
	wantValues(t, r.Docs("hosts"), "id", strings.Fields("1 2 3 4 5 6 7 8 9 10")...)
	want(t, "the mapping", r.Must("GET", r.Path("hosts")+"/_mapping", "").Get("*.mappings.properties.ip_address.type").Str, "ip")
	r.WantLetters("hosts")
	awaitStatus(t, p, `pipelines.0.[name,state,lag,thisReplica.counts.indexed,failures] -> ["hosts","running",0,10,[]]`,
		`pipelines.0.group -> "`+r.Name("maestro-hosts")+`"`, `deadLetterTopics.0.letters -> 0`)
	p.AwaitMetrics(`pipeline_state{pipeline="hosts",state="running"} 1`, `pipeline_lag_messages{pipeline="hosts",topic="`+r.Name("hosts")+`"} 0`,
		`records_total{outcome="indexed",repository="hosts",topic="`+r.Name("hosts")+`",via="kafka"} 10`)
}

func TestATransformDeletesOrIgnoresATombstone(t *testing.T) {
	tryTombstones(t, `const _id = decodeUtf8(new Uint8Array(meta.kafka.key)); meta.kafka.op === "delete" ? {_id} : {_id, n: arg.n}`,
		rig.SpreadTransform, `const transform = (record, {kafka}) => (kafka.op === "delete" ? [] : record)`)
}

// The scripts are those of Mach5's manual. They are not ours to ship, so this reads them from beside the checkout.
func TestMach5sThreeTransformsRunUnchanged(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(rig.Root, "..", "shared", "seeds", "000_*"))
	if len(pages) == 0 {
		t.Skip("the scripts are not there")
	}
	page, err := os.ReadFile(pages[0])
	rig.Must(t, err)
	scripts := regexp.MustCompile(`(?ms)^function transform.*?^}\n(?:\nconst rec.*?\nrec\n)?`).FindAllString(string(page), -1)
	want(t, "the number of scripts", len(scripts), 3)
	wantText(t, scripts[0], "const rec")
	tryTombstones(t, scripts[0], scripts[1], scripts[2])
}

func tryTombstones(t *testing.T, branching, spread, ignoring string) {
	r := piping(t)
	r.AddPipeline("branching", 1, "TRANSFORM="+branching)
	r.AddPipeline("spread", 1, "TRANSFORM_FILE="+r.File("\ufeff"+strings.ReplaceAll(spread, "\n", "\r\n")))
	r.AddPipeline("ignoring", 1, "TRANSFORM="+ignoring, "ID=key")
	r.Start()
	for _, name := range []string{"branching", "spread", "ignoring"} {
		r.Send(name, keyed("a", `{"n":1}`), keyed("é", "{\r\n \"n\": 9007199254740993\r\n}"), keyed("c", `{"n":3}`), keyed("a", ""),
			&kgo.Record{Key: []byte("c"), Value: []byte{}}, keyed("never", ""), keyed("", ""))
		r.WantDoc(name, "é", `{"n":9007199254740993}`)
	}
	for _, name := range []string{"branching", "spread"} {
		r.WantIDs(name, "é")
		r.WantLetters(name, "tombstone without a key")
	}
	r.WantIDs("ignoring", "a", "é", "c")
	r.WantLetters("ignoring")
}

func TestARecordThatATransformFailsOnIsDeadLetteredAlone(t *testing.T) {
	r := piping(t)
	r.AddPipeline("p", 1, "ID=field:a.b", `TRANSFORM=function transform(record, {kafka}) {
		if (kafka.op === "delete") return {_id: "x", also: 1};
		if (record?.secret) throw new Error(record.secret);
		while (record?.spin);
		return record?.many ?? record;
	}`)
	p := r.Start()
	r.Send("p", keyed("", `{"a":{"b":"nested"}}`), keyed("", `{"secret":"private"}`), keyed("", `{"secret":"private"}`), keyed("", `{"spin":true}`),
		keyed("k", ""), keyed("k", "null"), keyed("", `{"many":[{"a.b":7},{"_id":"own","a":{"b":"loses"}}]}`), keyed("", `{"many":[]}`),
		keyed("", `{"a":{}}`), keyed("", `{"_id":[1]}`))
	r.WantIDs("p", "nested", "7", "own")
	r.WantDoc("p", "own", `{"a":{"b":"loses"}}`)
	r.WantLetters("p", "threw at line 3: Error: private", "private", "ran for over 1s at line 4", "an _id and no other field", "the transform gave null",
		"the id field a.b is missing", "_id is an array")

	list := p.Want(http.StatusOK, "GET", "/pipelines")
	rig.WantJSON(t, gjson.Get(list, "pipelines.0.failures.#.[partition,firstOffset,lastOffset,count]").Raw,
		`[[0,9,9,1],[0,8,8,1],[0,5,5,1],[0,4,4,1],[0,3,3,1],[0,1,2,2]]`)
	rig.WantJSON(t, gjson.Get(list, "pipelines.0.thisReplica.counts.[indexed,skipped,deadLettered]").Raw, `[3,1,7]`)
	wantText(t, list, "the transform threw at line 3")
	wantNoText(t, list+p.Log(), "private")
}

func TestATombstoneWithoutATransformFollowsItsSetting(t *testing.T) {
	r := piping(t)
	r.AddPipeline("unset", 1, "ID=key")
	r.AddPipeline("delete", 1, "ID= Key", "TOMBSTONES=Delete")
	r.AddPipeline("ignore", 1, "ID=key", "TOMBSTONES=ignore")
	r.Start()
	for _, name := range []string{"unset", "delete", "ignore"} {
		r.Send(name, keyed("a", `{}`), keyed("b", `{}`), keyed("a", ""), keyed("b", "null"), keyed("", ""), keyed("", `{}`))
	}
	const notAnObject, keyless, noID = "is JSON, but not an object", "tombstone without a key", "the key, which is the id, is missing"
	r.WantIDs("unset", "a", "b")
	r.WantLetters("unset", "set MAESTRO_PIPELINES_0_TOMBSTONES to delete or ignore", notAnObject, keyless, noID)
	r.WantIDs("delete", "b")
	r.WantLetters("delete", notAnObject, keyless, noID)
	r.WantIDs("ignore", "a", "b")
	r.WantLetters("ignore", notAnObject, noID)
}

func TestAnOffsetIDSurvivesRedeliveryAndARecreatedTopic(t *testing.T) {
	r := piping(t)
	prefix := r.AddPipeline("p", 1, "TRANSFORM=[arg, arg]")
	at := time.UnixMilli(1767607200000)
	r.Produce("p", &kgo.Record{Timestamp: at, Key: []byte("k"), Value: []byte(`{"n":1}`)})
	p := r.Start()
	r.Settle("p")
	p.Stop()
	// Were this format to change, a redelivery across an upgrade would make duplicates.
	id := r.Name("p") + ":0:0:2sm52ulolax47"
	r.WantIDs("p", id, id+":1")

	r.Set(prefix+"GROUP_ID", r.Name("again"))
	p = r.Start()
	awaitStatus(t, p, `pipelines.0.thisReplica.counts.indexed -> 2`)
	want(t, "the number of documents", len(r.Docs("p")), 2)
	p.Stop()

	r.DeleteTopic("p")
	rig.Eventually(t, func() error { _, err := r.Admin.CreateTopic(t.Context(), 1, -1, nil, r.Name("p")); return err })
	rig.Must(t, r.NewClient().ProduceSync(t.Context(), &kgo.Record{Topic: r.Name("p"), Timestamp: at, Key: []byte("k"), Value: []byte(`{"n":2}`)}).FirstErr())
	r.Set(prefix+"GROUP_ID", r.Name("anew"))
	awaitStatus(t, r.Start(), `pipelines.0.thisReplica.counts.indexed -> 2`)
	wantValues(t, r.Docs("p"), "n", "1", "1", "2", "2")
}

func TestAnUpsertMergesFieldsAndTheNewestWins(t *testing.T) {
	r := piping(t)
	r.CreateIndex("p", integerN)
	r.AddPipeline("p", 2, "ID=key", "OPERATION=upsert", "TOMBSTONES=delete")
	r.Produce("p", keyed("a", `{"n":1,"o":{"x":1,"l":[1,2]}}`), keyed("a", `{"n":"bad","spoilt":true}`), keyed("a", `{"n":"bad too"}`), keyed("b", `{"old":1}`), keyed("b", ""), keyed("b", `{"new":1}`))
	r.Start()
	r.Settle("p")
	r.Send("p", keyed("a", `{"o":{"y":2,"l":[3]},"z":null}`), keyed("gone", `{"n":1}`), keyed("gone", ""))
	late := func(key, value string) *kgo.Record {
		record := sent(1, -time.Minute, []byte(value))
		record.Key = []byte(key)
		return record
	}
	r.Send("p", late("a", `{"n":0,"z":0,"late":true}`), late("b", `{"old":2}`), late("gone", `{"n":0}`))
	r.WantIDs("p", "a", "b")
	r.WantDoc("p", "a", `{"n":1,"o":{"x":1,"y":2,"l":[3]},"z":null,"late":true}`)
	r.WantDoc("p", "b", `{"new":1}`)
	r.WantLetters("p", `field "n" does not fit`, `field "n" does not fit`)
}

func TestACreateLeavesTheFirstDocument(t *testing.T) {
	r := piping(t)
	r.CreateIndex("p", integerN)
	r.AddPipeline("p", 1, "ID=key", "OPERATION=create", "TOMBSTONES=delete")
	r.Produce("p", keyed("a", `{"n":"bad"}`), keyed("a", `{"n":1}`), keyed("a", `{"n":2}`), keyed("b", `{"n":1}`), keyed("b", ""), keyed("b", `{"n":2}`))
	p := r.Start()
	r.Settle("p")
	r.Send("p", keyed("a", `{"n":3}`))
	r.WantDoc("p", "a", `{"n":1}`)
	r.WantDoc("p", "b", `{"n":2}`)
	r.WantLetters("p", "does not fit")
	awaitStatus(t, p, `pipelines.0.thisReplica.counts.[indexed,superseded,failed] -> [2,3,1]`)
}

func TestACreateAppendsToAnAliasOfSeveralIndices(t *testing.T) {
	r := piping(t)
	r.CreateIndex("old", `{"aliases":{"`+r.Name("p")+`":{}}}`)
	r.CreateIndex("new", `{"aliases":{"`+r.Name("p")+`":{"is_write_index":true}}}`)
	r.AddPipeline("p", 1, "ID=key", "OPERATION=create", "TOMBSTONES=delete")
	r.Start()
	r.Send("p", keyed("a", `{"n":1}`), keyed("a", `{"n":2}`), keyed("a", ""))
	r.WantDoc("new", "a", `{"n":1}`)
	r.WantIDs("old")
	r.WantLetters("p", "nothing can be deleted")
}

func TestMappingErrorsCanBeCountedAndSkipped(t *testing.T) {
	r := piping(t)
	r.CreateIndex("p", integerN)
	r.AddPipeline("p", 1, "ID=key", "IGNORE_MAPPING_ERRORS=yes")
	p := r.Start()
	r.Send("p", keyed("a", `{"n":"private"}`), keyed("b", `{"n":1}`), keyed("c", "garbage"))
	r.WantIDs("p", "b")
	r.WantLetters("p", "not valid JSON")
	awaitStatus(t, p, `pipelines.0.thisReplica.counts.[indexed,skipped,failed,deadLettered] -> [1,1,0,1]`)
	wantText(t, p.Log(), `"msg":"record skipped","repository":"p","id":"a"`)
	wantNoText(t, p.Log(), "private")
}

func TestAPipelineSharesATopicWithARepository(t *testing.T) {
	r := rig.New(t)
	r.RequireToken()
	r.CreateTopic(rig.LyricTopic, 1)
	r.AddPipeline("audit", 0, "TOPIC="+r.Name(rig.LyricTopic), "DLQ="+r.Name(rig.LyricTopic+"-dlq"), "ID=field:systemId")
	p := r.Start()
	r.Deliver(rig.LyricTopic, donor("A").Event("insert"), donor("B").Event("delete"), "garbage")
	r.WantIDs(rig.Clinical, "A")
	r.AwaitIDs("audit", "A", "B")
	awaitStatus(t, p, `topics.#(name=="`+r.Name(rig.LyricTopic)+`").thisReplica.counts.[indexed,deadLettered] -> [1,1]`, `pipelines.0.thisReplica.counts.deadLettered -> 1`)
	rig.WantJSON(t, gjson.Get(p.Want(http.StatusOK, "GET", "/dead-letters?repository=audit"), "deadLetters.#.repositories").Raw, `[["audit"]]`)
	p.Finish("/dead-letters/replay", `{"topic":"`+r.Name(rig.LyricTopic)+`"}`).Want("counts.failed=2")
	want(t, "the documents", fmt.Sprint(slices.Sorted(maps.Keys(r.Docs("audit")))), "[A B]")
}
