package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka is a test's own access to the broker, through another client library than the service's.
type Kafka struct {
	Broker string
	Admin  *kadm.Client
	client *kgo.Client
	// groups holds the group of each pipeline's topic.
	groups map[string]string
	scope
}

func newKafka(s scope) *Kafka {
	k := &Kafka{scope: s, groups: map[string]string{}}
	if realServers {
		k.Broker = Required(s.t, "INDEXER_TEST_KAFKA")
	} else {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
		s.must(err)
		s.t.Cleanup(cluster.Close)
		k.Broker = cluster.ListenAddrs()[0]
	}
	k.Compress(kgo.NoCompression())
	k.Admin = kadm.NewClient(k.client)
	return k
}

// Compress sets how the records that are produced from now on are compressed.
func (k *Kafka) Compress(codec kgo.CompressionCodec) {
	k.client = k.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(codec))
}

// NewClient returns a client that ends with the test. It does not compress, so that sizes are as they seem.
func (k *Kafka) NewClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(k.Broker, ",")...),
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
	}, options...)...)
	k.must(err)
	k.t.Cleanup(client.Close)
	return client
}

// CreateTopic creates a topic. Its settings are written as name=value.
func (k *Kafka) CreateTopic(topic string, partitions int32, settings ...string) {
	k.t.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	_, err := k.Admin.CreateTopic(k.t.Context(), partitions, -1, configs, k.Name(topic))
	k.must(err)
}

// DeleteTopic deletes a topic.
func (k *Kafka) DeleteTopic(topic string) {
	k.t.Helper()
	_, err := k.Admin.DeleteTopic(k.t.Context(), k.Name(topic))
	k.must(err)
}

// Publish appends values, which are strings or byte slices, to partition 0.
func (k *Kafka) Publish(topic string, values ...any) {
	k.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, kgo.SliceRecord(fmt.Appendf([]byte{}, "%s", value)))
	}
	k.Produce(topic, records...)
}

// Produce appends records, each to the partition that it names.
func (k *Kafka) Produce(topic string, records ...*kgo.Record) {
	k.t.Helper()
	for _, record := range records {
		record.Topic = k.Name(topic)
	}
	k.must(k.client.ProduceSync(k.t.Context(), records...).FirstErr())
}

// Committed returns the group's offsets of a topic, by partition.
func (k *Kafka) Committed(topic string) map[int32]kadm.OffsetResponse {
	k.t.Helper()
	var offsets kadm.OffsetResponses
	Eventually(k.t, func() (err error) {
		offsets, err = k.Admin.FetchOffsets(k.t.Context(), k.Name(cmp.Or(k.groups[topic], "maestro")))
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return err
	})
	return offsets[k.Name(topic)]
}

func (k *Kafka) ends(topic string) (ends kadm.ListedOffsets) {
	k.t.Helper()
	Eventually(k.t, func() (err error) {
		if ends, err = k.Admin.ListEndOffsets(k.t.Context(), k.Name(topic)); err != nil {
			return err
		}
		return ends.Error()
	})
	return ends
}

// Lag returns how many messages of a topic the group has not committed.
func (k *Kafka) Lag(topic string) (lag int64) {
	k.t.Helper()
	committed := k.Committed(topic)
	k.ends(topic).Each(func(end kadm.ListedOffset) {
		distance := end.Offset - max(committed[end.Partition].At, 0)
		lag += max(distance, -distance)
	})
	return lag
}

// Settle waits until the group has committed everything on some topics.
func (k *Kafka) Settle(topics ...string) {
	k.t.Helper()
	for _, topic := range topics {
		Eventually(k.t, func() error {
			if lag := k.Lag(topic); lag > 0 {
				return fmt.Errorf("%d messages of %s are not committed", lag, topic)
			}
			return nil
		})
	}
}

// Deliver publishes values, and waits until they are committed.
func (k *Kafka) Deliver(topic string, values ...any) {
	k.t.Helper()
	k.Publish(topic, values...)
	k.Settle(topic)
}

// A Letter is a record of a dead-letter topic.
type Letter struct{ *kgo.Record }

// Header returns the last value of a header.
func (l Letter) Header(key string) (value string) {
	for _, h := range l.Headers {
		if h.Key == key {
			value = string(h.Value)
		}
	}
	return value
}

// Letters returns the dead letters of a topic.
func (k *Kafka) Letters(topic string) []Letter {
	k.t.Helper()
	return k.Read(topic + "-dlq")
}

// Read returns every record of a topic.
func (k *Kafka) Read(topic string) (letters []Letter) {
	k.t.Helper()
	var total int64
	k.ends(topic).Each(func(end kadm.ListedOffset) { total += end.Offset })
	ctx, cancel := context.WithTimeout(k.t.Context(), defaultWait)
	defer cancel()
	client := k.NewClient(kgo.ConsumeTopics(k.Name(topic)))
	defer client.Close()
	for int64(len(letters)) < total {
		for record := range client.PollFetches(ctx).RecordsAll() {
			letters = append(letters, Letter{record})
		}
		k.must(ctx.Err())
	}
	return letters
}

// WantLetters checks that a topic has one dead letter for each text, in order, with that text in its error.
func (k *Kafka) WantLetters(topic string, texts ...string) []Letter {
	k.t.Helper()
	letters := k.Letters(topic)
	var got []string
	matching := len(letters) == len(texts)
	for i, letter := range letters {
		got = append(got, letter.Header("indexer-error"))
		matching = matching && strings.Contains(got[i], texts[i])
	}
	if !matching {
		k.t.Fatalf("the dead letters of %s say\n  %s\nwant\n  %s", topic, strings.Join(got, "\n  "), strings.Join(texts, "\n  "))
	}
	return letters
}
