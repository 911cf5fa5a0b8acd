package repositories_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/demo"
	"indexer/internal/indexing"
	"indexer/internal/rawjson"
	"indexer/internal/repositories/lyric"
	"indexer/internal/repositories/song"
)

// FuzzDecode holds every source to its contract: whatever it accepts can be
// written, and can be found again when its record is withdrawn.
func FuzzDecode(f *testing.F) {
	cfg, _, err := config.Load(demo.Variables("unused.invalid:1", "http://unused.invalid", "http://unused.invalid"))
	if err != nil {
		f.Fatal(err)
	}
	sources := []indexing.Source{lyric.New(cfg.Repositories[2])}
	for _, repo := range cfg.Repositories[:2] {
		for _, repo.Song.DocumentFormat = range []config.Word{config.FormatV5, config.FormatV4} {
			sources = append(sources, song.New(repo, config.Exclusions{Donor: config.IDs{"excluded"}}))
		}
	}
	f.Add([]byte(`{"state":"PUBLISHED","analysis":{"analysisId":"A","analysis_id":"B","object_id":"C","samples":[7,{"donor":[],"info":{"a":1}}],` +
		`"files":[{"objectId":"f","fileName":"a.bam","info":{"analysis":{},"object_id":"g"}},{"objectId":"i","fileName":"A.BAM.bai"}]}}`))
	f.Add(demo.NewAnalysis("S", "A", 2).Event())
	f.Add(demo.NewAnalysis("S", "A", 1).In("SUPPRESSED").Event())
	f.Add(demo.NewRecord("O", "R", `{"n":1}`).Event("insert"))
	f.Add([]byte(`{"state":"published","analysis":[{"ANALYSISID":7,"analysisid":"x","files":[{"objectId":1},null]}]}`))
	f.Add([]byte(`{"state":"PUBLISHED","analysis":{"analysisId":"first","analysisId":"second","files":[{"objectId":"f"}]}}`))
	f.Fuzz(func(t *testing.T, value []byte) {
		value, err := rawjson.Check(value)
		if event := gjson.ParseBytes(value); err == nil && event.IsObject() {
			for _, source := range sources {
				checkDecode(t, source, event)
			}
		}
	})
}

func checkDecode(t *testing.T, source indexing.Source, event gjson.Result) {
	updates, err := source.Decode(event)
	if _, fault := errors.AsType[*indexing.Fault](err); (fault || errors.Is(err, indexing.ErrMisaddressed)) == (len(updates) > 0) {
		t.Fatalf("Decode gives %d updates and %v", len(updates), err)
	}
	for _, u := range updates {
		if err := indexing.CheckName(u.ID); err != nil && u.State != indexing.Unusable {
			t.Fatalf("the record's id %v", err)
		}
		for _, doc := range u.Documents {
			if err := indexing.CheckName(doc.ID); err != nil {
				t.Fatalf("a document's id %v", err)
			}
			if record, ok := source.Layout().RecordOf(doc); u.State == indexing.Live && (!json.Valid(doc.Body) || !ok || record != u.ID) {
				t.Fatalf("record %q has the document %s, which leads to %q", u.ID, doc.Body, record)
			}
		}
	}
}

// The analysis has exactly 1 MiB, so its 256 whole documents have more than the limit.
func TestOnlyTheRepeatedAnalysisCountsTowardsTheLimitOfFileDocuments(t *testing.T) {
	cfg, _, err := config.Load(demo.Variables("unused.invalid:1", "http://unused.invalid", "http://unused.invalid"))
	if err != nil {
		t.Fatal(err)
	}
	const share = 1 << 20
	head := `{"analysisId":"A","note":"`
	analysis := head + strings.Repeat("x", share-len(head)-len(`"}`)) + `","files":[` + strings.Repeat(`{"objectId":"f"},`, 256) + `{"objectId":"past"}]}`
	updates, err := song.New(cfg.Repositories[1], config.Exclusions{}).Decode(gjson.Parse(`{"state":"PUBLISHED","analysis":` + analysis + `}`))
	if err != nil {
		t.Fatal(err)
	}
	if got := updates[0]; len(got.Documents) != 256 || got.Fault == nil {
		t.Errorf("%d documents and the fault %v, want 256 and a fault", len(got.Documents), got.Fault)
	}
}
