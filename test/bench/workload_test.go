//go:build integration

package bench

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/internal/config"
	"indexer/internal/demo"
	"indexer/internal/indexing"
	"indexer/internal/repositories/song"
	"indexer/test/rig"
)

const (
	documents        = 200_000
	partitions       = 4
	filesPerAnalysis = 5
	analyses         = documents / filesPerAnalysis
	gigabyteOfDonors = 2_500_000
	// pastRemovals is how many entries the ledger starts with, since an empty one costs less to search.
	pastRemovals = 20_000
)

// scattered returns an id that, like Lyric's and Song's, has no order for the engine to profit from.
func scattered(n, length int) string {
	sum := sha256.Sum256(fmt.Append(nil, n))
	return base32.HexEncoding.EncodeToString(sum[:])[:length]
}

// donor returns a record whose event has about 400 bytes.
func donor(n int) demo.Record {
	data := fmt.Sprintf(`{"submitter_donor_id":"DO%08d","age_at_diagnosis":%d,"sex":%q,"primary_site":%q,`+
		`"vital_status":"Alive","cancer_type_code":"C%02d.%d","enrolled":"2025-%02d-%02d","weight":%d.5,"note":"synthetic donor of cohort %d"}`,
		n, 20+n%60, []string{"Female", "Male"}[n%2], []string{"Pancreas", "Breast", "Bronchus and lung"}[n%3], n%90, n%9, 1+n%12, 1+n%28, 50+n%50, n%200)
	return demo.NewRecord(fmt.Sprintf("ORG-%02d", n%20), scattered(n, 21), data)
}

func donorKey(n int) []byte { return []byte(donor(n).ID) }

func donorEvent(n int) []byte { return donor(n).Event("insert") }

func analysis(n int) demo.Analysis {
	a := demo.NewAnalysis(fmt.Sprintf("STUDY-%02d", n%20), scattered(n, 36), filesPerAnalysis)
	for i := range a.Files {
		a.Files[i].ObjectID = scattered(analyses+n*filesPerAnalysis+i, 36)
	}
	return a
}

// fill creates a topic with a backlog.
func fill(r *rig.Rig, topic string, partitions, messages int, value func(n int) []byte) {
	fillKeyed(r, topic, partitions, messages, func(int) []byte { return nil }, value)
}

func fillKeyed(r *rig.Rig, topic string, partitions, messages int, key, value func(n int) []byte) {
	r.CreateTopic(topic, int32(partitions))
	for from := 0; from < messages; from += 50_000 {
		var records []*kgo.Record
		for n := from; n < min(from+50_000, messages); n++ {
			records = append(records, &kgo.Record{Partition: int32(n % partitions), Key: key(n), Value: value(n)})
		}
		r.Produce(topic, records...)
	}
}

func donorDocuments(count int) (docs []indexing.Document) {
	for n := range count {
		docs = append(docs, indexing.Document{ID: donor(n).ID, Body: donorEvent(n)})
	}
	return docs
}

// fileDocuments returns the very documents that the service makes of the analyses.
func fileDocuments(b *testing.B, r *rig.Rig) (docs []indexing.Document) {
	cfg, _, err := config.Load(r.Env)
	rig.Must(b, err)
	source := song.New(cfg.Repositories[1], config.Exclusions{})
	for n := range analyses {
		updates, err := source.Decode(gjson.ParseBytes(analysis(n).Event()))
		rig.Must(b, err)
		docs = append(docs, updates[0].Documents...)
	}
	return slices.Clip(docs)
}
