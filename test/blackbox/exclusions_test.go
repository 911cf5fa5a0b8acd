package blackbox

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/internal/demo"
	"indexer/test/rig"
)

// excludeOneOfEach sets every rule. Each hits one of the analyses that it returns, and none hits the first.
func excludeOneOfEach(r *rig.Rig) []demo.Analysis {
	for rule, ids := range map[string]string{
		"STUDYID": "SECRET", "ANALYSIS": "none, AN, kept", "FILE": "FI-f2", "SAMPLE": "SA-sa", "SPECIMEN": "SP-sp", "DONOR": "DO-do,KEPT,submitted",
	} {
		r.Set("EXCLUSIONRULES_BYID_"+rule, ids)
	}
	// A submitter's id counts only where Song has none.
	kept, unnumbered := sampled("KEPT"), sampled("SUB")
	kept.Samples, unnumbered.Samples = []byte(`[{"donor":{"donorId":"D","submitterDonorId":"submitted"}}]`), []byte(`[{"donor":{"submitterDonorId":"submitted"}}]`)
	return []demo.Analysis{kept, unnumbered, demo.NewAnalysis("SECRET", "ST", 2), sampled("AN"), sampled("FI"), sampled("SA"), sampled("SP"), sampled("DO")}
}

func wantOnlyKept(r *rig.Rig) {
	r.WantIDs(rig.Analyses, "KEPT")
	r.WantIDs(rig.Files, "KEPT-f1", "KEPT-f2")
}

// awaitExcludes returns the exclude jobs of both Song repositories, once they have ended.
func awaitExcludes(t *testing.T, p *rig.Process) gjson.Result {
	p.AwaitLog(`(?s)exclude finished.*exclude finished`)
	found := gjson.Get(p.Want(http.StatusOK, "GET", "/jobs?kind=exclude"), "jobs")
	want(t, "the states", found.Get("#.state").Raw, `["succeeded","succeeded"]`)
	return found
}

func TestNoRouteIndexesWhatIsExcluded(t *testing.T) {
	r := rig.New(t)
	r.RequireToken()
	r.Set("REPOSITORIES_1_SONG_V4_CODE", "collab")
	analyses := excludeOneOfEach(r)
	p := r.Start()
	awaitExcludes(t, p)
	for _, a := range analyses {
		r.Publish(rig.SongTopic, r.Song.Put(a), `{"state":"PUBLISHED","analysisId":"`+a.ID+`","studyId":"`+a.Study+`"}`)
		r.Publish(rig.Requests, `{"repositoryCode":"collab","analysisId":"`+a.ID+`","studyId":"`+a.Study+`"}`)
		p.Want(http.StatusAccepted, "POST", "/index/repository/collab/organization/"+a.Study+"/id/"+a.ID)
		p.Want(http.StatusCreated, "POST", "/index/repository/collab/study/"+a.Study+"/analysis/"+a.ID)
	}
	// Only the message names the study.
	r.Publish(rig.SongTopic, `{"state":"PUBLISHED","studyId":"SECRET","analysis":{"analysisId":"X","files":[{"objectId":"X-f1"}]}}`)
	r.Settle(rig.SongTopic, rig.Requests)
	wantOnlyKept(r)
	r.WantLetters(rig.SongTopic)

	r.Put(rig.Analyses, "STRAY", `{"analysisId":"DO","studyId":"STUDY"}`)
	p.Verify("collab").WantDrift(0, 0, 1, 0)
	p.Reindex("collab").Want("counts.indexed=1", "counts.removed=1")
	p.Finish("/rebuild/repository/collab-files?force=true", "").Want("state=succeeded", "counts.indexed=1")
	wantOnlyKept(r)
}

func TestANewRuleRemovesWhatIsIndexedWithoutAskingSong(t *testing.T) {
	for _, format := range []string{"v5", "v4"} {
		t.Run(format, func(t *testing.T) {
			r := rig.New(t)
			if format == "v4" {
				likeV4(r)
				withMappings(r, "-v4")
			}
			before := r.Start()
			for _, a := range excludeOneOfEach(r) {
				r.Publish(rig.SongTopic, r.Song.Put(a))
			}
			r.Publish(rig.LyricTopic, demo.NewRecord("SECRET", "AN", `{}`).Event("insert"))
			r.Settle(rig.SongTopic, rig.LyricTopic)
			want(t, "the files before the rules", len(r.Docs(rig.Files)), 16)

			// The replica that has no rules is still there, and must leave the jobs alone.
			r.SongGate.Set(rig.Drop)
			p := r.Start()
			want(t, "the removals", awaitExcludes(t, p).Get("#.counts.removed").Raw, "[7,7]")
			wantOnlyKept(r)
			r.WantIDs(rig.Clinical, "AN")
			want(t, "the calls to Song", r.SongGate.Count("studies"), 0)

			r.SongGate.Set(nil)
			p.Stop()
			before.Reindex("collab-files").Want("counts.indexed=8")
		})
	}
}

func TestAnExcludeSparesALaterStateThatIsClean(t *testing.T) {
	r := rig.New(t)
	before := r.Start()
	r.Deliver(rig.SongTopic, r.Song.Put(sampled("A")))
	before.Stop()
	corrected := sent(0, 0, r.Song.Put(analysis("A", 2)))

	r.Set("EXCLUSIONRULES_BYID_DONOR", "A-do")
	awaitExcludes(t, r.Start())
	r.WantIDs(rig.Files)
	r.Produce(rig.SongTopic, corrected)
	r.Settle(rig.SongTopic)
	r.WantIDs(rig.Analyses, "A")
	r.WantIDs(rig.Files, "A-f1", "A-f2")
}

func TestAnExcludeKnowsEachShapeThatMaestroHasLeft(t *testing.T) {
	r := rig.New(t)
	likeV4(r)
	r.Set("EXCLUSIONRULES_BYID_ANALYSIS", "BAD")
	r.Set("EXCLUSIONRULES_BYID_FILE", "hit")
	r.Put(rig.Files, "hit", `{"object_id":"hit","analysis":{"analysis_id":"A"}}`)
	for range 3 {
		r.Put(rig.Files, "rewritten", `{"object_id":"rewritten","analysis":{"analysis_id":"A"}}`)
	}
	r.Put(rig.Files, "v5", `{"object_id":"v5","analysis":{"analysisId":"BAD"}}`)
	r.Put(rig.Files, "lifted", `{"object_id":"lifted","analysis_id":"BAD","analysisId":"BAD","Object_ID":"hit","analysis":{"analysis_id":"B"}}`)
	r.Put(rig.Analyses, "generated", `{"analysisId":"BAD","analysis":{}}`)
	r.Put(rig.Analyses, "B", `{"analysis_id":"B","object_id":"hit","analysis":{"analysisId":"BAD"}}`)
	awaitExcludes(t, r.Start())
	r.WantIDs(rig.Files, "lifted")
	r.WantIDs(rig.Analyses, "B")
}
