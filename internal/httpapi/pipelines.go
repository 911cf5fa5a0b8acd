package httpapi

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"indexer/internal/monitor"
	"indexer/internal/pipelines"
)

// Switches pause and resume pipelines on every replica. They are a *pipelines.Switches.
type Switches interface {
	Set(ctx context.Context, p *pipelines.Pipeline, paused bool) error
}

func (a *api) listPipelines(c *gin.Context) {
	c.Header("Cache-Control", "no-store")
	c.JSON(http.StatusOK, struct {
		Pipelines []monitor.Pipeline `json:"pipelines"`
	}{a.Monitor.Pipelines(c.Request.Context())})
}

func (a *api) setPaused(paused bool) route {
	return func(c *gin.Context) error {
		p, err := a.Pipelines.Find(pathParam(c, "name"))
		switch {
		case err != nil:
			return refuse(http.StatusNotFound, err)
		case !bool(p.Enabled):
			return refuse(http.StatusConflict, fmt.Errorf("pipeline %s is disabled; change %s", p.Name, p.Variable("ENABLED")))
		}
		if err := a.Switches.Set(c.Request.Context(), p, paused); err != nil {
			return err
		}
		c.JSON(http.StatusOK, struct {
			Name   string `json:"name"`
			Paused bool   `json:"paused"`
		}{p.Name, paused})
		return nil
	}
}
