package blackbox

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"indexer/test/rig"
)

func TestAWrongConfigurationEndsTheProcessWithEveryProblem(t *testing.T) {
	r := rig.New(t)
	r.Set("KAFKA_GROUP_ID", "")
	r.Set("KAFKA_GROUPID", "misspelt")
	r.Set("REPOSITORIES_1_CODE", "collab")
	r.Set("KAFKA_INDEX_REQUEST_DLQ", r.Name(rig.SongTopic))
	p := rig.Run(t, t.TempDir(), r.Env)
	want(t, "the exit code", p.Wait().ExitCode(), 1)
	wantText(t, p.Log(), "MAESTRO_KAFKA_GROUP_ID is required", "MAESTRO_KAFKA_GROUPID is unknown", "MAESTRO_REPOSITORIES_1_CODE repeats", "MAESTRO_KAFKA_INDEX_REQUEST_DLQ is")
}

func TestWithoutConfigurationThereIsNoFallback(t *testing.T) {
	t.Parallel()
	p := rig.Run(t, t.TempDir(), nil)
	want(t, "the exit code", p.Wait().ExitCode(), 1)
	wantText(t, p.Log(), "MAESTRO_ELASTICSEARCH_NODES is required")
}

func TestDotenvIsReadAndRealVariablesWin(t *testing.T) {
	r := rig.New(t)
	r.Lyric.Put(donor("A"))
	dir, text := t.TempDir(), ""
	for name, value := range r.Env {
		text += fmt.Sprintf("%s=%s\r\n", name, value)
	}
	if err := os.WriteFile(filepath.Join(dir, ".env"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	p := rig.Run(t, dir, map[string]string{"MAESTRO_REPOSITORIES_2_CODE": "real"})
	p.URL = "http://" + p.AwaitLog(`"address":"([^"]+)"`)[1]
	p.Reindex("real")
	r.WantIDs(rig.Clinical, "A")
}

func TestDemo(t *testing.T) {
	t.Parallel()
	p := rig.Run(t, t.TempDir(), map[string]string{"MAESTRO_SERVER_PORT": "0"}, "demo", "--kafka-port", "0")
	printed := p.AwaitLog(`(?s)kcat -P -b (\S+).*described at (\S+)/api-docs`)
	p.URL = printed[2]
	p.AwaitLog(`Lyric deletes donor DO010 +8 +20 +10\n`)
	wantText(t, p.Log(), `indexer-error: fetch record "EGAZ011" of "PACA-CA": the repository does not know`)
	await := func(search, ids string) {
		t.Helper()
		rig.Eventually(t, func() error {
			reply := gjson.Parse(p.Want(http.StatusOK, "GET", "/search/"+search))
			if found := reply.Get("hits.#._id"); found.Raw != ids || reply.Get("total").Int() != found.Get("#").Int() {
				return fmt.Errorf("/search/%s finds %s, want %s", search, reply, ids)
			}
			return nil
		})
	}
	await("analyses?q=studyId:PACA-CA", `["EGAZ000","EGAZ001","EGAZ002","EGAZ003","EGAZ010"]`)
	await("clinical?q=Lung+data.age:44", `["DO002"]`)
	await("files?q=_id:EGAZ000-f1", `["EGAZ000-f1"]`)
	await("files?q=%22(%5B+nothing:", `[]`)
	p.Want(http.StatusNotFound, "GET", "/search/other")

	client, err := kgo.NewClient(kgo.SeedBrokers(printed[1]))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	removal := `{"repositoryCode":"collab","studyId":"PACA-CA","analysisId":"EGAZ000","remove":true}`
	if err := client.ProduceSync(t.Context(),
		&kgo.Record{Topic: rig.LyricTopic, Value: []byte(lyricExample)},
		&kgo.Record{Topic: rig.Requests, Value: []byte(removal)},
	).FirstErr(); err != nil {
		t.Fatal(err)
	}
	await("clinical?q=ABCD", `["12314124"]`)
	await("analyses?q=EGAZ000", `[]`)

	await("files?q=EGAZ011", `[]`)
	p.Finish("/dead-letters/replay", `{"topic":"song-analysis-dlq"}`).Want("state=succeeded", "counts.indexed=2")
	await("files?q=EGAZ011", `["EGAZ011-f1","EGAZ011-f2"]`)
	p.Stop()
}

func TestHealthAsksOnlyTheService(t *testing.T) {
	r := rig.New(t)
	r.EngineGate.Set(rig.Drop)
	p := r.Launch()
	health := func(address string) int {
		env := map[string]string{"MAESTRO_SERVER_PORT": address[strings.LastIndex(address, ":")+1:], "MAESTRO_SERVER_HOST": "0.0.0.0"}
		return rig.Run(t, t.TempDir(), env, "health").Wait().ExitCode()
	}
	want(t, "the exit code beside a service whose engine is down", health(p.URL), 0)
	want(t, "the exit code beside another server", health(r.SongGate.URL), 1)
	p.Stop()
	want(t, "the exit code once the service has stopped", health(p.URL), 1)
}
