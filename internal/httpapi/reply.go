package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
	"indexer/internal/messaging"
)

// A reply is the body of a 202 or of an error. Its words are Maestro's, as callers may match on them.
type reply struct {
	IndexName  string `json:"indexName,omitempty"`
	Successful bool   `json:"successful"`
	JobID      string `json:"jobId,omitempty"`
	Message    string `json:"message,omitempty"`
	Details    string `json:"details,omitempty"`
}

// A route answers, or returns the error that failure maps to a status.
type route func(c *gin.Context) error

func (a *api) answer(r route) gin.HandlerFunc {
	return func(c *gin.Context) {
		err := r(c)
		if err != nil {
			c.JSON(failure(err))
		}
		a.logCall(c, err)
	}
}

func (a *api) logCall(c *gin.Context, err error) {
	log := a.Log.With("method", c.Request.Method, "path", c.Request.URL.Path)
	if err != nil && c.Request.Context().Err() == nil {
		log.Warn("request failed", "reason", err)
	} else if err == nil && c.Request.Method != http.MethodGet {
		log.Info("request accepted")
	}
}

// A refusal is an error that has its answer.
type refusal struct {
	status int
	reply
}

func (r *refusal) Error() string { return cmp.Or(r.Details, r.Message) }

func refuse(status int, err error) *refusal {
	return &refusal{status, reply{Message: http.StatusText(status), Details: err.Error()}}
}

func badRequest(format string, args ...any) error {
	return refuse(http.StatusBadRequest, fmt.Errorf(format, args...))
}

// faultAs refuses a Fault with a status, and leaves any other error as it is.
func faultAs(status int, err error) error {
	if _, is := errors.AsType[*indexing.Fault](err); is {
		return refuse(status, err)
	}
	return err
}

// failure is the one mapping of errors to statuses. What it does not know is the repository's.
func failure(err error) (int, reply) {
	if r, is := errors.AsType[*refusal](err); is {
		return r.status, r.reply
	}
	status := http.StatusBadGateway
	switch {
	case errors.Is(err, jobs.ErrUnknownJob):
		status = http.StatusNotFound
	case errors.Is(err, jobs.ErrFinished), errors.Is(err, jobs.ErrMustFinish), errors.Is(err, jobs.ErrRebuilding):
		status = http.StatusConflict
	case errors.Is(err, jobs.ErrFull):
		status = http.StatusTooManyRequests
	case errors.Is(err, indexing.ErrEngine), errors.Is(err, messaging.ErrKafka):
		status = http.StatusServiceUnavailable
	}
	return status, refuse(status, err).reply
}
