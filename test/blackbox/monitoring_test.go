package blackbox

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/test/rig"
)

// awaitStatus waits until the status has some fields, each written as path -> JSON. No JSON means that it is absent.
func awaitStatus(t *testing.T, p *rig.Process, fields ...string) {
	t.Helper()
	rig.Eventually(t, func() error {
		status := gjson.Parse(p.Want(http.StatusOK, "GET", "/status"))
		for _, field := range fields {
			if path, value, _ := strings.Cut(field, " ->"); status.Get(path).Raw != strings.TrimSpace(value) {
				return fmt.Errorf("%s is %s, want%s", path, status.Get(path).Raw, value)
			}
		}
		return nil
	})
}

func TestEveryRecordIsCountedOnceAndCanBeFoundInTheLog(t *testing.T) {
	r := rig.New(t)
	r.Set("LOGGING_LEVEL", "debug")
	r.CreateIndex(rig.Clinical, `{"mappings":{"properties":{"data":{"properties":{"n":{"type":"integer"}}}}}}`)
	p := r.Start()
	elsewhere := donor("E")
	elsewhere.Category.Alias = "other"
	r.Deliver(rig.LyricTopic, donor("A").Event("insert"), donor("B").Event("insert"), donor("NEVER").Event("delete"), elsewhere.Event("insert"),
		"garbage", `{"categoryAlias":"donor","systemId":"BAD","isValid":true,"data":{"n":"private"}}`)
	r.Deliver(rig.LyricTopic, donor("B").Event("delete"))
	r.Deliver(rig.SongTopic, r.Song.Put(analysis("S", 3)))
	p.Want(http.StatusAccepted, "DELETE", "/index/repository/collab-files/organization/STUDY/id/S")
	p.Reindex("collab-files")

	topic := r.Name(rig.LyricTopic)
	records := func(outcome, repository, topic, via string, n int) string {
		return fmt.Sprintf(`records_total{outcome=%q,repository=%q,topic=%q,via=%q} %d`, outcome, repository, topic, via, n)
	}
	p.AwaitMetrics(
		records("indexed", "clinical", topic, "kafka", 2), records("removed", "clinical", topic, "kafka", 1), records("failed", "clinical", topic, "kafka", 1),
		records("skipped", "clinical", topic, "kafka", 1), records("skipped", "", topic, "kafka", 1),
		records("indexed", "collab-files", r.Name(rig.SongTopic), "kafka", 1), records("removed", "collab-files", "", "http", 1), records("indexed", "collab-files", "", "job", 1),
		`dead_letters_total{repository="clinical",topic="`+topic+`"} 2`, `dead_letter_topic_messages{topic="`+topic+`-dlq"} 2`,
		`dead_letters_total{repository="collab",topic="`+r.Name(rig.Requests)+`"} 0`, `event_delay_seconds_count{repository="clinical"} 3`,
		`jobs_ended_total{kind="reindex",repository="collab-files",state="succeeded"} 1`, `jobs_ended_total{kind="reindex",repository="collab",state="failed"} 0`)
	awaitStatus(t, p,
		`topics.#(name=="`+topic+`").thisReplica.counts -> {"indexed":2,"removed":1,"skipped":2,"superseded":0,"failed":1,"deadLettered":2}`,
		`repositories.#(code=="collab-files").thisReplica.counts.[indexed,removed] -> [2,1]`)

	at := func(offset int) string {
		return fmt.Sprintf(`"via":"kafka","topic":%q,"partition":0,"offset":%d`, topic, offset)
	}
	wantText(t, p.Log(), `"DEBUG","msg":"record indexed","repository":"clinical","id":"B",`+at(1), `"INFO","msg":"record removed","repository":"clinical","id":"B",`+at(6),
		`"INFO","msg":"record failed","repository":"clinical","id":"BAD",`+at(5), `"offset":5,"id":"BAD","repository":"clinical","deadLetterTopic"`,
		`"msg":"record removed","repository":"collab-files","id":"S","via":"http"`, `"msg":"record indexed","repository":"collab-files","id":"S","via":"job"`)
	wantNoText(t, p.Log(), "private")
	for line := range strings.Lines(p.Log()) {
		want(t, "that the line "+line+" is JSON", gjson.Valid(line), true)
	}
}

func TestAnyReplicaReportsTheDriftAndTheJobsOfAll(t *testing.T) {
	r := rig.New(t)
	withoutKafka(r)
	r.Lyric.Put(donor("A"))
	worker := r.Start()
	worker.Verify("clinical").WantDrift(1, 0, 0, 0)
	worker.Verify("clinical/organization/OTHER").WantDrift(0, 0, 0, 0)
	r.SongGate.Set(rig.When("/studies/all", rig.Hang))
	worker.AwaitJob(worker.Order("/index/repository/collab"), "state", "running")
	r.SongGate.Await(t, 1, "/studies/all")
	r.SongGate.Set(nil)

	p := r.Start()
	awaitStatus(t, p, `repositories.#(code=="clinical").lastVerify.drift.samples.missing -> ["A"]`, `repositories.#(code=="collab").lastVerify ->`,
		`jobs.recent.#.kind -> ["reindex","verify","verify"]`, `dependencies.#.name -> ["engine","repository clinical","repository collab","repository collab-files"]`)
	p.AwaitMetrics(`drift_documents{kind="missing",repository="clinical"} 1`, `jobs{state="running"} 1`, `jobs{state="queued"} 0`)
}

func TestAnOutageShowsAndLeavesTheRestReadable(t *testing.T) {
	r := rig.New(t)
	r.Lyric.Put(donor("A"))
	r.AddPipeline("p", 1)
	r.OpenGateway()
	p := r.Start()
	p.Verify("clinical")
	r.EngineGate.Set(rig.Drop)
	r.SongGate.Set(rig.Hang)
	r.Publish(rig.LyricTopic, donor("A").Event("insert"), donor("B").Event("insert"))
	index := "index " + r.Name(rig.Clinical)
	awaitStatus(t, p, `dependencies.#(up==false)#.name -> ["engine","repository collab","repository collab-files"]`, `jobs ->`,
		`dependencies.#(name=="repository collab").reason -> "no answer within 3s"`, `waitingFor.#(name=="`+index+`").name -> "`+index+`"`,
		`repositories.#(code=="clinical").lag -> 2`)
	during := p.AwaitMetrics(`dependency_up{dependency="engine"} 0`, `dependency_up{dependency="kafka"} 1`, `lag_messages{topic="`+r.Name(rig.LyricTopic)+`"} 2`)
	wantNoText(t, during, `indexer_retries_total{dependency="`+index+`"} 0`, "\nindexer_drift_documents", "\nindexer_jobs{")

	r.EngineGate.Set(nil)
	r.SongGate.Set(nil)
	after := p.AwaitMetrics(`dependency_up{dependency="engine"} 1`, `lag_messages{topic="`+r.Name(rig.LyricTopic)+`"} 0`, `drift_documents{kind="missing",repository="clinical"} 1`)
	wantNoText(t, after, "\nindexer_bulk_duration_seconds_count 0")
	wantOnlyRealMetricsIn(t, during+after, "deployments/monitoring/alerts.yaml", "deployments/monitoring/dashboard.json", "docs/monitoring.md", "docs/operations.md")
}

// wantOnlyRealMetricsIn checks the names in some files, and the labels that they select by, against scrapes that have every metric.
func wantOnlyRealMetricsIn(t *testing.T, scrapes string, files ...string) {
	for line := range strings.Lines(scrapes) {
		want(t, "that the line "+line+" has the prefix", strings.HasPrefix(line, "#") || strings.HasPrefix(line, "indexer_"), true)
	}
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(rig.Root, file))
		if err != nil {
			t.Fatal(err)
		}
		uses := regexp.MustCompile(`(indexer_[a-z_]*[a-z])\b(?:\{([^}]*)})?`).FindAllStringSubmatch(string(text), -1)
		want(t, "that "+file+" names a metric", len(uses) > 0, true)
		for _, use := range uses {
			series := strings.Join(regexp.MustCompile(`(?m)^(# TYPE )?`+use[1]+`[{ ].*`).FindAllString(scrapes, -1), "\n")
			want(t, "that "+use[1]+" of "+file+" exists", series != "", true)
			for _, label := range regexp.MustCompile(`(\w+)!?=\\?"(\w+)`).FindAllStringSubmatch(use[2], -1) {
				wantText(t, series, label[1]+`="`+label[2]+`"`)
			}
		}
	}
}

func TestTheConsolesListOfLettersReadsOnlyTheTail(t *testing.T) {
	r := rig.New(t)
	r.RequireToken()
	p := r.Start()
	r.Deliver(rig.LyricTopic, "a", "b", "c")
	for query, listed := range map[string]string{"limit=2": `[3,["c","b"]]`, "limit=2&tail=true": `[2,["c","b"]]`} {
		rig.WantJSON(t, gjson.Get(p.Want(http.StatusOK, "GET", "/dead-letters?"+query), "[total,deadLetters.#.value]").Raw, listed)
	}
}
