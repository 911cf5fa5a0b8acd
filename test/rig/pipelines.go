package rig

import (
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

var pipelineName = regexp.MustCompile(`^MAESTRO_PIPELINES_\d+_NAME$`)

// SpreadTransform names each record after its key. For a tombstone it gives only the id, which deletes.
const SpreadTransform = `function transform(record, about) {
	const bytes = new Uint8Array(about?.kafka.key);
	return {...record, _id: decodeUtf8(bytes)};
}
const result = transform(arg, meta);
result`

// WithoutRepositories leaves the service nothing to read but its pipelines.
func (r *Rig) WithoutRepositories() {
	maps.DeleteFunc(r.Env, func(name, _ string) bool {
		return strings.HasPrefix(name, "MAESTRO_REPOSITORIES_") || strings.HasPrefix(name, "MAESTRO_KAFKA_INDEX_REQUEST_")
	})
}

// AddPipeline configures the next pipeline, from the topic of its name to the index of its name, and creates
// that topic unless it is to have no partition. Its settings are written as NAME=value. It returns their prefix.
func (r *Rig) AddPipeline(name string, partitions int32, settings ...string) (prefix string) {
	r.t.Helper()
	prefix = fmt.Sprintf("PIPELINES_%d_", len(r.groups))
	r.groups[name] = "maestro-" + name
	if partitions > 0 {
		r.CreateTopic(name, partitions)
	}
	defaults := []string{"NAME=" + name, "TOPIC=" + r.Name(name), "DLQ=" + r.Name(name+"-dlq"), "INDEX_NAME=" + r.Name(name)}
	r.setAll(prefix, append(defaults, settings...))
	return prefix
}

// Keyed returns a record for partition 0. An empty value makes a tombstone, and an empty key is none.
func Keyed(key, value string) *kgo.Record {
	orNil := func(text string) []byte {
		if text == "" {
			return nil
		}
		return []byte(text)
	}
	return &kgo.Record{Key: orNil(key), Value: orNil(value)}
}

// Send produces records, and waits until they are committed.
func (k *Kafka) Send(topic string, records ...*kgo.Record) {
	k.t.Helper()
	k.Produce(topic, records...)
	k.Settle(topic)
}
