package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
)

// Root is the checkout's directory.
var Root = func() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}()

// OpenAPI returns the service's description of itself, if that is valid.
var OpenAPI = sync.OnceValues(func() (*openapi3.T, error) {
	loader := openapi3.NewLoader()
	doc, err := loader.LoadFromFile(filepath.Join(Root, "internal", "httpapi", "openapi.yaml"))
	if err == nil {
		err = doc.Validate(loader.Context)
	}
	if err != nil {
		return nil, err
	}
	for _, item := range doc.Paths.Map() {
		for _, operation := range item.Operations() {
			for _, response := range operation.Responses.Map() {
				for _, content := range response.Value.Content {
					forbidOtherFields(content.Schema)
				}
			}
		}
	}
	return doc, nil
})

// forbidOtherFields makes a field that is not described an error. The file itself leaves room for later ones.
func forbidOtherFields(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	if len(ref.Value.Properties) > 0 {
		ref.Value.WithoutAdditionalProperties()
	}
	for _, property := range ref.Value.Properties {
		forbidOtherFields(property)
	}
	forbidOtherFields(ref.Value.Items)
}

var pathParameter = regexp.MustCompile(`\{\w+}`)

// checkContract says how a reply differs from its description. It passes over what is no described
// route, such as a page; a test of httpapi sees to it that no route is left out.
func checkContract(response *http.Response, body string) error {
	doc, err := OpenAPI()
	if err != nil {
		return err
	}
	for path, item := range doc.Paths.Map() {
		operation := item.GetOperation(response.Request.Method)
		pattern := "(?i)^" + pathParameter.ReplaceAllString(path, "[^/]+") + "/?$"
		if operation != nil && regexp.MustCompile(pattern).MatchString(response.Request.URL.EscapedPath()) {
			return checkReply(operation, response, body)
		}
	}
	return nil
}

func checkReply(operation *openapi3.Operation, response *http.Response, body string) error {
	described := operation.Responses.Status(response.StatusCode)
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	switch {
	case response.StatusCode == http.StatusNotFound && strings.Contains(body, "the routes are described at"):
		return nil // The route is switched off.
	case described == nil:
		return errors.New("the status is not described")
	case described.Value.Content[kind] == nil:
		return fmt.Errorf("the content type %s is not described", kind)
	case !strings.HasSuffix(kind, "json"):
		return nil
	}
	var value any
	if err := json.Unmarshal([]byte(body), &value); err != nil {
		return err
	}
	return described.Value.Content[kind].Schema.Value.VisitJSON(value)
}
