//go:build acceptance

package acceptance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"indexer/internal/demo"
	"indexer/test/rig"
)

const markup = `<img src=x onerror="document.title='run'">`

// behindProxy returns the service's address under a path prefix.
func behindProxy(t *testing.T, p *rig.Process) string {
	target, err := url.Parse(p.URL)
	rig.Must(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/tools/indexer", httputil.NewSingleHostReverseProxy(target)))
	t.Cleanup(proxy.Close)
	return proxy.URL + "/tools/indexer/"
}

func TestAnOperatorWorksInTheConsole(t *testing.T) {
	r := rig.New(t)
	r.RequireToken()
	r.Set("REPOSITORIES_0_PAGINATION_SIZE", "1")
	r.Lyric.Put(demo.NewRecord("ORG", markup, `{}`))
	for n := range 3 {
		r.Song.Put(demo.NewAnalysis("STUDY", fmt.Sprint("A", n), 1))
	}
	service := r.Start()
	r.Deliver(rig.Requests, fmt.Sprintf(`{"repositoryCode":%q,"x":%q}`, markup, strings.Repeat("long", 400)))
	p := open(t, behindProxy(t, service))

	p.await("#login", "MAESTRO_SERVER_API_TOKEN")
	p.submit("#token", "wrong")
	p.await("#login", "refused that token")
	p.look("login")
	p.submit("#token", " "+service.Token+" ")
	p.await("#summary", "engine up", "kafka up", "repository clinical up", "1 dead letter")
	p.await("main", "this replica's only")
	if shown := p.text("#demo"); shown != "" {
		t.Errorf("outside the demo the page shows %q", shown)
	}

	const clinical = `[data-key="clinical"] `
	p.click(clinical + `[data-action="verify"]`)
	p.await(clinical, "1 missing")
	p.click(clinical + "summary")
	p.click(clinical + `[data-action="reindex"]`)
	p.await(clinical, "missing: "+markup, "indexed 1 removed 0")
	r.WantIDs(rig.Clinical, markup)

	p.click("#letters summary")
	p.click(`#letters li:last-child [data-action="replay"]`)
	p.await("#letters", `unknown repository code "<img src=x`, "Replay failed", `{"repositoryCode":"<img`)
	if images := evaluate[int](p, `document.querySelectorAll("main img").length`); images > 0 {
		t.Error("data has become markup")
	}

	r.SongGate.Set(rig.When("offset=2", rig.Hang))
	p.click(`[data-key="collab"] [data-action="reindex"]`)
	p.await("#jobs li", "reindex collab", "running", "0 of 3")
	if total := evaluate[int](p, `document.querySelector("#jobs progress").max`); total != 3 {
		t.Errorf("the progress bar ends at %d", total)
	}
	p.look("work")
	p.click(`[data-action="cancel"]`)
	p.await("#jobs li", "reindex collab", "cancelled")
	rig.Eventually(t, func() error {
		if evaluate[string](p, `document.querySelector(%q).getAttribute("d")`, clinical+"path") == "" {
			return fmt.Errorf("the plot of %s is empty", clinical)
		}
		return nil
	})

	r.EngineGate.Set(rig.Drop)
	r.Publish(rig.LyricTopic, demo.NewRecord("ORG", "B", `{}`).Event("insert"))
	p.await("#summary", "engine down", "for index "+r.Name(rig.Clinical))
	p.await(clinical, "Lag 1 message", "Last verify unknown")
	p.click(clinical + `[data-action="verify"]`)
	p.await("#notice", "Verify failed: the search engine is unavailable")
	p.look("outage")

	p.click("#logout")
	p.await("#login", "MAESTRO_SERVER_API_TOKEN")
	if kept := evaluate[string](p, "document.body.textContent + sessionStorage.getItem('token')"); strings.Contains(kept, "clinical") || strings.Contains(kept, service.Token) {
		t.Errorf("after the token is forgotten, the page holds %q", kept)
	}
}

func TestTheConsoleWithoutATokenAndTheAPIDocs(t *testing.T) {
	r := rig.New(t)
	r.Set("OPENAPI_PATH", "docs/api")
	service := r.Start()
	r.Deliver(rig.LyricTopic, "private garbage")
	p := open(t, behindProxy(t, service))
	p.await("#letters", "holds 1 letter", "set MAESTRO_SERVER_API_TOKEN")

	p.click("#links a")
	p.await("#swagger-ui", "Keeps Elasticsearch or OpenSearch true", "/dead-letters/replay")
	p.click("#operations-Status-get_health button")
	p.click(".try-out__btn")
	p.click(".execute")
	p.await(".live-responses-table", `"message": "OK"`)

	p.do(chromedp.Navigate(service.URL))
	p.await("#summary", "engine up")
	service.Stop()
	p.await("#offline", "does not answer", "These figures are old")
}

func TestAPipelineIsWatchedAndPausedInTheConsole(t *testing.T) {
	r := rig.New(t)
	r.WithoutRepositories()
	r.AddPipeline("runs", 1, "ID=key")
	r.AddPipeline("copy", 1, "INDEX_NAME=", "SINK=kafka", "SINK_TOPIC=missing")
	service := r.Launch()
	r.Send("runs", rig.Keyed("a", `{}`), rig.Keyed("b", "garbage"), rig.Keyed("c", "garbage"))
	p := open(t, service.URL)
	const runs = `[data-key="runs"] `
	p.await(`[data-key="copy"]`, "waiting", "topic missing does not exist")
	p.await(runs, "running", "indexed 1", "dead-lettered 2", "1 recent failure")
	p.click(runs + "summary")
	p.click(runs + `[data-action="pause"]`)
	p.await(runs, "paused", "Partition 0, 2 of offsets 1 to 2: the value is not valid JSON")
	r.Produce("runs", rig.Keyed("d", `{}`))
	p.await(runs, "Lag 1 message")
	p.look("pipelines")
	p.click(runs + `[data-action="resume"]`)
	p.await(runs, "running", "indexed 2")
}

func TestTheConsoleShowsTheGatewayAndTheSchemas(t *testing.T) {
	r := rig.New(t)
	r.WithoutRepositories()
	r.OpenGateway()
	columns := fmt.Sprintf(`{"table":"logs","name":%q,"type":"Nullable(Int64)","comment":"indexer:1:inference:long"}`+"\n"+
		`{"table":"logs","name":"geo.at.lat","type":"Nullable(Float64)","comment":"indexer:1:override:geo_point"}`, markup)
	clickhouse := rig.NewGate(t, rig.Reply(http.StatusOK, columns))
	r.Set("CLICKHOUSE_URL", clickhouse.URL)
	r.AddRoute("logs-*", "clickhouse", "COMMON_TABLE=true")
	s := r.Ship()
	s.Index("hosts", "[201,400]", `{}`, `[]`)
	p := open(t, s.Process.URL)
	p.submit("#token", s.Token)
	p.await(`[data-key="targets"]`, "elasticsearch 1 request", "1 written", "clickhouse 0 requests")
	p.await(`[data-key="routes"]`, "logs-* → clickhouse (the common table)", "* → elasticsearch")
	p.await(`[data-key="indices"]`, "hosts → elasticsearch", "1 written, 1 failed")
	p.click(`[data-key="logs"] summary`)
	p.await(`[data-key="logs"]`, markup+" Nullable(Int64) long inference", "geo.at.lat Nullable(Float64) geo_point override")
	p.look("ingest")

	clickhouse.Set(rig.Drop)
	p.await("#summary", "clickhouse down")
}
