package ingest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/semaphore"

	"indexer/internal/config"
)

const (
	// waitForRoom is below the three seconds after which Kafka Connect gives up on a request.
	waitForRoom = 2 * time.Second
	// leastLease is what any request costs, such as its inflater and its connection to a target.
	leastLease = 128 << 10
	// usualRatio is a first guess at how much a gzipped body grows.
	usualRatio = 10
)

// A budget bounds the bytes of all requests that are under way to the size of the largest one.
type budget struct {
	limit int64
	room  *semaphore.Weighted
}

// Memory returns what a gateway holds when its budget is used up: the bodies, what is made of them for the targets, and the replies.
func Memory(cfg config.Ingest) int64 {
	if !cfg.Enabled() {
		return 0
	}
	return 3 * int64(cfg.MaxRequestMB) << 20
}

func newBudget(limit int64) *budget { return &budget{limit: limit, room: semaphore.NewWeighted(limit)} }

// A lease is one request's part of the budget.
type lease struct {
	*budget
	held int64
}

var errOverloaded = fail(http.StatusTooManyRequests, "es_rejected_execution_exception", "the gateway is busy; send the request again")

// cover makes a lease at least so large. Only one that holds nothing yet may wait, or two requests could each wait for the other.
func (l *lease) cover(ctx context.Context, size int64) *failure {
	size = min(max(size, leastLease), l.limit)
	switch {
	case size <= l.held:
	case l.room.TryAcquire(size - l.held):
		l.held = size
	case l.held > 0:
		return errOverloaded
	default:
		ctx, cancel := context.WithTimeout(ctx, waitForRoom)
		defer cancel()
		if l.room.Acquire(ctx, size) != nil {
			return errOverloaded
		}
		l.held = size
	}
	return nil
}

// leased gives a handler that reads a body an empty lease, which ends when it returns.
func (b *budget) leased(h func(*gin.Context, *lease) *failure) handler {
	return func(c *gin.Context) *failure {
		l := &lease{budget: b}
		defer func() { b.room.Release(l.held) }()
		return h(c, l)
	}
}

// drain reads what is left of a body. A client that is still sending would see a broken connection, and not the answer.
func (g *Gateway) drain(c *gin.Context) {
	_, _ = io.CopyN(io.Discard, c.Request.Body, 2*g.budget.limit) // The answer is sent whatever becomes of this.
}

// read returns a request's body, decompressed and within the limit.
func (l *lease) read(c *gin.Context) ([]byte, *failure) {
	ctx, guess := c.Request.Context(), max(c.Request.ContentLength, 0)
	tooLarge := fail(http.StatusRequestEntityTooLarge, "content_too_long_exception",
		"the body is over the %d MiB of MAESTRO_INGEST_MAX_REQUEST_MB, when decompressed; send smaller batches", l.limit>>20)
	encoding := strings.ToLower(strings.TrimSpace(c.GetHeader("Content-Encoding")))
	switch {
	case guess > l.limit:
		return nil, tooLarge
	case encoding == "gzip":
		guess *= usualRatio
	case encoding != "" && encoding != "identity":
		return nil, fail(http.StatusUnsupportedMediaType, "illegal_argument_exception", "Content-Encoding [%.40s] is not supported; use gzip", encoding)
	}
	if f := l.cover(ctx, guess); f != nil {
		return nil, f
	}
	var source io.Reader = http.MaxBytesReader(c.Writer, upload{c.Request.Body, newTransfer(c.Writer)}, l.limit)
	var err error
	if encoding == "gzip" && c.Request.ContentLength != 0 {
		source, err = gzip.NewReader(source)
	}
	body := make([]byte, 0, min(guess, l.limit)+512)
	for err == nil && int64(len(body)) <= l.limit {
		if len(body) == cap(body) {
			size := min(2*int64(len(body)), l.limit+1)
			if f := l.cover(ctx, size); f != nil {
				return nil, f
			}
			body = slices.Grow(body, int(size)-len(body))
		}
		var n int
		n, err = source.Read(body[len(body):cap(body)])
		body = body[:len(body)+n]
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over || int64(len(body)) > l.limit {
		return nil, tooLarge
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, fail(http.StatusRequestTimeout, "timeout_exception", "the body has paused for %s, or taken over %s", maxSilence, maxTransfer)
	} else if !errors.Is(err, io.EOF) {
		return nil, fail(http.StatusBadRequest, "parse_exception", "the body cannot be read to its end: %v", err)
	}
	return body, nil
}
