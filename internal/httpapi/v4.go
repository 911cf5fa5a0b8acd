package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"indexer/internal/indexing"
	"indexer/internal/jobs"
)

// A v4Result is Maestro v4's account of one index. Message is our addition.
type v4Result struct {
	IndexName   string `json:"indexName"`
	FailureData struct {
		FailingIDs v4Failures `json:"failingIds"`
	} `json:"failureData"`
	Successful bool   `json:"successful"`
	Message    string `json:"message,omitempty"`
}

type v4Failures struct {
	Studies  []string `json:"studyId,omitempty"`
	Analyses []string `json:"analysisId,omitempty"`
}

type v4Error struct {
	Timestamp int64  `json:"timestamp"`
	Message   string `json:"message"`
	Details   string `json:"details"`
}

// v4Work does what a path asks for in one repository, and returns once it is done.
type v4Work func(ctx context.Context, t target) (v4Failures, error)

// v4 returns a route of Maestro v4's. It works on every index of the repository, and as in
// v4 it keeps its status when that fails: callers read "successful".
func (a *api) v4(status int, work v4Work) gin.HandlerFunc {
	return func(c *gin.Context) {
		t, repos, refused := a.v4Target(c)
		if refused != nil {
			c.JSON(refused.status, v4Error{time.Now().UnixMilli(), refused.Error(), c.Request.URL.Path})
			a.logCall(c, refused)
			return
		}
		results, failures := make([]v4Result, len(repos)), make([]error, len(repos))
		var working sync.WaitGroup
		for i, repo := range repos {
			working.Go(func() {
				r := &results[i]
				r.FailureData.FailingIDs, failures[i] = work(c.Request.Context(), target{repo, t.organization, t.id})
				if r.IndexName, r.Successful = repo.Index.Name, failures[i] == nil; !r.Successful {
					r.Message = failures[i].Error()
				}
			})
		}
		working.Wait()
		c.JSON(status, results)
		a.logCall(c, errors.Join(failures...))
	}
}

func (a *api) v4Target(c *gin.Context) (target, []*indexing.Repository, *refusal) {
	t := target{organization: pathParam(c, "studyId"), id: pathParam(c, "analysisId")}
	if refused, is := errors.AsType[*refusal](cmp.Or(checkParams(c), queryOf(c).err)); is {
		return t, nil, refused
	}
	code := pathParam(c, "repositoryCode")
	songs := slices.DeleteFunc(a.Repositories.Addressed(code), func(r *indexing.Repository) bool { return r.V4Code == "" })
	if len(songs) == 0 {
		return t, nil, refuse(http.StatusNotFound, fmt.Errorf("no Song repository has the code '%s'", code))
	}
	return t, songs, nil
}

func (a *api) v4Analysis(newUpdate func(study, id string) indexing.Update) v4Work {
	return func(ctx context.Context, t target) (v4Failures, error) {
		result, err := a.Indexer.ApplyNow(ctx, t.repo, newUpdate(t.organization, t.id))
		if err = cmp.Or(err, result.Err); err != nil {
			return v4Failures{Analyses: []string{t.id}}, err
		}
		return v4Failures{}, nil
	}
}

func (a *api) v4Study(ctx context.Context, t target) (failed v4Failures, _ error) {
	job, err := a.Jobs.SubmitNow(ctx, jobs.Task{Kind: jobs.Reindex, Repository: t.repo.Code, Organization: t.organization})
	if err == nil {
		job, err = a.Jobs.Await(ctx, job.ID)
	}
	switch {
	case err != nil:
		return v4Failures{Studies: []string{t.organization}}, err
	case job.State == jobs.Succeeded:
		return failed, nil
	case job.State == jobs.Cancelled:
		return v4Failures{Studies: []string{t.organization}}, fmt.Errorf("job %s was cancelled", job.ID)
	}
	for _, failure := range job.Failures {
		if cmp.Or(failure.ID, t.organization) == t.organization {
			failed.Studies = []string{t.organization}
		} else {
			failed.Analyses = append(failed.Analyses, failure.ID)
		}
	}
	return failed, fmt.Errorf("job %s failed: %s", job.ID, job.Failures[0].Reason)
}
