package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/jobs"
)

func pathParam(c *gin.Context, name string) string {
	// EscapedPath has made sure that the escapes are valid.
	value, _ := url.PathUnescape(c.Param(name))
	return value
}

// A target is what a path names. The parts that it lacks are empty.
type target struct {
	repo             *indexing.Repository
	organization, id string
}

func checkParams(c *gin.Context) error {
	for _, param := range c.Params {
		if err := indexing.CheckName(pathParam(c, param.Key)); err != nil {
			return badRequest("Path param '%s' %v", param.Key, err)
		}
	}
	return nil
}

func (a *api) target(c *gin.Context) (target, error) {
	if err := checkParams(c); err != nil {
		return target{}, err
	}
	code := pathParam(c, "repositoryCode")
	t := target{repo: a.Repositories[code], organization: pathParam(c, "organization"), id: pathParam(c, "id")}
	if t.repo == nil {
		return t, &refusal{http.StatusBadRequest, reply{Message: fmt.Sprintf("Invalid repository code '%s'", code)}}
	}
	return t, nil
}

// A query reads parameters, named in any letter case, and keeps the first complaint.
type query struct {
	values url.Values
	err    error
}

func queryOf(c *gin.Context) *query {
	q := &query{values: url.Values{}}
	for name, values := range c.Request.URL.Query() {
		q.values[strings.ToLower(name)] = append(q.values[strings.ToLower(name)], values...)
	}
	// Other parameters that mean nothing are ignored, as in Maestro. This one would make a write look safe.
	for _, name := range []string{"dryrun", "dry_run", "dry-run"} {
		if q.values.Has(name) {
			q.complain("dryRun", errors.New("is no option of this route; a verify changes nothing, and a replay takes dryRun in its body"))
		}
	}
	return q
}

func (q *query) complain(name string, err error) {
	q.err = cmp.Or(q.err, badRequest("Query param '%s' %v", name, err))
}

func (q *query) text(name string) string {
	if len(slices.Compact(slices.Clone(q.values[name]))) > 1 {
		q.complain(name, fmt.Errorf("is given %d times; give it once", len(q.values[name])))
	}
	return strings.TrimSpace(q.values.Get(name))
}

// flag returns nil for one that is not there.
func (q *query) flag(name string) *bool {
	if !q.values.Has(name) {
		return nil
	}
	var flag config.Flag
	if err := flag.Decode(q.text(name)); err != nil {
		q.complain(name, err)
	}
	return new(bool(flag))
}

func (q *query) isSet(name string) bool {
	flag := q.flag(name)
	return flag != nil && *flag
}

// number returns nil for one that is not there.
func number[T int | int32 | int64](q *query, name string, least, most T) *T {
	text := q.text(name)
	if text == "" {
		return nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < int64(least) || n > int64(most) {
		q.complain(name, fmt.Errorf("must be a whole number from %d to %d, not %q", least, most, text))
	}
	return new(T(n))
}

func (q *query) limit() int { return *cmp.Or(number(q, "limit", 1, 1000), new(100)) }

func (q *query) moment(name string) (m jobs.Moment) {
	// A plus sign that was not escaped arrives as a space.
	if text := unescapedPlus.ReplaceAllString(q.text(name), "$1+$2"); text != "" {
		if err := m.UnmarshalText([]byte(text)); err != nil {
			q.complain(name, fmt.Errorf("is wrong: %w", err))
		}
	}
	return m
}

var unescapedPlus = regexp.MustCompile(`(:[\d.]+) (\d\d:\d\d)$`)

// word returns one of some lower-case words, or nothing.
func word[T ~string](q *query, name string, allowed []T) T {
	value := T(strings.ToLower(q.text(name)))
	if value != "" && !slices.Contains(allowed, value) {
		q.complain(name, fmt.Errorf("must be one of %s, not %q", allowed, value))
	}
	return value
}
