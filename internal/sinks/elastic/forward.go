package elastic

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// Forward implements ingest.Engine.
func (c *Client) Forward(ctx context.Context, method, path string, query url.Values, body []byte) (status int, answer []byte, err error) {
	return c.exchange(ctx, forwarded{method, path, query, body})
}

// forwarded is an esapi.Request that is ready as it is.
type forwarded struct {
	method, path string
	query        url.Values
	body         []byte
}

func (f forwarded) Do(ctx context.Context, transport esapi.Transport) (*esapi.Response, error) {
	request, err := http.NewRequestWithContext(ctx, f.method, "http://"+f.path+"?"+f.query.Encode(), bytes.NewReader(f.body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if strings.HasSuffix(f.path, "/_bulk") {
		request.Header.Set("Content-Type", "application/x-ndjson")
	}
	response, err := transport.Perform(request) //nolint:bodyclose // exchange does.
	if err != nil {
		return nil, err
	}
	return &esapi.Response{StatusCode: response.StatusCode, Header: response.Header, Body: response.Body}, nil
}
