package blackbox

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/internal/demo"
	"indexer/test/rig"
)

func withoutKafka(r *rig.Rig) {
	for _, name := range []string{"KAFKA_BROKERS", "KAFKA_GROUP_ID", "SERVER_REST_PROXY_ENABLED"} {
		delete(r.Env, "MAESTRO_"+name)
	}
}

func TestMaestrosRoutes(t *testing.T) {
	r := rig.New(t)
	withoutKafka(r)
	r.CreateIndex(rig.Analyses, `{"settings":{"refresh_interval":"-1"}}`)
	r.Song.Put(analysis("A", 1))
	r.Song.Put(demo.NewAnalysis("OTHER", "B", 1))
	r.Lyric.Put(donor("D"))
	p := r.Start()
	accepted := `{"indexName":"` + r.Name(rig.Analyses) + `","successful":true}`
	const record = "/index/repository/collab/organization/STUDY/id/"

	rig.WantJSON(t, p.Want(http.StatusAccepted, "POST", record+"A"), accepted)
	want(t, "the documents searchable at the answer", len(r.Searchable(rig.Analyses)), 1)
	rig.WantJSON(t, p.Want(http.StatusAccepted, "DELETE", "/INDEX/Repository/collab/Organization/STUDY/ID/A/"), accepted)
	want(t, "the documents searchable at the answer", len(r.Searchable(rig.Analyses)), 0)
	rig.WantJSON(t, p.Want(http.StatusAccepted, "DELETE", record+"GONE"), accepted)
	order := func(path string) {
		reply := p.Want(http.StatusAccepted, "POST", "/index/repository/collab/"+path)
		rig.WantJSON(t, reply, `{"jobId":"`+gjson.Get(reply, "jobId").Str+`",`+accepted[1:])
	}
	order("organization/UNKNOWN")
	order("organization/OTHER")
	r.AwaitIDs(rig.Analyses, "B")
	order("?ignored=1")
	r.AwaitIDs(rig.Analyses, "A", "B")

	for path, reply := range map[string]string{
		"/index/repository/Collab": `"Invalid repository code 'Collab'"`,
		record + "NONE":            `"Record 'NONE' not found in organization 'STUDY'"`,
		record + "B":               `"Record 'B' not found in organization 'STUDY'"`,
		"/index/repository/clinical/organization/X/id/D":   `"Record 'D' not found in organization 'X'"`,
		"/index/repository/collab/organization/%20":        `"Bad Request","details":"Path param 'organization' is missing or blank"`,
		"/index/repository/collab/organization/%2e./id/A":  `"Bad Request","details":"Path param 'organization' is \"..\", which is not a name"`,
		"/index/repository/collab/organization/STUDY/id/.": `"Bad Request","details":"Path param 'id' is \".\", which is not a name"`,
	} {
		rig.WantJSON(t, p.Want(http.StatusBadRequest, "POST", path), `{"successful":false,"message":`+reply+`}`)
	}

	health := gjson.Parse(p.Want(http.StatusOK, "GET", "/health"))
	want(t, "the health reply "+health.Raw, health.Get("message").Str == "OK" && health.Get("uptime").Float() > 0 && health.Get("timestamp").Int() > 1e12, true)
	p.Want(http.StatusMethodNotAllowed, "GET", "/index/repository/collab")
	p.Want(http.StatusNotFound, "GET", "/search/analyses")
	p.Want(http.StatusNotFound, "POST", "/topics/"+r.Name(rig.Requests))
	p.Stop()
}

func TestAFailingDependencyIsNeverNotFound(t *testing.T) {
	r := rig.New(t)
	r.Set("REPOSITORIES_0_RETRY_FOR", "0s")
	r.Set("REPOSITORIES_0_RECORD_TIMEOUT", "1s")
	r.Song.Put(analysis("A", 1))
	p := r.Start()
	const record = "/index/repository/collab/organization/STUDY/id/A"
	p.Want(http.StatusAccepted, "POST", record)

	for _, fault := range []rig.Fault{
		rig.Drop, rig.Hang, rig.Answer(500, ""), rig.Answer(401, ""), rig.Answer(404, "<html>"), rig.Answer(200, "<html>"),
		rig.Answer(200, `{}`), rig.Answer(200, `{"analysisId":"A"}`),
	} {
		r.SongGate.Set(fault)
		wantText(t, p.Want(http.StatusBadGateway, "POST", record), `"successful":false`)
	}
	r.WantIDs(rig.Analyses, "A")

	r.SongGate.Set(nil)
	r.EngineGate.Set(rig.Drop)
	p.Want(http.StatusServiceUnavailable, "POST", record)
	p.Want(http.StatusServiceUnavailable, "DELETE", record)
	p.Want(http.StatusServiceUnavailable, "POST", "/index/repository/collab")
	p.Want(http.StatusOK, "GET", "/health")
}

func TestAPIDocsAreAtTheConfiguredPath(t *testing.T) {
	r := rig.New(t)
	r.Set("OPENAPI_PATH", "/docs/api/")
	p := r.Start()
	wantText(t, p.Want(http.StatusOK, "GET", "/docs/api"), `src="api/swagger-ui-bundle.js"`)
	wantText(t, p.Want(http.StatusOK, "GET", "/docs/api/"), `src="./swagger-ui-bundle.js"`)
	wantText(t, p.Want(http.StatusOK, "GET", "/docs/api/swagger-ui-bundle.js"), "SwaggerUIBundle")
	wantText(t, p.Want(http.StatusOK, "GET", "/docs/api/openapi.yaml"), "/index/repository/{repositoryCode}")
	p.Want(http.StatusNotFound, "GET", "/api-docs")
}

func TestAPIDocsKeepAPathThatALaterRouteAlsoHas(t *testing.T) {
	r := rig.New(t)
	r.Set("OPENAPI_PATH", "Metrics")
	p := r.Start()
	wantText(t, p.Want(http.StatusOK, "GET", "/metrics/openapi.yaml"), "openapi:")
	wantText(t, p.Log(), "takes the place of the route /metrics")
	p.Want(http.StatusOK, "GET", "/status")
}
