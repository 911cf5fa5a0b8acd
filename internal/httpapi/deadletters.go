package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"indexer/internal/jobs"
	"indexer/internal/messaging"
	"indexer/internal/rawjson"
)

const maxReplayBytes = 64 << 10

// DeadLetters reads the dead-letter topics. It is a *messaging.Topics.
type DeadLetters interface {
	CheckLetters(letters jobs.Letters) error
	List(ctx context.Context, letters jobs.Letters, limit int, tail bool) (messaging.LetterList, error)
}

var errNoKafka = refuse(http.StatusConflict, errors.New("there are no dead letters, as MAESTRO_KAFKA_BROKERS is not set"))

func (a *api) listLetters(c *gin.Context) error {
	if a.DeadLetters == nil {
		return errNoKafka
	}
	q := queryOf(c)
	letters := jobs.Letters{
		Topic: q.text("topic"), Repository: q.text("repository"), Cause: q.text("cause"), Since: q.moment("since"), Until: q.moment("until"),
		Partition: number[int32](q, "partition", 0, math.MaxInt32), Offset: number[int64](q, "offset", 0, math.MaxInt64),
	}
	limit, tail := q.limit(), q.isSet("tail")
	if q.err != nil {
		return q.err
	}
	list, err := a.DeadLetters.List(c.Request.Context(), letters, limit, tail)
	if err == nil {
		c.JSON(http.StatusOK, list)
	}
	return faultAs(http.StatusBadRequest, err)
}

func (a *api) replay(c *gin.Context) error {
	if a.DeadLetters == nil {
		return errNoKafka
	}
	task, err := readReplay(c.Request.Body)
	if err != nil {
		return err
	}
	q := queryOf(c)
	wait := q.isSet("wait")
	delete(q.values, "wait")
	// Ignoring a filter, or dryRun, would replay more than was meant.
	for name := range q.values {
		q.complain(name, errors.New("belongs in the body"))
	}
	if q.err != nil {
		return q.err
	}
	if err := a.DeadLetters.CheckLetters(task.Letters); err != nil {
		return refuse(http.StatusBadRequest, err)
	}
	return a.start(c, task, reply{Successful: true}, wait)
}

func readReplay(body io.Reader) (jobs.Task, error) {
	const example = `{"topic": "song-analysis-dlq", "dryRun": true}`
	text, err := io.ReadAll(io.LimitReader(body, maxReplayBytes+1))
	if len(text) > maxReplayBytes {
		return jobs.Task{}, refuse(http.StatusRequestEntityTooLarge, errors.New("the body is over 64 KiB"))
	}
	if err == nil {
		text, err = rawjson.Check(text)
	}
	if err != nil {
		return jobs.Task{}, badRequest("the body %v; send one like %s", err, example)
	}
	var request struct {
		jobs.Letters
		DryRun bool
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&request)
	if mismatch, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return jobs.Task{}, badRequest("%s cannot be a JSON %s; send a body like %s",
			cmp.Or(strings.TrimPrefix(mismatch.Field, "Letters."), "the body"), mismatch.Value, example)
	} else if err != nil {
		return jobs.Task{}, badRequest("the body cannot be read: %s; its fields are topic, dryRun, repository, cause, since, until, partition and offset",
			strings.TrimPrefix(err.Error(), "json: "))
	}
	if request.Topic, request.Repository = strings.TrimSpace(request.Topic), strings.TrimSpace(request.Repository); request.Topic == "" {
		return jobs.Task{}, badRequest("the body has no topic; send one like %s", example)
	}
	return jobs.Task{Kind: jobs.Replay, Letters: request.Letters, DryRun: request.DryRun}, nil
}
