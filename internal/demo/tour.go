package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-resty/resty/v2"
	"github.com/twmb/franz-go/pkg/kgo"
)

// stepTimeout is how long the tour waits to see a step take effect.
const stepTimeout = 15 * time.Second

// A Tour uses a running demo from outside, and prints what it sees.
type Tour struct {
	URL, Broker string
	// Token is empty if the service has none.
	Token string
	Song  *Song
	Lyric *Lyric
	Out   io.Writer

	http *resty.Client
}

// Run takes the steps, and prints commands to try.
func (t *Tour) Run(ctx context.Context) error {
	t.http = resty.New().SetBaseURL(t.URL).SetAuthToken(t.Token).SetDisableWarn(true).RemoveProxy()
	// The service makes its topics as it starts.
	if err := eventually(ctx, func() error { return succeeded(t.http.R().SetContext(ctx).Get("/ready")) }); err != nil {
		return fmt.Errorf("wait for the service: %w", err)
	}
	t.say("Indexer demo: the real service, on an embedded broker and index, with sample Song and Lyric servers.\n")
	t.say("%-62s %8s %5s %8s", "", "analyses", "files", "clinical")

	added := NewAnalysis("PACA-CA", "EGAZ010", 3)
	for _, step := range []struct {
		title string
		act   func() error
		// done holds searches, and whether each is to find something.
		done map[string]bool
	}{
		{
			"Reindex, leaving out the unpublished, suppressed and invalid", func() error { return t.reindex(ctx) },
			map[string]bool{"analyses?q=EGAZ003": true, "files?q=EGAZ003": true, "clinical?q=DO011": true},
		}, {
			"Song publishes EGAZ010, with three files", func() error { return t.publish(ctx, "song-analysis", t.Song.Put(added)) },
			map[string]bool{"analyses?q=EGAZ010": true, "files?q=EGAZ010": true},
		}, {
			"Song suppresses EGAZ007, and its three files go too",
			func() error {
				return t.publish(ctx, "song-analysis", t.Song.Put(NewAnalysis("BRCA-UK", "EGAZ007", 3).In("SUPPRESSED")))
			},
			map[string]bool{"analyses?q=EGAZ007": false, "files?q=EGAZ007": false},
		}, {
			"Lyric deletes donor DO010", func() error { return t.publish(ctx, "clinical-data", t.Lyric.Delete("DO010")) },
			map[string]bool{"clinical?q=DO010": false},
		},
	} {
		if err := step.act(); err != nil {
			return fmt.Errorf("%s: %w", step.title, err)
		}
		if err := t.report(ctx, step.title, step.done); err != nil {
			return fmt.Errorf("%s: %w", step.title, err)
		}
	}
	if err := t.showPipeline(ctx); err != nil {
		return fmt.Errorf("feed the pipeline: %w", err)
	}
	if err := t.showDeadLetter(ctx); err != nil {
		return fmt.Errorf("dead-letter a message: %w", err)
	}
	t.say(commands, t.URL, t.Broker)
	return nil
}

const commands = `
Open the console at %[1]s, or try:

  curl '%[1]s/dead-letters/replay?wait=true' -d '{"topic":"song-analysis-dlq"}'
  curl '%[1]s/search/files?q=study_id:PACA-CA'
  curl -X DELETE %[1]s/index/repository/collab/organization/PACA-CA/id/EGAZ000
  curl '%[1]s/search/analyses?q=EGAZ000'
  curl -X POST '%[1]s/verify/repository/collab?wait=true'
  curl %[1]s/topics/maestro-index-request -H 'Content-Type: application/vnd.kafka.json.v2+json' \
    -d '{"records":[{"value":{"repositoryCode":"collab","studyId":"PACA-CA"}}]}'
  echo '{"categoryAlias":"donor","categoryId":3,"systemId":"12314124","organization":"ABC-123","entityName":"sample","data":{"name":"ABCD"},"isValid":true}' |
    kcat -P -b %[2]s -t clinical-data
  curl '%[1]s/search/clinical?q=ABCD'
  curl '%[1]s/search/runs?q=verdict:repeat'
  curl %[1]s/pipelines

The API is described at %[1]s/api-docs. Ctrl-C stops the demo.`

func (t *Tour) say(format string, args ...any) { _, _ = fmt.Fprintf(t.Out, format+"\n", args...) }

func (t *Tour) reindex(ctx context.Context) (err error) {
	for _, code := range []string{"collab", "collab-files", "clinical"} {
		err = errors.Join(err, succeeded(t.http.R().SetContext(ctx).Post("/index/repository/"+code)))
	}
	return err
}

func (t *Tour) publish(ctx context.Context, topic string, value []byte) error {
	return succeeded(t.http.R().SetContext(ctx).SetBody(fmt.Sprintf(`{"records":[{"value":%s}]}`, value)).Post("/topics/" + topic))
}

func succeeded(response *resty.Response, err error) error {
	if err == nil && response.IsError() {
		return fmt.Errorf("%s answered %s", response.Request.URL, response)
	}
	return err
}

func (t *Tour) count(ctx context.Context, search string) (int, error) {
	var results struct{ Total int }
	err := succeeded(t.http.R().SetContext(ctx).SetResult(&results).Get("/search/" + search))
	return results.Total, err
}

// await waits until a search finds something, or nothing.
func (t *Tour) await(ctx context.Context, search string, found bool) error {
	return eventually(ctx, func() error {
		n, err := t.count(ctx, search)
		if err == nil && found != (n > 0) {
			err = fmt.Errorf("/search/%s finds %d documents", search, n)
		}
		return err
	})
}

func eventually(ctx context.Context, check func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, check() },
		backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(stepTimeout))
	return err
}

// report waits for the searches to show a step's effect, and prints the size of each index.
func (t *Tour) report(ctx context.Context, title string, done map[string]bool) error {
	for search, found := range done {
		if err := t.await(ctx, search, found); err != nil {
			return err
		}
	}
	var sizes [3]int
	for i, index := range []string{"analyses", "files", "clinical"} {
		var err error
		if sizes[i], err = t.count(ctx, index); err != nil {
			return err
		}
	}
	t.say("%-62s %8d %5d %8d", title, sizes[0], sizes[1], sizes[2])
	return nil
}

// showDeadLetter leaves a letter whose cause is mended, for the user to replay.
func (t *Tour) showDeadLetter(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	const early, topic = `{"analysisId":"EGAZ011","studyId":"PACA-CA","state":"PUBLISHED"}`, "song-analysis-dlq"
	if err := t.publish(ctx, "song-analysis", []byte(early)); err != nil {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(t.Broker), kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	defer client.Close()
	fetches := client.PollRecords(ctx, 1)
	for letter := range fetches.RecordsAll() {
		t.say("\nSong announces EGAZ011 before it can serve it, so the message goes to %s, with these headers:", topic)
		for _, header := range letter.Headers {
			t.say("  %s: %s", header.Key, header.Value)
		}
	}
	t.Song.Put(NewAnalysis("PACA-CA", "EGAZ011", 2))
	t.say("Song has it now. Until you replay that letter, a verify finds EGAZ011 missing.")
	return fetches.Err()
}
