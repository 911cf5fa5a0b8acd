package httpapi

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"path"

	"github.com/gin-gonic/gin"

	"indexer/internal/monitor"
)

//go:embed console
var consoleFiles embed.FS

// consolePolicy lets the page load only the binary's own files. Should data ever be taken for markup, it could still not run.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

var consoleTypes = map[string]string{".html": "text/html; charset=utf-8", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

// A Monitor says how the service is doing. It is a *monitor.Monitor.
type Monitor interface {
	Status(ctx context.Context) monitor.Status
	Pipelines(ctx context.Context) []monitor.Pipeline
	Metrics() http.Handler
}

// addConsole serves the page to anyone. It holds no data, and asks for the token itself.
func addConsole(router *gin.Engine) {
	names, _ := fs.Glob(consoleFiles, "console/*") // The pattern is valid.
	for _, name := range names {
		content, _ := consoleFiles.ReadFile(name) // It was just listed.
		route := "/" + name
		if name == "console/index.html" {
			route = "/"
		}
		router.Match(read, route, func(c *gin.Context) {
			c.Header("Content-Security-Policy", consolePolicy)
			c.Header("Cache-Control", "no-cache")
			c.Data(http.StatusOK, consoleTypes[path.Ext(name)], content)
		})
	}
}

func (a *api) status(c *gin.Context) {
	c.Header("Cache-Control", "no-store")
	c.JSON(http.StatusOK, struct {
		monitor.Status
		DocsPath string `json:"docsPath"`
		Demo     bool   `json:"demo"`
	}{a.Monitor.Status(c.Request.Context()), a.DocsPath, a.Searcher != nil})
}
