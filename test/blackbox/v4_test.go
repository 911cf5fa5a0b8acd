package blackbox

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/internal/config"
	"indexer/internal/demo"
	"indexer/test/rig"
)

// likeV4 makes the two Song repositories the two indices of one repository of v4's, which is collab.
func likeV4(r *rig.Rig) {
	r.Set("REPOSITORIES_0_SONG_DOCUMENT_FORMAT", "v4")
	r.Set("REPOSITORIES_1_SONG_DOCUMENT_FORMAT", "V4")
	r.Set("REPOSITORIES_1_SONG_V4_CODE", "collab")
}

// withMappings gives each repository the example mapping of its shape.
func withMappings(r *rig.Rig, suffix string) {
	for n, name := range []string{"song-analysis" + suffix, "song-file" + suffix, "lyric"} {
		r.Set(fmt.Sprintf("REPOSITORIES_%d_INDEX_MAPPING_FILE", n), filepath.Join(rig.Root, "mappings", name+".json"))
	}
}

// sampled returns an analysis of two files, whose sample, specimen and donor are named after it.
func sampled(id string) demo.Analysis {
	a := analysis(id, 2)
	a.Samples = fmt.Appendf(nil, `[{"sampleId":"%s-sa","specimen":{"specimenId":"%[1]s-sp"},"donor":{"donorId":"%[1]s-do"}}]`, id)
	return a
}

func TestV4DocumentsLiveAndDieLikeAnyOther(t *testing.T) {
	r := rig.New(t)
	likeV4(r)
	withMappings(r, "-v4")
	r.RequireToken()
	p := r.Start()
	a := sampled("A")
	a.Files[1].Name = a.Files[0].Name + ".bai"
	r.Deliver(rig.SongTopic, r.Song.Put(a), r.Song.Put(analysis("B", 3)), r.Song.Put(analysis("C", 1)))
	r.WantIDs(rig.Files, "A-f1", "B-f1", "B-f2", "B-f3", "C-f1")
	rig.WantJSON(t, gjson.Get(r.Docs(rig.Files)["A-f1"], "[analysis.analysis_id,file.index_file.object_id,donors.0.donor_id,repositories.0.code]").Raw,
		`["A","A-f2","A-do","collab"]`)

	r.Song.Put(analysis("A", 2).In("SUPPRESSED"))
	r.Song.Put(analysis("C", 1).In("SUPPRESSED"))
	r.Deliver(rig.SongTopic, `{"analysisId":"A","state":"SUPPRESSED"}`, r.Song.Put(analysis("B", 1)))
	r.WantIDs(rig.Files, "B-f1", "C-f1")
	for _, code := range []string{"collab", "collab-files"} {
		p.Verify(code).WantDrift(0, 0, 1, 0)
		p.Reindex(code + "/organization/STUDY").Want("state=succeeded")
		p.Verify(code).WantDrift(0, 0, 0, 0)
	}
	r.WantIDs(rig.Files, "B-f1")
	r.WantIDs(rig.Analyses, "B")
	wantNoText(t, p.Log(), "allows no search")
}

func TestV4sCallersReachBothIndices(t *testing.T) {
	r := rig.New(t)
	likeV4(r)
	r.RequireToken()
	r.Set("REPOSITORIES_0_RETRY_FOR", "0s")
	r.Set("REPOSITORIES_1_RETRY_FOR", "0s")
	r.Song.Put(analysis("A", 1))
	r.Song.Put(analysis("B", 1))
	p := r.Start()
	const study = "/index/repository/collab/study/"
	wantResults := func(status int, method, path, failing string) {
		t.Helper()
		result := fmt.Sprintf(`"failureData":{"failingIds":{%s}},"successful":%t}`, failing, failing == "")
		rig.WantJSON(t, gjson.Get(p.Want(status, method, study+path), "#.{indexName,failureData,successful}").Raw,
			fmt.Sprintf(`[{"indexName":%q,%s,{"indexName":%q,%[2]s]`, r.Name(rig.Analyses), result, r.Name(rig.Files)))
	}
	wantSearchable := func(n int) {
		t.Helper()
		want(t, "the documents searchable at the answer", [2]int{len(r.Searchable(rig.Analyses)), len(r.Searchable(rig.Files))}, [2]int{n, n})
	}
	wantResults(http.StatusCreated, "POST", "STUDY/analysis/A", "")
	wantSearchable(1)
	wantResults(http.StatusCreated, "POST", "STUDY", "")
	wantSearchable(2)
	wantResults(http.StatusOK, "DELETE", "STUDY/Analysis/A/", "")
	wantSearchable(1)
	wantResults(http.StatusCreated, "POST", "STUDY/analysis/NONE", `"analysisId":["NONE"]`)
	wantResults(http.StatusCreated, "POST", "NONE", `"studyId":["NONE"]`)
	wantText(t, p.Want(http.StatusNotFound, "POST", "/index/repository/clinical/study/S"), `"details":"/index/repository/clinical/study/S"`)
	wantText(t, p.Want(http.StatusBadRequest, "DELETE", study+"STUDY/analysis/%20"), "analysisId")

	r.Deliver(rig.Requests, `{"repositoryCode":"collab","studyId":"STUDY","analysisId":"B","removeAnalysis":true}`,
		`{"repositoryCode":"collab","studyId":"STUDY","analysisId":"LATE"}`)
	wantSearchable(0)
	r.Song.Put(analysis("LATE", 1))
	p.Finish("/dead-letters/replay", `{"topic":"`+r.Name(rig.Requests)+`"}`).Want("state=succeeded", "counts.indexed=2")
	wantSearchable(1)

	r.EngineGate.Set(rig.Drop)
	wantResults(http.StatusOK, "DELETE", "STUDY/analysis/LATE", `"analysisId":["LATE"]`)
}

func TestSongsThatShareATopicTakeTheirOwnEvents(t *testing.T) {
	r := rig.New(t)
	r.Set("REPOSITORIES_0_SONG_SERVER_ID", "north")
	r.Set("REPOSITORIES_1_SONG_SERVER_ID", "south")
	p := r.Start()
	from := func(server string, a demo.Analysis) string {
		return strings.Replace(string(a.Event()), "song.sample", server, 1)
	}
	r.Deliver(rig.SongTopic, from(" North", analysis("N", 1)), from("south", analysis("S", 1)), from("west", analysis("W", 1)),
		from("south", analysis("N", 1).In("SUPPRESSED")), `{"analysisId":"S","state":"SUPPRESSED"}`)
	r.WantIDs(rig.Analyses, "N")
	r.WantIDs(rig.Files, "S-f1")
	r.WantLetters(rig.SongTopic, "no songServerId, and studyId")

	r.Deliver(rig.SongTopic, from("", analysis("S", 1).In("SUPPRESSED")))
	r.WantIDs(rig.Files, "S-f1") // Song does not know it, so it may be another's.
	r.Song.Put(analysis("S", 1).In("SUPPRESSED"))
	r.Deliver(rig.SongTopic, from("", analysis("S", 1).In("SUPPRESSED")))
	r.WantIDs(rig.Files)
	wantText(t, p.Log(), `its songServerId is \"west\"`)
}

func TestTheAliasIsGivenToANewIndexAndToOneThatExists(t *testing.T) {
	r := rig.New(t)
	r.CreateIndex(rig.Analyses, `{}`)
	r.CreateIndex("abandoned", `{"aliases":{"`+r.Name("donors")+`":{}}}`)
	for n, alias := range []string{"analysis_centric", "file_centric", "donors"} {
		r.Set(fmt.Sprintf("REPOSITORIES_%d_INDEX_ALIAS", n), r.Name(alias))
	}
	const filter = `{"filter":{"exists":{"field":"studyId"}}}`
	r.Set("REPOSITORIES_0_INDEX_MAPPING_FILE", r.File(`{"aliases":{"`+r.Name("analysis_centric")+`":`+filter+`}}`))
	r.RequireToken()
	p := r.Start()
	r.Deliver(rig.SongTopic, r.Song.Put(analysis("A", 1)))
	wantAlias := func() {
		r.WantIDs("analysis_centric", "A")
		rig.WantJSON(t, r.Must("GET", r.Path(rig.Analyses)+"/_alias", "").Get("*.aliases."+r.Name("analysis_centric")).Raw, filter)
	}
	wantAlias()
	p.Finish("/rebuild/repository/collab?force=true", "").Want("state=succeeded")
	wantAlias()
	_, checked := r.Command("check")
	wantText(t, checked, "no repository keeps ("+r.Name("abandoned")+")")
	want(t, "the warnings of a foreign index", strings.Count(p.Log(), "this service does not keep"), 1)
	wantText(t, p.Log(), `"names":["`+r.Name("abandoned")+`"]`)

	r.Must("DELETE", r.Path(rig.Files), "")
	r.Deliver(rig.SongTopic, analysis("B", 1).Event())
	r.WantIDs("file_centric", "B-f1")
}

func TestATranslatedV4ConfigurationIndexes(t *testing.T) {
	r := rig.New(t)
	code, translated := r.Command("migrate-env", r.File(strings.Join([]string{
		"\ufeffSERVER_PORT=0", "server.address=127.0.0.1", "MAESTRO_ELASTICSEARCH_CLUSTERNODES_0=" + r.EngineGate.URL,
		"MAESTRO_ELASTICSEARCH_INDEXES_FILECENTRIC_NAME=" + r.Name(rig.Files), "MAESTRO_ELASTICSEARCH_INDEXES_FILECENTRIC_ALIAS=" + r.Name("alias"),
		"MAESTRO_REPOSITORIES_0_CODE=song.sample", "MAESTRO_REPOSITORIES_0_URL=" + r.SongGate.URL,
		"SPRING_CLOUD_STREAM_KAFKA_BINDER_BROKERS=" + r.Broker, "SPRING_CLOUD_STREAM_BINDINGS_SONGINPUT_GROUP=" + r.Name("maestro"),
		"SPRING_CLOUD_STREAM_BINDINGS_SONGINPUT_DESTINATION=" + r.Name(rig.SongTopic), "SPRING_CLOUD_STREAM_BINDINGS_INPUT_DESTINATION=" + r.Name(rig.Requests),
	}, "\r\n")))
	want(t, "the exit code", code, 0)
	vars, err := config.ReadDotenv(r.File(translated))
	if err != nil {
		t.Fatal(err)
	}
	r.Env = vars
	r.Set("STATE_INDEX_PREFIX", r.Name("state-"))
	r.Start()
	r.Deliver(rig.SongTopic, analysis("A", 1).Event())
	want(t, "the analysis's id", gjson.Get(r.Docs("alias")["A-f1"], "analysis.analysis_id").Str, "A")
}

func TestCheckNoticesAMappingOfTheOtherFormat(t *testing.T) {
	r := rig.New(t)
	withMappings(r, "")
	_, checked := r.Command("check")
	wantNoText(t, checked, "does not map")
	likeV4(r)
	_, checked = r.Command("check")
	wantText(t, checked, "does not map study_id", "does not map analysis.analysis_id")
}
