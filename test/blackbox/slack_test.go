package blackbox

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"indexer/test/rig"
)

// withSlack returns the gate of a webhook, and the posts that it takes.
func withSlack(t *testing.T, r *rig.Rig) (*rig.Gate, chan gjson.Result) {
	posts := make(chan gjson.Result, 100)
	hook := rig.NewGate(t, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		posts <- gjson.ParseBytes(body)
	}))
	r.Set("NOTIFICATIONS_SLACK_ENABLED", "true")
	r.Set("NOTIFICATIONS_SLACK_URL", hook.URL+"/services/hook-secret")
	r.Set("NOTIFICATIONS_SLACK_CHANNEL", "portal")
	return hook, posts
}

func TestSlackGetsADigestAndNoRecords(t *testing.T) {
	r := rig.New(t)
	hook, posts := withSlack(t, r)
	r.Lyric.Put(donor("private-id"))
	p := r.Start()
	p.Reindex("collab").Want("state=succeeded")
	p.Verify("collab").WantDrift(0, 0, 0, 0)
	p.Verify("clinical").WantDrift(1, 0, 0, 0)
	hook.Await(t, 1, "hook-secret")

	for n := range 30 {
		r.Publish(rig.LyricTopic, fmt.Sprint("private garbage ", n))
	}
	r.Settle(rig.LyricTopic)
	p.Reindex("collab/organization/" + url.PathEscape("<!channel>&\n<b|c>")).Want("state=failed")
	p.Stop()

	want(t, "the number of posts", len(posts), 2)
	first, second := <-posts, <-posts
	want(t, "the sender", first.Get("[channel,username,mrkdwn]").Raw, `["portal","maestro",false]`)
	want(t, "the first post's news", strings.Count(first.Get("text").Str, "•"), 1)
	wantText(t, first.Get("text").Str, "Drift in verify of clinical: 1 missing, 0 stale")
	wantText(t, second.Get("text").Str, r.Name(rig.LyricTopic)+"-dlq (30 times)", "Failed reindex of collab / &lt;!channel&gt;&amp; &lt;b|c&gt;: 1 failed")
	wantNoText(t, first.Raw+second.Raw, "private")
}

func TestSlackBeingDownLosesNoNewsAndShowsNoSecret(t *testing.T) {
	r := rig.New(t)
	hook, posts := withSlack(t, r)
	hook.Set(rig.Drop)
	p := r.Start()
	r.Deliver(rig.LyricTopic, "garbage")
	p.AwaitLog("Slack did not take")
	hook.Set(nil)
	r.Deliver(rig.LyricTopic, "garbage")
	p.Stop()
	want(t, "the number of posts", len(posts), 1)
	wantText(t, (<-posts).Get("text").Str, "(2 times)")
	wantNoText(t, p.Log(), "hook-secret")
}

func TestACommandPostsItsDriftOnlyIfSlackIsEnabled(t *testing.T) {
	r := rig.New(t)
	withoutKafka(r)
	_, posts := withSlack(t, r)
	r.Lyric.Put(donor("A"))
	for _, enabled := range []string{"true", "false"} {
		r.Set("NOTIFICATIONS_SLACK_ENABLED", enabled)
		code, _ := r.Command("verify", "clinical")
		want(t, "the exit code and the posts", [2]int{code, len(posts)}, [2]int{1, 1})
	}
}
