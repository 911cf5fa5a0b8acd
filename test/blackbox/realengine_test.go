//go:build integration

package blackbox

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/test/rig"
)

// These tests need templates, which the fake engine does not have.

func TestSearchesGoOnThroughARebuildUnderATemplate(t *testing.T) {
	r := rig.New(t)
	r.RequireToken()
	template := func(field string) {
		r.Must("PUT", "/_index_template/"+r.Name("template"), fmt.Sprintf(`{"index_patterns":["%s*"],
			"template":{"aliases":{%q:{}},"mappings":{"properties":{%q:{"type":"keyword"}}}}}`, r.Name(rig.Clinical), r.Name("portal"), field))
	}
	template("old")
	t.Cleanup(func() { r.Request("DELETE", "/_index_template/"+r.Name("template"), "") })
	const records = 300
	for n := range records {
		r.Lyric.Put(donor(fmt.Sprint(n)))
	}
	p := r.Start()
	p.Reindex("clinical")
	template("new")

	var done atomic.Bool
	var searching sync.WaitGroup
	defer searching.Wait()
	defer done.Store(true)
	searching.Go(func() {
		for !done.Load() {
			status, reply := r.Request("POST", r.Path("portal")+"/_search", `{"size":0}`)
			if status != http.StatusOK || gjson.Get(reply, "hits.total.value").Int() != records {
				t.Errorf("a search gave %d %s", status, reply)
				return
			}
		}
	})
	p.Finish("/rebuild/repository/clinical?force=true", "").Want("state=succeeded")
	job := p.Finish("/rebuild/repository/clinical", "").Want("state=succeeded", "rebuild.oldIndexState=closed")
	index, description := behind(t, r, "portal")
	want(t, "the portal's index", index, job.Get("rebuild.newIndex").Str)
	want(t, "the new and old fields", description.Get("mappings.properties.[new.type,old.type]").Raw, `["keyword"]`)

	r.Must("PUT", "/_index_template/"+r.Name("template"), `{"index_patterns":["`+r.Name(rig.Clinical)+`*"],"template":{"settings":{"number_of_shards":3}}}`)
	p.Finish("/rebuild/repository/clinical", "").Want("state=succeeded")
	_, description = behind(t, r, "portal")
	want(t, "the old mapping and the template's settings", description.Get(`[mappings.properties.new.type,settings.index\.number_of_shards]`).Raw, `["keyword","3"]`)
}

func TestCheckAsksTheEngineAboutAMappingFile(t *testing.T) {
	r := rig.New(t)
	r.Set("REPOSITORIES_2_INDEX_MAPPING_FILE", r.File(`{"properties":{"a":{"type":"keyword"}}}`))
	wantCommand(t, r, 0, "check")
	r.Set("REPOSITORIES_2_INDEX_MAPPING_FILE", r.File(`{"properties":{"a":{"type":"nope"}}}`))
	wantCommand(t, r, 1, "check", "mapping file of clinical", "nope")
}

func TestACreatePipelineFeedsADataStream(t *testing.T) {
	r := piping(t)
	if status, _ := r.Request("GET", "/_data_stream", ""); status != http.StatusOK {
		t.Skip("this distribution of the engine has no data streams")
	}
	template := "/_index_template" + r.Path("logs")
	r.Must("PUT", template, fmt.Sprintf(`{"index_patterns":[%q],"data_stream":{}}`, r.Name("logs")))
	t.Cleanup(func() { r.Request("DELETE", "/_data_stream"+r.Path("logs"), ""); r.Request("DELETE", template, "") })
	prefix := r.AddPipeline("logs", 1, "OPERATION=create", "ID=key", "METADATA_ENABLED=true", "METADATA_TIMESTAMP_FIELD=@timestamp")
	p := r.Start()
	r.Send("logs", keyed("a", `{"n":1}`), keyed("a", `{"n":2}`))
	r.Must("POST", r.Path("logs")+"/_rollover", "")
	r.Send("logs", keyed("b", `{"n":3}`), keyed("c", `{"@timestamp":"never"}`))
	wantValues(t, r.Docs("logs"), "n", "1", "3")
	r.WantLetters("logs", "@timestamp")
	code, out := r.Command("check")
	want(t, "the exit code of "+out, code, 0)
	p.Stop()

	r.Set(prefix+"METADATA_TIMESTAMP_FIELD", "at")
	r.Set(prefix+"IGNORE_MAPPING_ERRORS", "true")
	r.Start()
	r.Send("logs", keyed("d", `{"n":4}`), keyed("e", `{"@timestamp":1,"n":"five"}`))
	r.WantLetters("logs", "@timestamp", "METADATA_TIMESTAMP_FIELD can supply")

	r.Set(prefix+"OPERATION", "index")
	_, out = r.Command("check")
	wantText(t, out, "set MAESTRO_PIPELINES_0_OPERATION to create")
}
