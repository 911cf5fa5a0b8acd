package httpapi

import (
	"context"
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"indexer/internal/sinks/clickhouse"
)

// Schemas describes the tables. It is a *clickhouse.Client.
type Schemas interface {
	Tables(ctx context.Context) ([]clickhouse.Table, error)
}

func (a *api) listSchemas(c *gin.Context) error {
	if a.Schemas == nil {
		return refuse(http.StatusConflict, errors.New("there are no tables, as MAESTRO_CLICKHOUSE_URL is not set"))
	}
	tables, err := a.Schemas.Tables(c.Request.Context())
	if err != nil {
		return refuse(http.StatusServiceUnavailable, err)
	}
	c.JSON(http.StatusOK, struct {
		Tables []clickhouse.Table `json:"tables"`
	}{tables})
	return nil
}
