package elastic

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

const (
	// maxBulkBytes is below the 10 MB that the smallest hosted engines accept.
	maxBulkBytes = 8 << 20
	// actionBytes is the size of an action line, without its id.
	actionBytes = 80
)

// inOrder makes the changes in one bulk after another.
func (c *Client) inOrder(ctx context.Context, index string, changes []indexing.Change, visibility indexing.Visibility) []indexing.Outcome {
	outcomes := make([]indexing.Outcome, len(changes))
	for from := 0; from < len(changes); {
		to := from + c.fitting(changes[from:])
		if err := c.bulk(ctx, index, changes[from:to], outcomes[from:to], visibility); err != nil {
			for i := from; i < len(changes); i++ {
				if outcomes[i].Verdict == indexing.Deferred {
					outcomes[i].Err = err
				}
			}
			break
		}
		from = to
	}
	return outcomes
}

// fitting returns how many of the changes make one request. It is at least one.
func (c *Client) fitting(changes []indexing.Change) int {
	size := 0
	for n, change := range changes {
		if size += sizeOf(change); n > 0 && (n == c.docsPerBulk || size > maxBulkBytes) {
			return n
		}
	}
	return len(changes)
}

func sizeOf(change indexing.Change) int { return actionBytes + len(change.ID) + len(change.Body) }

// bulk fills in the outcomes. After an error, those that it did not reach are still Deferred.
func (c *Client) bulk(ctx context.Context, index string, changes []indexing.Change, outcomes []indexing.Outcome, visibility indexing.Visibility) error {
	body := bodies.Get().(*[]byte)
	*body = appendBulk((*body)[:0], changes)
	request := esapi.BulkRequest{
		Index:      inPath(index),
		Body:       bytes.NewReader(*body),
		Header:     http.Header{"Content-Type": {"application/x-ndjson"}},
		FilterPath: []string{"items.*.status", "items.*.error"},
	}
	if visibility == indexing.AtOnce {
		request.Refresh = "true"
	}
	answer, err := c.do(ctx, request)
	switch half := len(changes) / 2; {
	case err == nil:
		// Only an answer for every item shows that the transport has read the body to its end.
		if err = readItems(answer, changes, outcomes); err == nil {
			bodies.Put(body)
		}
		return err
	case !hasStatus(err, http.StatusRequestEntityTooLarge):
		return err
	case half > 0:
		if err := c.bulk(ctx, index, changes[:half], outcomes[:half], visibility); err != nil {
			return err
		}
		return c.bulk(ctx, index, changes[half:], outcomes[half:], visibility)
	case changes[0].Body == nil:
		return err
	}
	outcomes[0] = indexing.Outcome{
		Verdict: indexing.Rejected,
		Err:     indexing.Faultf("at %d bytes it is too large for the engine (413)", len(changes[0].Body)),
	}
	return nil
}

// bodies holds the buffers of bulks, which would otherwise be a quarter of all that is allocated.
var bodies = sync.Pool{New: func() any { return new([]byte) }}

func appendBulk(body []byte, changes []indexing.Change) []byte {
	size := 0
	for _, change := range changes {
		size += sizeOf(change)
	}
	body = slices.Grow(body, size)
	for _, change := range changes {
		body = append(append(append(body, `{"`...), actionOf(change)...), `":{"_id":`...)
		body = rawjson.AppendString(body, change.ID)
		if !change.Add {
			body = strconv.AppendInt(append(body, `,"version":`...), int64(change.Stamp), 10)
			body = append(body, `,"version_type":"external_gte"`...)
		}
		body = append(body, "}}\n"...)
		if bytes.IndexByte(change.Body, '\n') >= 0 {
			body = append(append(body, pretty.Ugly(change.Body)...), '\n')
		} else if change.Body != nil {
			body = append(append(body, change.Body...), '\n')
		}
	}
	return body
}

func actionOf(change indexing.Change) string {
	switch {
	case change.Body == nil:
		return "delete"
	case change.Add:
		return "create"
	}
	return "index"
}

// readItems matches items to changes by position, so it trusts none of them
// unless there is exactly one for each.
func readItems(answer []byte, changes []indexing.Change, outcomes []indexing.Outcome) error {
	n := 0
	rawjson.Parse(answer).Get("items").ForEach(func(_, item gjson.Result) bool {
		if n < len(changes) {
			outcomes[n] = outcomeOf(item, changes[n])
		}
		n++
		return true
	})
	if n != len(changes) {
		clear(outcomes)
		return fmt.Errorf("the engine answered for %d of %d documents", n, len(changes))
	}
	return nil
}

func outcomeOf(item gjson.Result, change indexing.Change) indexing.Outcome {
	if item.Raw == `{"index":{"status":201}}` || item.Raw == `{"index":{"status":200}}` {
		// Nearly every item is one of these, and reading it costs a tenth of the service's time.
		return indexing.Outcome{Verdict: indexing.Applied}
	}
	item = item.Get(actionOf(change))
	status := int(item.Get("status").Int())
	if status == http.StatusOK || status == http.StatusCreated {
		return indexing.Outcome{Verdict: indexing.Applied}
	}
	switch r := refusalOf(status, []byte(item.Raw)); {
	case status == http.StatusConflict:
		return indexing.Outcome{Verdict: indexing.Outranked}
	case status == http.StatusNotFound && r.kind == "" && change.Body == nil:
		return indexing.Outcome{Verdict: indexing.Missing}
	case status == http.StatusBadRequest && !r.ofIndex() && change.Body != nil:
		// Never a deletion: it has no content to object to, and has to happen.
		return indexing.Outcome{Verdict: indexing.Rejected, Err: r.fault()}
	default:
		return indexing.Outcome{Verdict: indexing.Deferred, Err: r}
	}
}
