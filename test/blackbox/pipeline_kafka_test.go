package blackbox

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/test/rig"
)

// addForwarder configures a pipeline into the topic of its name and "-out".
func addForwarder(r *rig.Rig, name string, settings ...string) {
	r.AddPipeline(name, 1, append([]string{"INDEX_NAME=", "SINK=kafka", "SINK_TOPIC=" + r.Name(name+"-out")}, settings...)...)
}

// forwarded returns what each partition of a topic holds, as key=value with null for none.
func forwarded(r *rig.Rig, topic string) map[int32][]string {
	text := func(data []byte) string { return map[bool]string{true: "null", false: string(data)}[data == nil] }
	partitions := map[int32][]string{}
	for _, record := range r.Read(topic) {
		partitions[record.Partition] = append(partitions[record.Partition], text(record.Key)+"="+text(record.Value))
	}
	return partitions
}

func TestAKafkaSinkPlacesKeysAsJavaDoes(t *testing.T) {
	r := piping(t)
	for name, settings := range map[string][]string{
		"customer": {"SINK_KEY=record.customerId", `SINK_PRODUCER_PROPERTIES={"reconnect.backoff.max.ms": 1500}`},
		"empty":    {`SINK_KEY=""`, `SINK_VALUE=""`, "SINK_PRODUCER_PROPERTIES=Compression.Type = ZSTD, linger.ms=5, batch.size=100000, enable.idempotence=true"},
		"random":   {"SINK_KEY=Math.floor(Math.random() * 2**31)", "SINK_VALUE=record.change", "SINK_PRODUCER_PROPERTIES=batch.size=100000"},
		"default":  {"TOMBSTONES=delete"},
	} {
		r.CreateTopic(name+"-out", 7)
		addForwarder(r, name, settings...)
	}
	r.Start()
	// franz-go's partitioner is another implementation of Java's.
	java := kgo.StickyKeyPartitioner(nil).ForTopic("")
	byCustomer := map[int32][]string{}
	var values []any
	for n := range 200 {
		customer := []string{"user123", "user456", "user123", "é", fmt.Sprint("user", n)}[n%5]
		values = append(values, fmt.Sprintf(`{"customerId":%q,"change":%d}`, customer, n))
		partition := int32(java.Partition(keyed(customer, ""), 7))
		byCustomer[partition] = append(byCustomer[partition], fmt.Sprint(customer, "=", values[n]))
	}
	for _, name := range []string{"customer", "empty", "random"} {
		r.Deliver(name, values...)
	}
	want(t, "the partitions by customer", fmt.Sprint(forwarded(r, "customer-out")), fmt.Sprint(byCustomer))
	want(t, "the partitions of an empty key", fmt.Sprint(forwarded(r, "empty-out")), "map[0:["+strings.TrimSpace(strings.Repeat("null= ", 200))+"]]")
	want(t, "the number of partitions of a random key", len(forwarded(r, "random-out")), 7)

	r.Send("default", keyed("21", `{"n":9007199254740993}`), keyed("", `{}`), keyed("21", ""))
	// Java's own test gives -973932308 as the murmur2 of "21", which leads to this partition.
	want(t, "the default's partitions", fmt.Sprint(forwarded(r, "default-out")),
		fmt.Sprint(map[int32][]string{0: {"null={}"}, (-973932308 & 0x7fffffff) % 7: {`21={"n":9007199254740993}`, "21=null"}}))
}

func TestOnlyANullWithAKeySendsATombstone(t *testing.T) {
	r := piping(t)
	r.CreateTopic("p-out", 1)
	addForwarder(r, "p", "SINK_KEY=record?.id", "SINK_VALUE=record.body", "TOMBSTONES=delete")
	r.Start()
	r.Send("p", keyed("k", `{"id":"a","body":null}`), keyed("k", `{"id":"b"}`), keyed("k", `{"body":null}`), keyed("k", ""))
	want(t, "the topic", fmt.Sprint(forwarded(r, "p-out")), "map[0:[a=null]]")
	r.WantLetters("p", "SINK_VALUE gave undefined", "would have no key", "would have no key")
}

func TestAMissingSinkTopicIsOneErrorAndLosesNothing(t *testing.T) {
	r := piping(t)
	addForwarder(r, "p")
	p := r.Launch()
	r.Produce("p", keyed("k", `{}`))
	reason := "topic " + r.Name("p-out") + " does not exist; create it, and the pipeline goes on"
	awaitStatus(t, p, `pipelines.0.[state,lag,reason] -> ["waiting",1,"sink topic `+r.Name("p-out")+": "+reason+`"]`)
	code, out := r.Command("check")
	want(t, "check's exit code", code, 1)
	wantText(t, out, reason)

	r.CreateTopic("p-out", 1)
	r.Settle("p")
	want(t, "the topic", fmt.Sprint(forwarded(r, "p-out")), "map[0:[k={}]]")
	want(t, "the number of errors", strings.Count(p.Log(), reason), 1)
	r.WantLetters("p")
}

func TestAMessageTooLargeForTheSinkIsDeadLetteredAlone(t *testing.T) {
	r := piping(t)
	r.CreateTopic("p-out", 1, "max.message.bytes=20000")
	// Filling the value would come near the time limit on a busy machine.
	addForwarder(r, "p", `SINK_VALUE=new Uint8Array(record.n)`)
	r.Produce("p", keyed("a", `{"n":1}`), keyed("b", `{"n":30000}`), keyed("c", `{"n":2}`), keyed("d", `{"n":2000000}`), keyed("e", `{"n":-1}`), keyed("a", `{"n":3}`))
	p := r.Start()
	r.Settle("p")
	last := map[string]int{}
	for _, record := range r.Read("p-out") {
		last[string(record.Key)] = len(record.Value)
	}
	want(t, "the size of each key's last value", fmt.Sprint(last), "map[a:3 c:2]")
	r.WantLetters("p", "larger than the topic allows", "max.request.size", "SINK_VALUE threw at line 1: RangeError")
	awaitStatus(t, p, `pipelines.0.thisReplica.counts.[indexed,deadLettered] -> [3,3]`)
}

func TestPipelinesShareNamedConnectionsAndNeedNoOther(t *testing.T) {
	r := piping(t)
	far := rig.Alone(t)
	far.CreateTopic("out", 1)
	for n, broker := range []string{r.Broker, far.Broker} {
		r.Set(fmt.Sprintf("CONNECTIONS_%d_NAME", n), []string{"near", "far"}[n])
		r.Set(fmt.Sprintf("CONNECTIONS_%d_BROKERS", n), broker)
	}
	r.Set("KAFKA_BROKERS", "")
	r.Set("SERVER_REST_PROXY_ENABLED", "false")
	addForwarder(r, "there", "CONNECTION=near", "SINK_CONNECTION=far", "SINK_TOPIC="+far.Name("out"))
	prefix := r.AddPipeline("back", 0, "CONNECTION=far", "TOPIC="+far.Name("out"), "DLQ="+far.Name("out-dlq"), "ID=field:id")
	p := r.Start()
	r.Send("there", keyed("", `{"id":"a"}`), keyed("", `{"name":"b"}`), keyed("", "garbage"))
	r.AwaitIDs("back", "a")
	awaitStatus(t, p, `deadLetterTopics.#.letters -> [1,1]`, `dependencies.#.name -> ["engine"]`)
	far.WantLetters("out", "the id field id is missing")
	wantText(t, p.Want(http.StatusOK, "GET", "/dead-letters"), `"total":2`)

	r.Set(prefix+"ID", "field:name")
	code, out := r.Command("dead-letters", "replay", far.Name("out"))
	want(t, "the exit code of "+out, code, 0)
	r.WantIDs("back", "a", "b")
	code, out = r.Command("check")
	want(t, "the exit code of "+out, code, 0)
}
