package ingest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

// tablesAtOnce bounds the inserts of one request.
const tablesAtOnce = 4

// write gives every action its outcome.
//
// The engine comes first, so that ClickHouse gets the engine's ids and none of its rejections. A row cannot
// be taken back, and neither can a document: so nothing goes to the engine for both while ClickHouse is down.
func (g *Gateway) write(ctx context.Context, actions []action, query url.Values, fields []string) {
	g.routeAll(ctx, actions)
	if both := pending(actions, func(r *route) bool { return r.toEngine && r.table != nil }); len(both) > 0 {
		failAll(both, g.failureOf(g.clickhouse.Ping(ctx)))
		fields = append(fields, "_id")
	}
	// A shipper that hangs up must not leave a document in only one target.
	ctx = context.WithoutCancel(ctx)
	g.writeEngine(ctx, pending(actions, func(r *route) bool { return r.toEngine }), query, fields)
	g.writeTables(ctx, pending(actions, func(r *route) bool { return r.table != nil }))
	g.meter.routed(actions)
}

func (g *Gateway) routeAll(ctx context.Context, actions []action) {
	type verdict struct {
		route   *route
		failure *failure
	}
	verdicts := map[string]verdict{}
	for i := range actions {
		a := &actions[i]
		v, known := verdicts[a.index]
		if !known {
			v.route, v.failure = g.routeOf(ctx, a.index)
			verdicts[a.index] = v
		}
		switch a.route = v.route; {
		case v.failure != nil:
			a.route, a.failure = nil, v.failure
		case a.route.table != nil && (a.verb == "update" || a.verb == "delete"):
			a.failure = illegal("index [%s] goes to a ClickHouse table, which is append-only, so it takes no %s", a.index, a.verb)
		}
	}
}

// pending returns the actions of some routes that have not failed. A conflict is no failure here: it may be that of a
// retry whose first attempt reached only the engine, and shippers do not send it again.
func pending(actions []action, of func(*route) bool) (chosen []*action) {
	for i := range actions {
		if a := &actions[i]; a.failure == nil && (a.status < http.StatusMultipleChoices || a.status == http.StatusConflict) && of(a.route) {
			chosen = append(chosen, a)
		}
	}
	return chosen
}

func failAll(actions []*action, f *failure) {
	for _, a := range actions {
		a.failure = f
	}
}

// writeEngine asks for some fields of each item. They never include get, with which an update would read its document.
func (g *Gateway) writeEngine(ctx context.Context, actions []*action, query url.Values, fields []string) {
	if len(actions) == 0 {
		return
	}
	defer g.meter.wrote(engineTarget, actions)
	size := 0
	for _, a := range actions {
		size += 40 + len(a.index) + len(a.id) + len(a.options) + len(a.source)
	}
	bulk := make([]byte, 0, size)
	for _, a := range actions {
		bulk = a.appendTo(bulk)
	}
	query.Set("filter_path", "error,items.*."+strings.Join(fields, ",items.*."))
	status, answer, f := g.forward(ctx, http.MethodPost, "/_bulk", query, bulk)
	if f == nil && status != http.StatusOK {
		f = failureIn(status, answer)
	}
	n := 0
	rawjson.Parse(answer).Get("items").ForEach(func(_, item gjson.Result) bool {
		if n < len(actions) {
			a := actions[n]
			a.answer = item.Get(a.verb)
			if a.status = int(a.answer.Get("status").Int()); a.status == 0 {
				return false
			}
		}
		n++
		return true
	})
	if f == nil && n != len(actions) {
		f = g.unavailable(engineTarget, fmt.Errorf("it answered for %d of %d documents", n, len(actions)))
	}
	failAll(actions, f)
}

func (g *Gateway) writeTables(ctx context.Context, actions []*action) {
	byIndex := map[string][]*action{}
	for _, a := range actions {
		byIndex[a.index] = append(byIndex[a.index], a)
	}
	var inserts errgroup.Group
	inserts.SetLimit(tablesAtOnce)
	for index, actions := range byIndex {
		// The sink remembers the name, which must not keep the whole request in memory.
		inserts.Go(func() error { g.writeTable(ctx, strings.Clone(index), actions); return nil })
	}
	_ = inserts.Wait() // Each action has its own outcome.
}

func (g *Gateway) writeTable(ctx context.Context, index string, actions []*action) {
	defer g.meter.wrote(clickhouseTarget, actions)
	changes, prefix := make([]indexing.Change, len(actions)), rand.Text()[:16]
	for i, a := range actions {
		if a.id == "" && a.answer.Exists() {
			a.id = a.answer.Get("_id").Str
		} else if a.id == "" {
			a.id = prefix + strconv.Itoa(i)
		}
		changes[i] = indexing.Change{ID: a.id, Body: a.source, Add: true}
	}
	var outage *failure
	for i, outcome := range actions[0].route.table.Apply(ctx, index, changes, indexing.Eventually) {
		switch a := actions[i]; {
		case outcome.Verdict == indexing.Deferred:
			if outage == nil {
				outage = g.unavailable(clickhouseTarget, outcome.Err)
			}
			a.failure = outage
		case outcome.Verdict == indexing.Rejected:
			a.failure = g.failureOf(outcome.Err)
		case a.status == 0:
			a.status = http.StatusCreated
		}
	}
}
