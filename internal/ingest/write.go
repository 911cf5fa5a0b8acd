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
	"indexer/internal/winnow"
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
		g.turnAway(both, clickhouseTarget, g.clickhouse.Ping(ctx))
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
			v.route, v.failure = g.routeOf(a.index)
			verdicts[a.index] = v
		}
		switch a.route = v.route; {
		case v.failure != nil:
			a.failure = v.failure
		case a.route.table != nil && (a.verb == "update" || a.verb == "delete"):
			a.failure = illegal("index [%s] goes to a ClickHouse table, which is append-only, so it takes no %s", a.index, a.verb)
		}
	}
	if toEngine := pending(actions, func(r *route) bool { return r.toEngine }); len(toEngine) > 0 {
		known, err := g.guard.aliases(ctx)
		for _, a := range toEngine {
			if a.failure = known.check(a.index); a.failure != nil {
				a.route = nil
			}
		}
		g.turnAway(toEngine, engineTarget, err)
	}
}

// turnAway fails some actions if their target is known to be down.
func (g *Gateway) turnAway(actions []*action, t target, outage error) {
	if outage != nil {
		failAll(actions, g.unavailable(t, outage))
		g.meter.wrote(t, actions)
	}
}

// pending returns the actions of some routes that have not failed. The conflict of a create is no failure here: it
// may be that of a retry whose first attempt reached only the engine, and shippers do not send it again.
func pending(actions []action, of func(*route) bool) (chosen []*action) {
	for i := range actions {
		a := &actions[i]
		if a.failure == nil && (a.status < http.StatusMultipleChoices || a.status == http.StatusConflict && a.verb == "create") && of(a.route) {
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
//
// The engine refuses a whole bulk for one action that it cannot parse. Shippers drop an item that has a 400, so only that action may get it.
func (g *Gateway) writeEngine(ctx context.Context, actions []*action, query url.Values, fields []string) {
	query.Set("filter_path", "error,items.*."+strings.Join(fields, ",items.*."))
	reached := winnow.Through(len(actions), func(from, to int) int {
		f := g.sendBulk(ctx, actions[from:to], query)
		switch {
		case f == nil:
		case f.Status != http.StatusBadRequest && f.Status != http.StatusRequestEntityTooLarge:
			to = len(actions)
		case to-from > 1:
			return 0
		}
		failAll(actions[from:to], f)
		g.meter.wrote(engineTarget, actions[from:to])
		return to - from
	})
	failAll(actions[reached:], errOverloaded)
}

// sendBulk gives each action the engine's answer, or returns what stands for them all.
func (g *Gateway) sendBulk(ctx context.Context, actions []*action, query url.Values) *failure {
	size := 0
	for _, a := range actions {
		size += 40 + len(a.index) + len(a.id) + len(a.options) + len(a.source)
	}
	bulk := make([]byte, 0, size)
	for _, a := range actions {
		bulk = a.appendTo(bulk)
	}
	status, answer, f := g.forward(ctx, http.MethodPost, "/_bulk", query, bulk)
	switch {
	case f != nil:
		return f
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusTooManyRequests:
		return failureIn(status, answer)
	case status != http.StatusOK:
		return g.unavailable(engineTarget, fmt.Errorf("it answered %d %s", status, failureIn(status, answer).Type))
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
	if n != len(actions) {
		return g.unavailable(engineTarget, fmt.Errorf("it answered for %d of %d documents", n, len(actions)))
	}
	return nil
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
