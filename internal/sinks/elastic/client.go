// Package elastic stores documents and jobs in Elasticsearch 7 or 8, or in OpenSearch.
//
// It uses esapi on the plain transport, because the top-level client refuses
// OpenSearch, and older Elasticsearch, only after a write has been made. It does
// not wait and retry: a request is offered to each node at most once.
package elastic

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"
	"github.com/elastic/go-elasticsearch/v8/esapi"

	"indexer/internal/config"
	"indexer/internal/indexing"
)

// A Client is a connection to a cluster. It implements indexing.Sink and indexing.Catalog.
type Client struct {
	transport   esapi.Transport
	timeout     time.Duration
	docsPerBulk int
	// applying counts the calls of Apply that are under way.
	applying atomic.Int32
}

// New returns a client. It opens no connection.
func New(cfg config.Elasticsearch) (*Client, error) {
	var nodes []*url.URL
	for _, node := range cfg.Nodes {
		nodes = append(nodes, node.Base())
	}
	connections := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     cfg.Client.TLS.Config(),
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}
	failover := elastictransport.WithDisableRetry()
	if len(nodes) > 1 {
		failover = elastictransport.WithMaxRetries(len(nodes) - 1)
	}
	options := []elastictransport.Option{
		elastictransport.WithURLs(nodes...),
		elastictransport.WithTransport(connections),
		elastictransport.WithUserAgent("indexer"),
		failover,
		elastictransport.WithAPIKey(string(cfg.Client.APIKey)),
	}
	if auth := cfg.Client.Basicauth; auth.Enabled {
		options = append(options, elastictransport.WithBasicAuth(auth.User, string(auth.Password)))
	}
	transport, err := elastictransport.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("set up the engine's client: %w", err)
	}
	return &Client{transport: transport, timeout: cfg.Client.ConnectionTimeout.Duration, docsPerBulk: int(cfg.Client.DocsPerBulkReqMax)}, nil
}

// Ping reports whether the engine answers and accepts the login.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.do(ctx, esapi.ClusterHealthRequest{Local: new(true)})
	if errors.Is(err, indexing.ErrForbidden) {
		return nil
	}
	return err
}

// do returns the body of a 2xx answer, and any other answer as a *refusal.
func (c *Client) do(ctx context.Context, request esapi.Request) ([]byte, error) {
	status, body, err := c.exchange(ctx, request)
	if err == nil && status >= http.StatusMultipleChoices {
		return nil, refusalOf(status, body)
	}
	return body, err
}

func (c *Client) exchange(ctx context.Context, request esapi.Request) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	response, err := request.Do(ctx, c.transport)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return 0, nil, fmt.Errorf("read the answer: %w", err)
	}
	return response.StatusCode, body, nil
}

// decode makes a request, and decodes its answer into reply.
func (c *Client) decode(ctx context.Context, request esapi.Request, reply any) error {
	body, err := c.do(ctx, request)
	if err != nil {
		return err
	}
	if json.Unmarshal(body, reply) != nil {
		return errors.New("the answer is not an engine's; check MAESTRO_ELASTICSEARCH_NODES")
	}
	return nil
}

// encode returns the JSON of one of this package's request types, which all have one.
func encode(request any) io.Reader {
	body, err := json.Marshal(request)
	if err != nil {
		panic(err)
	}
	return bytes.NewReader(body)
}

// inPath escapes an index name. esapi joins it into a URL as it is, and a name may hold a percent sign.
func inPath(index string) string { return url.PathEscape(index) }
