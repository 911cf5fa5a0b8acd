package httpapi

import (
	_ "embed"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/gin-gonic/gin"
	swaggerui "github.com/swaggo/files/v2"
)

var (
	//go:embed openapi.yaml
	openAPI []byte
	//go:embed docs.html
	docsPage string
)

// addDocs serves Swagger UI from the binary, so that it works offline. Its links
// and its server are relative, to work behind a proxy that adds a prefix.
func addDocs(router *gin.Engine, at string) {
	docs := router.Group("/" + at)
	docs.GET("", func(c *gin.Context) {
		base := path.Base(at) + "/"
		if requested, _, _ := strings.Cut(c.Request.RequestURI, "?"); strings.HasSuffix(requested, "/") {
			base = "./"
		}
		c.Data(http.StatusOK, "text/html; charset=utf-8", []byte(strings.ReplaceAll(docsPage, "{{base}}", base)))
	})
	described := fmt.Appendf(nil, "%sservers: [{url: %q}]\n", openAPI, strings.Repeat("../", strings.Count(at, "/")+1))
	docs.GET("/openapi.yaml", func(c *gin.Context) { c.Data(http.StatusOK, "application/yaml", described) })
	for _, asset := range []string{"swagger-ui.css", "swagger-ui-bundle.js"} {
		docs.StaticFileFS("/"+asset, asset, http.FS(swaggerui.FS))
	}
}
