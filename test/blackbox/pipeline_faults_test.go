package blackbox

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/test/rig"
)

var operations = []string{"index", "create", "upsert"}

// eachOperation configures one pipeline for each operation, named after it, that deletes by key.
func eachOperation(r *rig.Rig, settings ...string) {
	for _, op := range operations {
		r.AddPipeline(op, 1, append([]string{"OPERATION=" + op, "ID=key", "TOMBSTONES=delete"}, settings...)...)
	}
}

// bodyOf reads a request's body, and leaves it to be read again.
func bodyOf(req *http.Request) []byte {
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

func TestASlowDeletionDoesNotOvertakeTheNextRecord(t *testing.T) {
	r := piping(t)
	eachOperation(r, "BATCH_SIZE=1")
	r.EngineGate.Set(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if bytes.Contains(bodyOf(req), []byte(`{"delete"`)) {
			time.Sleep(2 * time.Second)
		}
		next.ServeHTTP(w, req)
	})
	for _, op := range operations {
		r.Produce(op, keyed("k", `{"v1":1}`), keyed("k", ""), keyed("k", `{"v2":1}`))
	}
	r.Start()
	for _, op := range operations {
		r.Settle(op)
		r.WantDoc(op, "k", `{"v2":1}`)
	}
}

func TestARetriedPutDoesNotComeBackBehindItsDeletion(t *testing.T) {
	r := piping(t)
	eachOperation(r)
	var seen sync.Map
	r.EngineGate.Set(rig.FailItems(func(id string) int {
		if _, again := seen.LoadOrStore(id, true); !again && strings.HasPrefix(id, "k-") {
			return http.StatusTooManyRequests
		}
		return 0
	}))
	for _, op := range operations {
		r.Produce(op, keyed("k-"+op, `{}`), keyed("k-"+op, ""), keyed("never-seen", ""))
	}
	r.Start()
	for _, op := range operations {
		r.Settle(op)
		r.WantIDs(op)
		r.WantLetters(op)
	}
}

func TestCreatesThatAreDeliveredAgainMakeNoDuplicateAndNoLetter(t *testing.T) {
	r := piping(t)
	r.AddPipeline("p", 1, "OPERATION=create")
	_, records := numbered(100)
	r.Produce("p", records...)
	r.EngineGate.Set(rig.When(r.Path("p")+"/_bulk", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), req)
		rig.Hang(w, req, next)
	}))
	p := r.Start()
	rig.Eventually(t, func() error {
		if len(r.Docs("p")) == 0 {
			return io.ErrNoProgress
		}
		return nil
	})
	time.Sleep(2 * time.Second) // Two commit intervals.
	want(t, "the lag", r.Lag("p"), 100)
	p.Kill()
	r.EngineGate.Set(nil)
	p = r.Start()
	r.Settle("p")
	want(t, "the number of documents", len(r.Docs("p")), 100)
	r.WantLetters("p")
	awaitStatus(t, p, `pipelines.0.state -> "running"`)
}

func TestTheLastOfAThousandRecordsOfOneKeyStays(t *testing.T) {
	r := piping(t)
	r.AddPipeline("index", 8, "BATCH_SIZE=50", "TRANSFORM="+rig.SpreadTransform)
	r.AddPipeline("upsert", 8, "BATCH_SIZE=50", "ID=key", "OPERATION=upsert")
	r.EngineGate.Set(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		time.Sleep(rand.N(10 * time.Millisecond))
		next.ServeHTTP(w, req)
	})
	start := time.Now().Add(-time.Minute)
	for _, name := range []string{"index", "upsert"} {
		var records []*kgo.Record
		for n := 1; n <= 1000; n++ {
			records = append(records, &kgo.Record{
				Partition: int32(n % 8), Timestamp: start.Add(time.Duration(n) * time.Millisecond), Key: []byte("k"), Value: fmt.Appendf(nil, `{"n":%d,"p%d":1}`, n, n%8),
			})
		}
		r.Produce(name, records...)
	}
	r.Start()
	r.Settle("index", "upsert")
	r.WantDoc("index", "k", `{"n":1000,"p0":1}`)
	r.WantDoc("upsert", "k", `{"n":1000,"p0":1,"p1":1,"p2":1,"p3":1,"p4":1,"p5":1,"p6":1,"p7":1}`)
}

func TestEveryItemOfAPipelinesBulkIsAccountedFor(t *testing.T) {
	r := piping(t)
	r.AddPipeline("p", 1, "ID=key", "BATCH_SIZE=3")
	keys, records := numbered(50)
	r.Produce("p", records...)
	var bulks, k0, k1 atomic.Int32
	items := rig.FailItems(func(id string) int {
		switch {
		case id == "k0":
			k0.Add(1)
		case id == "k1" && k1.Add(1) == 1:
			return http.StatusTooManyRequests
		case id == "k2":
			return http.StatusBadRequest
		}
		return 0
	})
	r.EngineGate.Set(rig.When(r.Path("p")+"/_bulk", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		switch bulks.Add(1) {
		case 1, 2:
			rig.Answer(http.StatusInternalServerError, "")(w, req, next)
		case 3:
			rig.Answer(http.StatusOK, `{"items":[]}`)(w, req, next)
		default:
			items(w, req, next)
		}
	}))
	r.Start()
	r.Settle("p")
	r.WantIDs("p", append(keys[:2:2], keys[3:]...)...)
	r.WantLetters("p", rig.Injected)
	want(t, "how often the first and the second item were sent", [2]int32{k0.Load(), k1.Load()}, [2]int32{1, 2})
}

func TestABacklogIsWrittenInBatchesOfTheGivenSize(t *testing.T) {
	r := piping(t)
	r.AddPipeline("p", 1, "BATCH_SIZE=1000")
	_, records := numbered(10_000)
	r.Produce("p", records...)
	var largest atomic.Int64
	r.EngineGate.Set(rig.When(r.Path("p")+"/_bulk", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		largest.Store(max(largest.Load(), int64(bytes.Count(bodyOf(req), []byte("\n"))/2)))
		time.Sleep(200 * time.Millisecond)
		next.ServeHTTP(w, req)
	}))
	r.Start()
	r.Settle("p")
	want(t, "the number of documents", len(r.Docs("p")), 10_000)
	want(t, "the largest bulk", largest.Load(), 1000)
	if bulks := r.EngineGate.Count(r.Path("p") + "/_bulk"); bulks > 20 {
		t.Errorf("%d bulks, want about 10", bulks)
	}
}

func TestABlockedIndexStopsOnlyItsOwnPipeline(t *testing.T) {
	r := piping(t)
	r.AddPipeline("a", 1, "ID=key")
	r.AddPipeline("b", 1, "ID=key")
	p := r.Start()
	r.Must("PUT", r.Path("a")+"/_settings", `{"index.blocks.write":true}`)
	r.Produce("a", keyed("k", `{}`))
	r.Send("b", keyed("k", `{}`))
	r.WantIDs("b", "k")
	awaitStatus(t, p, `pipelines.#.[state,lag] -> [["waiting",1],["running",0]]`)
	wantText(t, p.Want(http.StatusOK, "GET", "/pipelines"), "index "+r.Name("a")+": the engine answered 403 cluster_block_exception")
	r.Must("PUT", r.Path("a")+"/_settings", `{"index.blocks.write":false}`)
	r.AwaitIDs("a", "k")
	r.WantLetters("a")
}

func TestALetterHasItsMessageAndItsReplayOverwritesNothingNewer(t *testing.T) {
	r := piping(t)
	r.CreateIndex("strict", `{"aliases":{"`+r.Name("p")+`":{}},"mappings":{"properties":{"age":{"type":"integer"}}}}`)
	r.AddPipeline("p", 1, "ID=key", "METADATA_ENABLED=true", "TOMBSTONES=delete")
	p := r.Start()
	only := &kgo.Record{
		Key: []byte("only"), Value: []byte(`{"age": "old"}`), Timestamp: time.UnixMilli(1767607200000),
		Headers: []kgo.RecordHeader{{Key: "indexer-error", Value: []byte("its own")}},
	}
	r.Send("p", only, keyed("k", `{"age":"old"}`), keyed("gone", `{"age":"old"}`), keyed("k", `{"age":11}`), keyed("gone", ""))
	letter := r.WantLetters("p", `field "age" does not fit the mapping`, "age", "age")[0]
	want(t, "the letter", fmt.Sprintf("%s %s %s", letter.Key, letter.Value, letter.Headers[0].Value), `only {"age": "old"} its own`)
	want(t, "its origin", letter.Header("indexer-repository")+" "+letter.Header("indexer-topic")+" "+letter.Header("indexer-offset"), "p "+r.Name("p")+" 0")

	r.CreateIndex("lax", `{"mappings":{"properties":{"age":{"type":"keyword"}}}}`)
	r.Must("POST", "/_aliases", fmt.Sprintf(`{"actions":[{"remove":{"index":%q,"alias":%q}},{"add":{"index":%q,"alias":%[2]q}}]}`, r.Name("strict"), r.Name("p"), r.Name("lax")))
	r.Send("p", keyed("k", `{"age":12}`))
	selection := `{"topic":"` + r.Name("p") + `"`
	p.Finish("/dead-letters/replay", selection+`,"dryRun":true}`).Want("counts.[indexed,superseded]=[1,2]")
	r.WantIDs("lax", "k")
	for range 2 {
		p.Finish("/dead-letters/replay", selection+"}").Want("state=succeeded", "counts.[indexed,superseded]=[1,2]")
	}
	wantValues(t, r.Docs("lax"), "age", "12", "old")
	r.WantDoc("lax", "only", `{"age":"old","kafka.key":"only","kafka.timestamp":1767607200000,"kafka.header.indexer-error":"its own"}`)
}

func TestARecordTooLargeForTheEngineAndItsLetterIsReplayedFromItsTopic(t *testing.T) {
	r := piping(t)
	r.CreateTopic("p-dlq", 1, "max.message.bytes=50000")
	r.AddPipeline("p", 1, "ID=key")
	r.EngineGate.Set(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.ContentLength > 100_000 {
			rig.Answer(http.StatusRequestEntityTooLarge, "")(w, req, next)
		} else {
			next.ServeHTTP(w, req)
		}
	})
	keys, records := numbered(300)
	for _, record := range records {
		record.Value = fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x ", 500))
	}
	r.Produce("p", append(records, keyed("large", fmt.Sprintf(`{"text":%q}`, strings.Repeat("x ", 100_000))))...)
	p := r.Start()
	r.Settle("p")
	r.WantIDs("p", keys...)
	want(t, "the pointer header", r.WantLetters("p", "too large for the engine")[0].Header("indexer-pointer"), "true")
	r.EngineGate.Set(nil)
	p.Finish("/dead-letters/replay", `{"topic":"`+r.Name("p-dlq")+`"}`).Want("counts.indexed=1")
	r.WantIDs("p", append(keys, "large")...)
}
