//go:build integration

package blackbox

import (
	"fmt"
	"testing"

	"indexer/internal/demo"
	"indexer/test/rig"
)

// Arranger makes a facet of each keyword, and asks for it through the nested objects around it.
func TestTheExampleMappingsTakeTheirDocumentsAndGiveFacets(t *testing.T) {
	for suffix, facets := range map[string][][4]string{
		"": {
			{rig.Analyses, "analysis.files", "analysis.files.dataType", "Aligned Reads"}, {rig.Files, "analysis.samples", "analysis.samples.donor.donorId", "A-do"},
			{rig.Clinical, "", "data.site", "Upper lobe"}, {rig.Clinical, "", "data.dose", "1.5"},
		},
		"-v4": {
			{rig.Analyses, "files", "files.data_type", "Aligned Reads"}, {rig.Files, "donors.specimens.samples", "donors.specimens.samples.sample_id", "A-sa"},
			{rig.Files, "", "analysis.analysis_type", "sequencingRead"},
		},
	} {
		t.Run("song"+suffix, func(t *testing.T) {
			r := rig.New(t)
			if withMappings(r, suffix); suffix != "" {
				likeV4(r)
			}
			p := r.Start()
			r.Deliver(rig.SongTopic, r.Song.Put(sampled("A")),
				`{"state":"PUBLISHED","analysis":{"analysisId":"B","updatedAt":"2026-01-05T14:30:39.652054","publishedAt":"2026-01-05T14:30:39","files":[{"objectId":"f"}]}}`)
			r.Deliver(rig.LyricTopic, r.Lyric.Put(demo.NewRecord("O", "1", `{"site":"Upper lobe","dose":2}`)), r.Lyric.Put(demo.NewRecord("O", "2", `{"dose":1.5}`)))
			r.WantLetters(rig.SongTopic)
			r.WantLetters(rig.LyricTopic)
			wantNoText(t, p.Log(), "allows no search")
			for _, facet := range facets {
				aggregation := fmt.Sprintf(`{"terms":{"field":%q}}`, facet[2])
				if facet[1] != "" {
					aggregation = fmt.Sprintf(`{"nested":{"path":%q},"aggs":{"f":%s}}`, facet[1], aggregation)
				}
				r.Must("POST", r.Path(facet[0])+"/_refresh", "")
				found := r.Must("POST", r.Path(facet[0])+"/_search", `{"size":0,"aggs":{"f":`+aggregation+`}}`)
				want(t, facet[2], found.Get("aggregations.f.[buckets,f.buckets].0.0.key").String(), facet[3])
			}
		})
	}
}
