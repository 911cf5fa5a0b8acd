// Package clickhouse appends documents to ClickHouse tables, over its HTTP interface.
//
// It flattens each document into columns, and creates and alters the tables to fit. All that it
// knows is stored in ClickHouse, so any number of replicas may write at once. It never updates
// or deletes a row, does not retry, and refuses a value that its column would change.
package clickhouse

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"indexer/internal/config"
)

const (
	requestTimeout = time.Minute
	allInserts     = 1 << 20
)

// A Client is a connection to one database. It is safe for concurrent use.
type Client struct {
	cfg  config.ClickHouse
	http *http.Client
	// cores lets no more batches be encoded at once than can run, since a large document takes many times its size meanwhile.
	cores *semaphore.Weighted
	// inserts is shared by those under way, and taken whole to keep them out.
	inserts *semaphore.Weighted
}

// New returns a client. It opens no connection.
func New(cfg config.ClickHouse) *Client {
	c := &Client{cfg: cfg, cores: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))), inserts: semaphore.NewWeighted(allInserts)}
	// resty would hold a copy of every insert.
	c.http = &http.Client{Timeout: requestTimeout, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: cfg.TLS.Config(), MaxIdleConnsPerHost: 64,
		// The server closes an idle connection after ten seconds, and an insert cannot be sent again unasked.
		IdleConnTimeout: 5 * time.Second,
	}}
	return c
}

// Ping reports whether the server answers, and accepts the login and the database.
func (c *Client) Ping(ctx context.Context) error {
	_, err := query[struct{}](ctx, c, "SELECT 1")
	return err
}

// Check returns the server's version, and fails if that lacks something which tables or inserts need.
func (c *Client) Check(ctx context.Context) (version string, err error) {
	rows, err := query[struct {
		Version string
		Able    bool
	}](ctx, c, "SELECT version() AS version, CAST(%s IN (SELECT name FROM system.formats) AND 'share_nested_offsets' IN (SELECT name FROM system.merge_tree_settings), 'Bool') AS able", literal(rowFormat))
	switch {
	case err != nil || len(rows) == 0:
		return "", cmp.Or(err, errors.New("the answer is empty"))
	case !rows[0].Able:
		return "", fmt.Errorf("version %s is too old: it lacks the format %s, or the table setting share_nested_offsets", rows[0].Version, rowFormat)
	}
	return rows[0].Version, nil
}

// An exception is the server's error.
type exception struct {
	status int
	name   string
	text   string
	// inFunction and inView say where it arose, such as in a column's default or a materialized view.
	inFunction, inView bool
}

func (e *exception) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("ClickHouse answered %d %s %s", e.status, e.name, e.text))
	if e.inView {
		return text + " in a materialized view, so each attempt may store the rows again"
	}
	return text
}

var exceptionName = regexp.MustCompile(`\(([A-Z][A-Z0-9_]{4,})\)`)

func isException(err error, names ...string) bool {
	e, is := errors.AsType[*exception](err)
	return is && slices.Contains(names, e.name)
}

// post sends a statement as the body, or beside a body of so many bytes of rows.
func (c *Client) post(ctx context.Context, statement string, rows io.Reader, size int) ([]byte, error) {
	address, body := *c.cfg.URL.Base(), io.Reader(strings.NewReader(statement))
	// Without the wait, an error can follow a status of 200.
	parameters := url.Values{"wait_end_of_query": {"1"}}
	if c.cfg.Database != "" {
		parameters.Set("database", c.cfg.Database)
	}
	if rows != nil {
		parameters.Set("query", statement)
		body = rows
	}
	address.Path, address.RawPath, address.RawQuery = address.Path+"/", "", parameters.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), body)
	if err != nil {
		return nil, err
	}
	if rows != nil {
		request.ContentLength = int64(size)
	}
	if c.cfg.Username != "" {
		request.SetBasicAuth(c.cfg.Username, string(c.cfg.Password))
	}
	response, err := c.http.Do(request)
	if failure, is := errors.AsType[*url.Error](err); is {
		return nil, fmt.Errorf("ClickHouse does not answer: %w", failure.Err)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusOK {
		return answer, err
	}
	e := &exception{
		status:     response.StatusCode,
		inFunction: bytes.Contains(answer, []byte("while executing 'FUNCTION ")), inView: bytes.Contains(answer, []byte("while pushing to view ")),
	}
	if names := exceptionName.FindAllSubmatch(answer, -1); names != nil {
		e.name = string(names[len(names)-1][1])
		// The words about an insert may quote a row.
		if line, _, _ := bytes.Cut(answer, []byte("\n")); rows == nil {
			e.text = "(" + strings.ToValidUTF8(string(line[:min(len(line), 400)]), "") + ")"
		}
	}
	return nil, e
}

func (c *Client) exec(ctx context.Context, format string, args ...any) error {
	_, err := c.post(ctx, fmt.Sprintf(format, args...), nil, 0)
	return err
}

func query[Row any](ctx context.Context, c *Client, format string, args ...any) (rows []Row, err error) {
	answer, err := c.post(ctx, fmt.Sprintf(format, args...)+" FORMAT JSONEachRow", nil, 0)
	for line := range bytes.Lines(answer) {
		var row Row
		if json.Unmarshal(line, &row) != nil {
			return nil, errors.New("the answer is not ClickHouse's; MAESTRO_CLICKHOUSE_URL needs its HTTP port")
		}
		rows = append(rows, row)
	}
	return rows, err
}

// An identifier and a literal print themselves quoted. No other text of a user's is put into SQL.
type (
	identifier string
	literal    string
)

var escaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", `'`, `\'`, "\x00", `\0`)

func (name identifier) String() string { return "`" + escaper.Replace(string(name)) + "`" }
func (text literal) String() string    { return "'" + escaper.Replace(string(text)) + "'" }
