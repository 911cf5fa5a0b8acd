//go:build integration

package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"indexer/internal/indexing"
	"indexer/test/rig"
)

const (
	docsPerBulk = 2000
	connections = 4
)

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}

func post(ctx context.Context, address string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusTooManyRequests {
		return post(ctx, address, body) // The gateway has already made it wait.
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("POST %s: %s", address, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func appendPut(bulk []byte, id string, body []byte) []byte {
	return fmt.Appendf(bulk, "{\"index\":{\"_id\":%q}}\n%s\n", id, body)
}

// readyMade returns how long the engine takes over bulk bodies that were built beforehand.
// They carry no version, and ask for no refresh.
func readyMade(b *testing.B, r *rig.Rig, docs []indexing.Document) time.Duration {
	return inBulks(b, r, docs, docsPerBulk, connections, false)
}

func inBulks(b *testing.B, r *rig.Rig, docs []indexing.Document, size, connections int, refresh bool) time.Duration {
	const index = "baseline"
	r.CreateIndex(index, "")
	took := postAll(b, fmt.Sprintf("%s%s/_bulk?filter_path=errors&refresh=%t", r.URL, r.Path(index), refresh), bodiesOf(docs, size, appendPut), connections)
	discard(b, r, index, len(docs))
	return took
}

func bodiesOf(docs []indexing.Document, size int, add func(body []byte, id string, doc []byte) []byte) (bodies [][]byte) {
	for part := range slices.Chunk(docs, size) {
		var body []byte
		for _, doc := range part {
			body = add(body, doc.ID, doc.Body)
		}
		bodies = append(bodies, body)
	}
	return bodies
}

func postAll(b *testing.B, address string, bodies [][]byte, connections int) time.Duration {
	var senders errgroup.Group
	senders.SetLimit(connections)
	began := time.Now()
	for _, body := range bodies {
		senders.Go(func() error { return post(b.Context(), address, body) })
	}
	rig.Must(b, senders.Wait())
	return time.Since(began)
}

// oneByOne returns the rate of writing as Maestro does: a bulk with a refresh for each message.
func oneByOne(b *testing.B, r *rig.Rig, docs []indexing.Document) float64 {
	return float64(len(docs)) / inBulks(b, r, docs, 1, 1, true).Seconds()
}

// bareLoop is the least that a consumer can do: it copies each partition's
// values into bulks without reading them. It has no group, and commits nothing.
func bareLoop(ctx context.Context, broker, topic, sink string) error {
	consumer, err := sarama.NewConsumer([]string{broker}, nil)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for number := range int32(partitions) {
		group.Go(func() error {
			partition, err := consumer.ConsumePartition(topic, number, sarama.OffsetOldest)
			if err != nil {
				return err
			}
			var body []byte
			for m := range partition.Messages() {
				body = append(append(append(body, "{\"index\":{}}\n"...), m.Value...), '\n')
				if next := m.Offset + 1; next%docsPerBulk == 0 || next == partition.HighWaterMarkOffset() {
					if err := post(ctx, sink+"/"+rig.Clinical+"/_bulk", body); err != nil {
						return err
					}
					body = body[:0]
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// A yes is an engine that accepts everything and keeps nothing.
type yes struct {
	// pause is how long it takes over a bulk.
	pause     time.Duration
	documents atomic.Int64
	// first and last are when the first bulk of documents came, and when the latest was answered.
	first, last atomic.Int64
}

func (y *yes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now().UnixNano()
	var lines lineCounter
	if _, err := io.Copy(&lines, r.Body); err != nil || !strings.HasSuffix(r.URL.Path, "/_bulk") {
		// It does for a search, and for the look at a pipeline's switch.
		rig.Reply(http.StatusOK, `{"docs":[{}]}`)(w, r)
		return
	}
	time.Sleep(y.pause)
	const item = `{"index":{"status":201}}`
	count := int(lines) / 2
	rig.Reply(http.StatusOK, `{"items":[`+strings.Repeat(item+",", count-1)+item+"]}")(w, r)
	if !strings.Contains(r.URL.Path, "ledger") {
		y.first.CompareAndSwap(0, arrived)
		y.last.Store(time.Now().UnixNano())
		y.documents.Add(int64(count))
	}
}

// await returns the time from the first document to the last, which leaves out a process's start.
func (y *yes) await(b *testing.B, count int) time.Duration {
	rig.Within(b, patience, func() error {
		if got := y.documents.Load(); got != int64(count) {
			return fmt.Errorf("the sink has had %d of %d documents", got, count)
		}
		return nil
	})
	return time.Duration(y.last.Load() - y.first.Load())
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
