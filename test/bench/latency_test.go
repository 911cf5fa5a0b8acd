//go:build integration

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/test/rig"
)

func BenchmarkLatency(b *testing.B) {
	r := newRig(b)
	fillLedger(r)
	latency(b, r, rig.LyricTopic, rig.Clinical)
}

// latency times each message from before it is published until the engine
// has answered its bulk. The direct writes pass the same gate.
func latency(b *testing.B, r *rig.Rig, topic, index string) {
	const messages, interval = 3000, 10 * time.Millisecond
	for range warmUpRounds {
		readyMade(b, r, donorDocuments(documents))
	}
	r.Set("ELASTICSEARCH_NODES", r.EngineGate.URL)
	r.Start()
	bulk := r.Path(index) + "/_bulk"
	watch := &stopwatch{running: map[string]time.Time{}}
	r.EngineGate.Set(rig.When(bulk, watch.stopWritten))

	measure := func(round int, send func(n int)) []time.Duration {
		var senders sync.WaitGroup
		pace := time.NewTicker(interval)
		defer pace.Stop()
		for n := round * messages; n < (round+1)*messages; n++ {
			<-pace.C
			watch.start(donor(n).ID)
			senders.Go(func() { send(n) })
		}
		senders.Wait()
		return watch.await(b)
	}
	publish := func(n int) {
		r.Produce(topic, &kgo.Record{Partition: int32(n % partitions), Key: donorKey(n), Value: donorEvent(n)})
	}
	for round := range warmUpRounds {
		measure(round, publish)
	}
	service := measure(warmUpRounds, publish)
	direct := measure(warmUpRounds+1, func(n int) {
		if err := post(b.Context(), r.EngineGate.URL+bulk, appendPut(nil, donor(n).ID, donorEvent(n))); err != nil {
			b.Error(err)
		}
	})
	for _, p := range []int{50, 99} {
		report(b, fmt.Sprintf("p%d-ms", p), percentile(service, p).Seconds()*1000)
		report(b, fmt.Sprintf("baseline-p%d-ms", p), percentile(direct, p).Seconds()*1000)
	}
}

// A stopwatch times documents, by id.
type stopwatch struct {
	mu      sync.Mutex
	running map[string]time.Time
	times   []time.Duration
}

func (s *stopwatch) start(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[id] = time.Now()
}

func (s *stopwatch) stopWritten(w http.ResponseWriter, r *http.Request, next http.Handler) {
	var body bytes.Buffer
	r.Body = io.NopCloser(io.TeeReader(r.Body, &body))
	next.ServeHTTP(w, r)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range gjson.GetBytes(body.Bytes(), "..#.index._id").Array() {
		s.times = append(s.times, time.Since(s.running[id.Str]))
		delete(s.running, id.Str)
	}
}

func (s *stopwatch) await(b *testing.B) (times []time.Duration) {
	rig.Eventually(b, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.running) > 0 {
			return fmt.Errorf("%d documents are not written", len(s.running))
		}
		times, s.times = s.times, nil
		return nil
	})
	return times
}
