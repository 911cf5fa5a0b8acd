package elastic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/tidwall/gjson"
)

// Misfits says, without a write, why the mapping of an index would reject a
// document. It knows the usual causes, and not all: dates, for one, are not checked.
func (c *Client) Misfits(ctx context.Context, index string, body []byte) ([]string, error) {
	m, err := c.mapping(ctx, index)
	return m.misfitsOf(body), err
}

// DefinitionMisfits is Misfits for an index that is yet to be created. Its error
// is the engine's objection to the definition, if the login may ask for that.
func (c *Client) DefinitionMisfits(ctx context.Context, definition, body []byte) ([]string, error) {
	// The priority only has to differ from that of any template for every index.
	template := fmt.Sprintf(`{"index_patterns":["indexer-check"],"priority":48151623,"template":%s}`, definition)
	_, err := c.do(ctx, esapi.IndicesSimulateTemplateRequest{Body: strings.NewReader(template)})
	if r, refused := errors.AsType[*refusal](err); refused && r.status == http.StatusBadRequest && r.kind != "" {
		return nil, fmt.Errorf("the engine refuses it: %s", r.reason)
	}
	var d struct{ Mappings mapping }
	if err := json.Unmarshal(definition, &d); err != nil {
		return nil, errors.New("its mappings are not in the engine's form")
	}
	return d.Mappings.misfitsOf(body), nil
}

func (m mapping) misfitsOf(body []byte) []string {
	misfits := m.misfits("", gjson.ParseBytes(body), "")
	if m.Source.Enabled == "false" {
		misfits = append(misfits, "it keeps no _source, which verify and rebuild need")
	}
	return slices.Compact(misfits)
}

var (
	numberTypes = []string{"long", "integer", "short", "byte", "double", "float", "half_float", "scaled_float", "unsigned_long"}
	scalarTypes = append([]string{"text", "keyword", "boolean", "date"}, numberTypes...)
)

func (m mapping) misfits(path string, value gjson.Result, dynamic setting) (found []string) {
	if m.Dynamic != "" {
		dynamic = m.Dynamic
	}
	container := m.Type == "" || m.Type == "object" || m.Type == "nested"
	_, notNumber := strconv.ParseFloat(value.String(), 64)
	switch {
	case value.Type == gjson.Null || m.Enabled == "false":
	case value.IsArray():
		for _, element := range value.Array() {
			found = append(found, m.misfits(path, element, dynamic)...)
		}
	case container && !value.IsObject():
		found = append(found, path+" is mapped as an object, and holds a plain value")
	case container:
		value.ForEach(func(key, inner gjson.Result) bool {
			below := strings.TrimPrefix(path+"."+key.Str, ".")
			if child, mapped := m.Properties[key.Str]; mapped {
				found = append(found, child.misfits(below, inner, dynamic)...)
			} else if dynamic == "strict" && !strings.Contains(key.Str, ".") {
				found = append(found, below+" is not mapped, and the mapping is strict")
			}
			return true
		})
	case value.IsObject() && slices.Contains(scalarTypes, m.Type):
		found = append(found, fmt.Sprintf("%s is mapped as %s, and holds an object", path, m.Type))
	case notNumber != nil && value.String() != "" && slices.Contains(numberTypes, m.Type) && m.IgnoreMalformed != "true":
		found = append(found, fmt.Sprintf("%s is mapped as %s, and holds no number", path, m.Type))
	}
	return found
}

// DefinitionMaps reports whether an index with this definition can be searched by a field.
func (*Client) DefinitionMaps(definition []byte, field string) bool {
	var d struct{ Mappings mapping }
	if json.Unmarshal(definition, &d) != nil {
		return false
	}
	at := d.Mappings.locate(field)
	return at.searchable || at.pending
}
