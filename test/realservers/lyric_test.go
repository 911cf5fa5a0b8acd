//go:build integration

package realservers

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/test/rig"
)

// A realLyric is driven through its own submission API.
type realLyric struct {
	*rig.Process
	t *testing.T
}

func startLyric(t *testing.T) realLyric {
	p := rig.Exec(t, ".", nil, "node", "testdata/lyric.mjs", rig.Required(t, "INDEXER_TEST_LYRIC_NPM"), rig.Required(t, "INDEXER_TEST_POSTGRES_PORT"))
	p.URL = p.AwaitLog(`listening on (\S+)`)[1]
	return realLyric{p, t}
}

func (l realLyric) must(method, path, body string) gjson.Result {
	l.t.Helper()
	status, reply := l.Call(method, path, body)
	if status != http.StatusOK {
		l.t.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
	return gjson.Parse(reply)
}

func (l realLyric) await(path, text string) {
	rig.Eventually(l.t, func() error {
		if reply := l.must("GET", path, "").Raw; !strings.Contains(reply, text) {
			return fmt.Errorf("%s has no %s: %s", path, text, reply)
		}
		return nil
	})
}

func (l realLyric) register(category, version, alias string) {
	if alias != "" {
		alias = fmt.Sprintf(`,"alias":%q`, alias)
	}
	l.must("POST", "/dictionary/register", fmt.Sprintf(`{"categoryName":%q,"dictionaryName":"d","dictionaryVersion":%q%s}`, category, version, alias))
}

// submit stages and commits a change, and returns Lyric's messages about it and their ids.
func (l realLyric) submit(category int, method, path, body string) (messages []any, ids []string) {
	base := fmt.Sprintf("/submission/category/%d/", category)
	submission := l.must(method, base+path, body).Get("submissionId").String()
	l.await("/submission/"+submission, `"status":"VALID"`)
	l.must("POST", base+"commit/"+submission, "")
	rig.Eventually(l.t, func() error {
		for _, value := range l.must("GET", "/messages", "").Array() {
			messages, ids = append(messages, value.Str), append(ids, gjson.Get(value.Str, "systemId").Str)
		}
		if len(ids) == 0 {
			return errors.New("nothing is published")
		}
		return nil
	})
	return messages, ids
}

func TestTheRealLyric(t *testing.T) {
	r, lyric := rig.New(t), startLyric(t)
	// Lyric itself takes the alias 1kg for category 1.
	lyric.register("decoy", "1.0", "")
	lyric.register("genomes", "1.0", "1kg")
	r.Set("REPOSITORIES_2_BASE_URL", lyric.URL)
	r.Set("REPOSITORIES_2_LYRIC_CATEGORY_ID", "1kg")
	r.Set("REPOSITORIES_2_PAGINATION_SIZE", "2")
	p := r.Start()
	reindex := func(path string) {
		t.Helper()
		p.Reindex(path).Want("state=succeeded")
	}
	reindex("clinical")
	p.AwaitMetrics(`dependency_up{dependency="repository clinical"} 1`)

	const organization = "ORG%20B%2F2"
	const donors, record = "data?entityName=donor&organization=" + organization, "/index/repository/clinical/organization/" + organization + "/id/"
	decoys, _ := lyric.submit(1, "POST", donors, `[{"donor_id":"X","age":1}]`)
	inserts, young := lyric.submit(2, "POST", donors, `[{"donor_id":"A","age":20},{"donor_id":"B","age":30},{"donor_id":"C","age":40}]`)
	r.Deliver(rig.LyricTopic, append(decoys, inserts...)...)
	r.WantIDs(rig.Clinical, young...)

	_, old := lyric.submit(2, "POST", donors, `[{"donor_id":"D","age":70},{"donor_id":"E","age":80}]`)
	reindex("clinical/organization/" + organization)
	r.WantIDs(rig.Clinical, append(old, young...)...)
	r.WantDoc(rig.Clinical, young[0], lyric.must("GET", "/data/category/2/id/"+young[0]+"?view=compound", "").Raw)

	deletion, _ := lyric.submit(2, "DELETE", "data/"+young[0], "")
	r.Deliver(rig.LyricTopic, deletion...)
	lyric.submit(2, "DELETE", "data/"+young[1], "")
	for _, remark := range []string{"its document is removed", "the index holds no document"} {
		if reply := p.Want(http.StatusAccepted, "POST", record+young[1]); !strings.Contains(reply, remark) {
			t.Errorf("%s does not say that %s", reply, remark)
		}
	}
	p.Want(http.StatusBadRequest, "POST", record+"NEVER")
	r.WantIDs(rig.Clinical, append(old, young[2])...)
	p.Verify("clinical").WantDrift(0, 0, 0, 0)

	// This deletion's event is lost, and the audit is the evidence.
	lyric.submit(2, "DELETE", "data/"+old[0], "")
	r.Put(rig.Clinical, "NEVER", `{"systemId":"NEVER","organization":"ORG B/2"}`)
	p.Verify("clinical").WantDrift(0, 0, 1, 1)
	reindex("clinical")
	r.WantIDs(rig.Clinical, old[1], young[2], "NEVER")
	r.Delete(rig.Clinical, "NEVER")

	// A migration makes records invalid, and sends no event.
	lyric.register("genomes", "2.0", "")
	lyric.await("/migration/category/2", "COMPLETED")
	reindex("clinical")
	r.WantIDs(rig.Clinical, young[2])
	r.WantLetters(rig.LyricTopic)
	p.Stop()

	tryViews(t, r, lyric)
}

// tryViews takes one index through Maestro's mix, the compound view and the flat one.
func tryViews(t *testing.T, r *rig.Rig, lyric realLyric) {
	lyric.must("POST", "/dictionary/register", `{"categoryName":"nested","dictionaryName":"nested","dictionaryVersion":"1.0","defaultCentricEntity":"donor"}`)
	r.Set("REPOSITORIES_2_LYRIC_CATEGORY_ID", "3")
	r.Set("REPOSITORIES_2_INDEX_NAME", r.Name("nested"))
	nested := func(id string) string { return gjson.Get(r.Docs("nested")[id], "data.specimens.#").Raw }
	p := r.Start()
	inserts, donors := lyric.submit(3, "POST", "data?entityName=donor&organization=O", `[{"donor_id":"N","age":20}]`)
	more, specimens := lyric.submit(3, "POST", "data?entityName=specimen&organization=O", `[{"specimen_id":"1","donor_id":"N"},{"specimen_id":"2","donor_id":"N"}]`)
	r.Deliver(rig.LyricTopic, append(inserts, more...)...)
	p.Verify("clinical").WantDrift(0, 0, 0, 0)
	p.Stop()

	r.Set("REPOSITORIES_2_LYRIC_VIEW", "compound")
	p = r.Start()
	p.Verify("clinical").WantDrift(0, 1, 2, 0)
	p.Reindex("clinical").Want("counts.removed=2")
	deletion, _ := lyric.submit(3, "DELETE", "data/"+specimens[0], "")
	r.Deliver(rig.LyricTopic, deletion...)
	p.Verify("clinical").WantDrift(0, 0, 0, 0)
	r.WantIDs("nested", donors[0])
	if count := nested(donors[0]); count != "1" {
		t.Errorf("the donor nests %q specimens, want 1", count)
	}
	p.Stop()

	r.Set("REPOSITORIES_2_LYRIC_VIEW", "flat")
	p = r.Start()
	p.Verify("clinical").WantDrift(1, 1, 0, 0)
	p.Reindex("clinical")
	r.WantIDs("nested", donors[0], specimens[1])
}
