//go:build integration

package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/internal/demo"
	"indexer/test/rig"
)

const (
	partitions    = 6
	organizations = 8
	// Only the first few organizations are ever reindexed or requested, because
	// a reindex would mend the very losses that the test looks for.
	reindexed = 2
	// A record changes only while it is among the newest few hundred, so that
	// no later event covers up what a fault did to it.
	active = 300
)

func organization(n int) string { return fmt.Sprintf("ORG-%d", n%organizations) }

// A model changes the repositories, and knows what the indices must then hold.
// Every state of a record carries the number of its event, as n.
type model struct {
	*rig.Rig
	random *rand.Rand
	events int

	analyses []demo.Analysis
	donors   []demo.Record
	deleted  map[string]bool
	// keys counts those of the pipelines, and piped holds the content of the live ones by index.
	keys  int
	piped map[string]map[string]string
	// changedAt keeps two changes of a record out of one millisecond, which no timestamp could order.
	changedAt map[string]time.Time
	// garbage holds the values that belong in each topic's dead letters.
	garbage map[string]map[string]bool
}

func newModel(r *rig.Rig, random *rand.Rand) *model {
	return &model{
		Rig: r, random: random, deleted: map[string]bool{}, changedAt: map[string]time.Time{},
		garbage: map[string]map[string]bool{rig.SongTopic: {}, rig.LyricTopic: {}, rig.Requests: {}, scattered: {}, keyed: {}, relayed: {}},
		piped:   map[string]map[string]string{scattered: {}, relayed: {}},
	}
}

// next makes one change. Its event goes to any partition, as one without a key does.
func (m *model) next() *kgo.Record {
	m.events++
	var topic string
	var value []byte
	switch roll := m.random.IntN(1000); {
	case roll < 5:
		topic, value = m.spoil()
	case roll < 15 && len(m.donors) > 0 && len(m.analyses) > 0:
		topic, value = rig.Requests, m.request()
	case roll < 300:
		topic, value = rig.SongTopic, m.changeSong()
	case roll < 500:
		return m.changePiped()
	default:
		topic, value = rig.LyricTopic, m.changeLyric()
	}
	return &kgo.Record{Topic: m.Name(topic), Partition: m.random.Int32N(partitions), Timestamp: time.Now(), Value: value}
}

// pick returns the position of an active record, or count for a new one.
func (m *model) pick(count int) int {
	if count == 0 || m.random.IntN(4) == 0 {
		return count
	}
	return count - 1 - m.random.IntN(min(count, active))
}

func (m *model) space(id string) {
	time.Sleep(time.Until(m.changedAt[id].Add(3 * time.Millisecond)))
	m.changedAt[id] = time.Now()
}

func (m *model) content() []byte { return fmt.Appendf(nil, `{"n":%d}`, m.events) }

// changeSong publishes, edits, grows, shrinks or withdraws an analysis.
func (m *model) changeSong() []byte {
	at := m.pick(len(m.analyses))
	if at == len(m.analyses) {
		m.analyses = append(m.analyses, demo.Analysis{})
	}
	states := []string{"PUBLISHED", "PUBLISHED", "PUBLISHED", "PUBLISHED", "UNPUBLISHED", "SUPPRESSED"}
	a := demo.NewAnalysis(organization(at), fmt.Sprintf("A%07d", at), 1+m.random.IntN(5)).In(states[m.random.IntN(len(states))])
	a.Experiment = m.content()
	m.analyses[at] = a
	m.space(a.ID)
	return m.Song.Put(a)
}

// changeLyric inserts, edits, invalidates or deletes a record. As in Lyric, a deleted id never returns.
func (m *model) changeLyric() []byte {
	at, roll := m.pick(len(m.donors)), m.random.IntN(10)
	if at == len(m.donors) || m.deleted[m.donors[at].ID] {
		at, roll = len(m.donors), max(roll, 1)
		m.donors = append(m.donors, demo.NewRecord(organization(at), fmt.Sprintf("D%07d", at), ""))
	}
	d := &m.donors[at]
	m.space(d.ID)
	if roll == 0 {
		m.deleted[d.ID] = true
		return m.Lyric.Delete(d.ID)
	}
	d.Data, d.Valid = m.content(), roll != 1
	return m.Lyric.Put(*d)
}

// request asks for a recent record of the first organization.
func (m *model) request() []byte {
	code, format, count := "clinical", "D%07d", len(m.donors)
	if m.random.IntN(2) == 0 {
		code, format, count = "collab-files", "A%07d", len(m.analyses)
	}
	at := min(m.pick(count), count-1) / organizations * organizations
	return fmt.Appendf(nil, `{"repositoryCode":%q,"studyId":%q,"analysisId":"`+format+`"}`, code, organization(at), at)
}

func (m *model) spoil() (topic string, value []byte) {
	kinds := [][2]string{
		{rig.SongTopic, `{"analysisId":"cut off %d`},
		{rig.SongTopic, `{"state":"PUBLISHED","analysis":%d}`},
		{rig.LyricTopic, "\xff%d"},
		{rig.LyricTopic, `{"categoryAlias":"donor","isValid":true,"data":{"n":%d}}`},
		{rig.LyricTopic, `{"categoryAlias":"donor","isValid":true,"systemId":"G%d","data":{"n":"not a number"}}`},
		{rig.Requests, `{"repositoryCode":"unknown-%d"}`},
		{scattered, `{"without a key":%d}`},
		{keyed, `[%d]`},
	}
	kind := kinds[m.random.IntN(len(kinds))]
	text := fmt.Sprintf(kind[1], m.events)
	m.garbage[kind[0]][text] = true
	return kind[0], []byte(text)
}

// indices returns, for each index, the content that each document must have.
func (m *model) indices() map[string]map[string]string {
	want := map[string]map[string]string{rig.Analyses: {}, rig.Files: {}, rig.Clinical: {}}
	for _, a := range m.analyses {
		if a.State != "PUBLISHED" {
			continue
		}
		want[rig.Analyses][a.ID] = string(a.Experiment)
		for _, file := range a.Files {
			want[rig.Files][file.ObjectID] = string(a.Experiment)
		}
	}
	for _, d := range m.donors {
		if d.Valid && !m.deleted[d.ID] {
			want[rig.Clinical][d.ID] = string(d.Data)
		}
	}
	maps.Copy(want, m.piped)
	want[rebuilt] = maps.Clone(want[rig.Files])
	maps.Copy(want[rebuilt], want[rig.Clinical])
	return want
}
