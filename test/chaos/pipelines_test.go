//go:build integration

package chaos

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/test/rig"
)

// Each names a pipeline and its topic. The first transforms records that are scattered over
// the partitions. The second forwards keyed ones to the third, which upserts them.
const scattered, keyed, relayed = "scattered", "keyed", "relayed"

func addPipelines(r *rig.Rig, definition string) {
	r.CreateIndex(scattered, definition)
	r.CreateIndex(relayed, definition)
	r.AddPipeline(scattered, 0, "TRANSFORM="+rig.SpreadTransform)
	r.AddPipeline(keyed, 0, "INDEX_NAME=", "SINK=kafka", "SINK_TOPIC="+r.Name(relayed), "TOMBSTONES=delete")
	r.AddPipeline(relayed, 0, "ID=key", "OPERATION=upsert", "TOMBSTONES=delete")
}

// changePiped writes, deletes or revives a key.
func (m *model) changePiped() *kgo.Record {
	at := m.pick(m.keys)
	m.keys = max(m.keys, at+1)
	id := fmt.Sprintf("K%07d", at)
	m.space(id)
	record, index := &kgo.Record{Topic: m.Name(scattered), Partition: m.random.Int32N(partitions), Timestamp: time.Now(), Key: []byte(id)}, scattered
	if at%2 == 0 {
		record.Topic, record.Partition, index = m.Name(keyed), int32(at/2%partitions), relayed
	}
	if delete(m.piped[index], id); m.random.IntN(4) > 0 {
		m.piped[index][id] = string(m.content())
		record.Value = fmt.Appendf(nil, `{"data":%s}`, m.content())
	}
	return record
}
