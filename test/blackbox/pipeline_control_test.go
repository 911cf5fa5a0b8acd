package blackbox

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/test/rig"
)

func in(partition int32, key string) *kgo.Record {
	return &kgo.Record{Partition: partition, Key: []byte(key), Value: []byte(`{}`)}
}

func TestTheStartAppliesOnlyWhereTheGroupHasNoOffset(t *testing.T) {
	r := piping(t)
	r.AddPipeline("latest", 3, "ID=key", "START_OFFSET=Latest", "PARTITION_OFFSETS= 1 : 1 ")
	r.AddPipeline("earliest", 2, "ID=key", "PARTITION_OFFSETS=0:1")
	r.Produce("latest", in(0, "old"), in(1, "before"), in(1, "from"))
	r.Produce("earliest", in(0, "before"), in(0, "from"), in(1, "first"))
	p := r.Start()
	r.AwaitIDs("latest", "from")
	r.AwaitIDs("earliest", "from", "first")
	r.Settle("latest", "earliest")
	p.Stop()

	// Partitions 0 and 2 have had no message since the start, and the fourth is new.
	_, err := r.Admin.CreatePartitions(t.Context(), 1, r.Name("latest"))
	rig.Must(t, err)
	r.Compress(kgo.NoCompression()) // A new client sees the new partition.
	r.Produce("latest", in(0, "meanwhile"), in(2, "meanwhile too"), in(3, "added"))
	r.Delete("latest", "from")
	r.Start()
	r.Settle("latest")
	r.WantIDs("latest", "meanwhile", "meanwhile too", "added")
}

func TestATopicThatIsMadeAnewAtOnceIsReadFromItsBeginning(t *testing.T) {
	r := piping(t)
	r.AddPipeline("p", 1, "ID=key", "START_OFFSET=latest")
	p := r.Start()
	r.Send("p", in(0, "a"), in(0, "b"))
	r.DeleteTopic("p")
	rig.Eventually(t, func() error { _, err := r.Admin.CreateTopic(t.Context(), 1, -1, nil, r.Name("p")); return err })
	r.Compress(kgo.NoCompression()) // A new client sees the new topic.
	r.Produce("p", in(0, "c"), in(0, "d"), in(0, "e"))
	r.AwaitIDs("p", "a", "b", "c", "d", "e")
	r.Settle("p")
	p.Stop()

	// This is what a replica leaves that is killed before it notices.
	r.Produce("p", in(0, "f"))
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: r.Name("p"), At: 4, LeaderEpoch: -1, Metadata: `{"format":1,"floor":0,"topicId":"AAAAAAAAAAAAAAAAAAAAAg"}`})
	rig.Eventually(t, func() error { return r.Admin.CommitAllOffsets(t.Context(), r.Name("maestro-p"), offsets) })
	r.Start().AwaitLog("a topic was made anew")
	r.AwaitIDs("p", "a", "b", "c", "d", "e", "f")
}

func TestAPipelineThatCannotStartSaysWhyAndStopsNoOther(t *testing.T) {
	r := piping(t)
	r.AddPipeline("good", 1, "ID=key")
	r.AddPipeline("missing", 0, "ID=key")
	r.AddPipeline("past", 1, "PARTITION_OFFSETS=0:120")
	r.AddPipeline("beside", 1, "PARTITION_OFFSETS=4:0")
	p := r.Launch()
	r.Send("good", keyed("k", `{}`))
	awaitStatus(t, p, `waitingFor.#.name -> ["pipeline beside","pipeline missing","pipeline past"]`, `pipelines.#.state -> ["running","waiting","waiting","waiting"]`)
	wantText(t, p.Want(http.StatusOK, "GET", "/pipelines"), "topic "+r.Name("missing")+" is missing",
		"MAESTRO_PIPELINES_2_PARTITION_OFFSETS starts partition 0 at 120, but it ends at 0", "names partition 4")
	p.Want(http.StatusOK, "GET", "/ready")

	code, out := r.Command("check")
	want(t, "check's exit code", code, 1)
	wantText(t, out, "check MAESTRO_PIPELINES_1_TOPIC, or create the topic", "MAESTRO_PIPELINES_2_PARTITION_OFFSETS", "group "+r.Name("maestro-good")+" has yet to read: 0")

	r.CreateTopic("missing", 1)
	r.Send("missing", keyed("k", `{}`))
	r.WantIDs("missing", "k")
}

func TestAPauseHoldsEveryReplicaAndOutlastsThem(t *testing.T) {
	r := piping(t)
	r.AddPipeline("p", 2, "ID=key")
	r.AddPipeline("other", 1, "ID=key")
	first, second := r.Start(), r.Start()
	r.Send("p", in(0, "a"), in(1, "b"))
	rig.WantJSON(t, first.Want(http.StatusOK, "POST", "/pipelines/p/pause"), `{"name":"p","paused":true}`)
	awaitStatus(t, second, `pipelines.#.state -> ["paused","running"]`)
	// This is a stored format.
	r.WantDoc("state-pipelines", r.Name("maestro-p")+"/p", `{"format":1,"paused":true}`)
	r.Produce("p", in(0, "c"), in(1, "d"))
	r.Send("other", in(0, "a"))
	first.Stop()
	second.Stop()

	// A replica that cannot read the switch does not guess.
	r.EngineGate.Set(rig.When("state-pipelines", rig.Drop))
	third := r.Launch()
	awaitStatus(t, third, `pipelines.#.state -> ["waiting","waiting"]`)
	third.Want(http.StatusServiceUnavailable, "POST", "/pipelines/p/resume")
	third.AwaitLog(`joined the consumer group","pipeline":"p"`)
	time.Sleep(time.Second)
	r.EngineGate.Set(nil)
	r.Send("other", in(0, "b"))
	awaitStatus(t, third, `pipelines.0.[state,lag] -> ["paused",2]`)
	r.WantIDs("p", "a", "b")

	third.Want(http.StatusOK, "POST", "/pipelines/p/resume")
	r.AwaitIDs("p", "a", "b", "c", "d")
	wantText(t, third.Want(http.StatusNotFound, "POST", "/pipelines/q/pause"), "the pipelines are: p, other")
	third.Token = ""
	third.Want(http.StatusUnauthorized, "POST", "/pipelines/p/pause")
	third.Want(http.StatusUnauthorized, "GET", "/pipelines")
}

func TestADisabledPipelineKeepsItsPlace(t *testing.T) {
	r := piping(t)
	prefix := r.AddPipeline("p", 1, "ID=key")
	r.AddPipeline("other", 1)
	p := r.Start()
	r.Send("p", in(0, "a"))
	p.Stop()
	r.Delete("p", "a")
	r.Produce("p", in(0, "b"))

	r.Set(prefix+"ENABLED", "false")
	p = r.Launch()
	r.Send("other", in(0, "a"))
	awaitStatus(t, p, `pipelines.0.[state,lag] -> ["disabled",1]`)
	wantText(t, p.Want(http.StatusConflict, "POST", "/pipelines/p/resume"), "MAESTRO_PIPELINES_0_ENABLED")
	r.WantIDs("p")
	p.Stop()

	r.Set(prefix+"ENABLED", "true")
	r.Start()
	r.Settle("p")
	r.WantIDs("p", "b")
}

func TestAWrongScriptOrPropertyStopsTheStart(t *testing.T) {
	r := piping(t)
	r.AddPipeline("a", 0, "TRANSFORM_FILE="+r.File("// fine\nconst x = 1;\nreturn }"))
	r.AddPipeline("b", 0, "INDEX_NAME=", "SINK=kafka", "SINK_TOPIC=out", "SINK_KEY=record.", "SINK_PRODUCER_PROPERTIES=transactional.id=x")
	r.AddPipeline("c", 0, "INDEX_NAME=", "SINK=kafka", "SINK_TOPIC=out", `SINK_PRODUCER_PROPERTIES={"acks": 0}`)
	for _, args := range [][]string{nil, {"check"}} {
		code, out := r.Command(args...)
		want(t, "the exit code", code, 1)
		wantText(t, out, "MAESTRO_PIPELINES_0_TRANSFORM_FILE is not valid JavaScript, at line 3", "MAESTRO_PIPELINES_1_SINK_KEY is not valid JavaScript",
			`MAESTRO_PIPELINES_1_SINK_PRODUCER_PROPERTIES has "transactional.id", which is not supported`, "has acks=0, which is not supported")
	}
}

func TestPipelineTestPrintsTheChangesAndReachesNoServer(t *testing.T) {
	r := piping(t)
	r.AddPipeline("p", 0, "INDEX_NAME=hosts", "COMPRESSION=zstd", "FORMAT=avro", "SCHEMA_REGISTRY_URL="+r.EngineGate.URL, "TRANSFORM="+rig.SpreadTransform)
	r.AddPipeline("out", 0, "INDEX_NAME=", "SINK=kafka", "SINK_TOPIC=out", "SINK_KEY=record.id", "METADATA_ENABLED=true", "TOMBSTONES=ignore")
	r.AddPipeline("twice", 0, "ID=key", "TRANSFORM=arg.all", "INDEX_NAME=all")
	r.Set("CLICKHOUSE_URL", r.EngineGate.URL)
	r.AddPipeline("table", 0, "SINK=clickhouse", "INDEX_NAME=rows", "ID=key", "METADATA_ENABLED=true")
	for _, c := range []struct {
		input, args string
		code        int
		output      string
	}{
		{"\ufeff{\r\n  \"a\": \"<b>\"\r\n}\r\n\r\n{}", "p --key k", 0,
			`{"record":1,"action":"index","index":"hosts","id":"k","document":{"a":"<b>"}}` + "\n" + `{"record":2,"action":"index","index":"hosts","id":"k","document":{}}`},
		{`{"key":"k","value":null} {"value":{}}`, "p --envelopes", 1, `{"record":1,"action":"delete","index":"hosts","id":"k"}` + "\n" +
			`{"record":2,"action":"fail","error":"the record's _id is missing or blank"}` + "\nindexer: 1 of 2 records would be dead-lettered"},
		{`{"value":{"id":7},"timestamp":5,"headers":{"h":"v"}} {"key":1,"value":null}`, "out --envelopes", 0,
			`{"record":1,"action":"send","topic":"out","key":"7","value":"{\"kafka.timestamp\":5,\"kafka.header.h\":\"v\",\"id\":7}"}` + "\n" + `{"record":2,"action":"skip"}`},
		{`{"a":`, "p", 1, "indexer: sample 1 cannot be read: unexpected EOF"},
		{" \r\n", "p", 1, "indexer: standard input holds no sample"},
		{`{"all":[{},{"_id":"z"},{}]}`, "twice --key k", 1, `{"record":1,"action":"fail","error":"the transform gave several records that have the key as their id; give each an _id"}` +
			"\nindexer: 1 of 1 records would be dead-lettered"},
		{`{"all":[{"_id":"z"},{"_id":"z","n":2}]}`, "twice --key k", 0,
			`{"record":1,"action":"index","index":"all","id":"z","document":{}}` + "\n" + `{"record":1,"action":"index","index":"all","id":"z","document":{"n":2}}`},
		{`{"key":"k","timestamp":5,"value":{"kafka":{"key":"own"}}} {"key":"k","value":null}`, "table --envelopes", 1,
			`{"record":1,"action":"index","index":"rows","id":"k","document":{"kafka.timestamp":5,"kafka":{"key":"own"}}}` + "\n" +
				`{"record":2,"action":"fail","error":"the message is a tombstone, and a ClickHouse table is append-only; MAESTRO_PIPELINES_3_TOMBSTONES=ignore skips such messages"}` +
				"\nindexer: 1 of 2 records would be dead-lettered"},
		{`{}`, "q", 1, `indexer: unknown pipeline "q"; the pipelines are: p, out, twice, table`},
	} {
		code, output := r.Feed(c.input, strings.Fields("pipeline test "+c.args)...)
		want(t, "the exit code of "+c.args, code, c.code)
		want(t, "the output of "+c.args, strings.TrimSpace(output), c.output)
	}
	want(t, "the number of requests", r.EngineGate.Count(""), 0)
}
