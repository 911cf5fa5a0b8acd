package httpapi

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"
)

type idleMonitor struct{ Monitor }

func (idleMonitor) Metrics() http.Handler { return http.NotFoundHandler() }

// The black-box suite holds each reply that it gets against the same file.
func TestEveryRouteIsDescribedAndNoOther(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromData(openAPI)
	if err != nil {
		t.Fatal(err)
	}
	var described, served []string
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
		}
	}
	for _, route := range newRouter(Options{DocsPath: "api-docs", Monitor: idleMonitor{}, Proxy: &Proxy{}, Searcher: struct{ Searcher }{}}).Routes() {
		page := route.Path == "/" || strings.HasPrefix(route.Path, "/console/") || strings.HasPrefix(route.Path, "/api-docs")
		if !page && route.Method != http.MethodHead {
			served = append(served, route.Method+" "+regexp.MustCompile(`:(\w+)`).ReplaceAllString(route.Path, "{$1}"))
		}
	}
	slices.Sort(described)
	slices.Sort(served)
	if diff := cmp.Diff(served, described); diff != "" {
		t.Errorf("the routes differ (-served +described):\n%s", diff)
	}
}
