// Package avro turns Avro values in Confluent's framing into JSON, with the schemas of a registry. It only reads.
package avro

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-resty/resty/v2"
	"github.com/twmb/avro"

	"indexer/internal/config"
	"indexer/internal/indexing"
	"indexer/internal/rawjson"
)

const (
	requestTimeout = 10 * time.Second
	maxSchemaBytes = 4 << 20
	// The registry's own codes. A bare 404 may be anyone's, and so is waited out.
	subjectNotFound, versionNotFound, schemaNotFound = 40401, 40402, 40403
)

// A Registry remembers the schemas that it has read, which never change. It is safe for concurrent use.
type Registry struct {
	http    *resty.Client
	schemas sync.Map
}

// NewRegistry returns a client. It opens no connection.
func NewRegistry(cfg config.SchemaRegistry) *Registry {
	client := resty.New().SetBaseURL(cfg.URL.Base().String()).SetTimeout(requestTimeout).SetResponseBodyLimit(maxSchemaBytes).
		SetHeader("User-Agent", "indexer").SetDisableWarn(true)
	if cfg.Username != "" {
		client.SetBasicAuth(cfg.Username, string(cfg.Password))
	}
	return &Registry{http: client}
}

// Ping reports whether the registry answers and accepts the login.
func (r *Registry) Ping(ctx context.Context) error {
	return r.get(ctx, "/schemas/types", new([]string))
}

// Decode returns the JSON of a framed value, with a record's fields in their order. It makes one
// attempt. Its error is a *indexing.Fault that follows the words "the value", or else the registry's.
func (r *Registry) Decode(ctx context.Context, framed []byte) ([]byte, error) {
	const frame = 5
	if len(framed) < frame || framed[0] != 0 {
		return nil, indexing.Faultf("is not Avro in Confluent's framing, which starts with a zero byte and a schema's id")
	}
	id := binary.BigEndian.Uint32(framed[1:])
	s, err := r.schema(ctx, id)
	if err != nil {
		return nil, err
	}
	var value any // Its shape is the schema's.
	rest, err := s.Decode(framed[frame:], &value)
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes are left over", len(rest))
	}
	var text []byte
	if err == nil {
		text, err = s.marshal(plain(value))
	}
	if err != nil {
		return nil, &indexing.Fault{Cause: fmt.Sprintf("does not fit its schema, %d", id), Detail: err.Error()}
	}
	return text, nil
}

type schema struct {
	*avro.Schema
	// fields is empty unless the value is a record.
	fields []avro.SchemaField
}

func (s *schema) marshal(value any) ([]byte, error) {
	record, is := value.(map[string]any)
	if !is || len(s.fields) == 0 {
		return json.Marshal(value)
	}
	object := rawjson.Open(256)
	for _, field := range s.fields {
		text, err := json.Marshal(record[field.Name])
		if err != nil {
			return nil, err
		}
		object = object.Raw(field.Name, string(text)) // Avro's names need no escaping.
	}
	return object.Close(), nil
}

// plain replaces the values that encoding/json would refuse, or write as no reader expects.
func plain(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = plain(member)
		}
	case []any:
		for i, element := range v {
			v[i] = plain(element)
		}
	case float32:
		if plain(float64(v)) == nil {
			return nil
		}
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return json.Number(v.FloatString(digits))
	case time.Duration:
		return time.Time{}.Add(v).Format("15:04:05.999999")
	case avro.Duration:
		return v.String()
	case [16]byte:
		return fmt.Sprintf("%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:])
	}
	return value
}

func (r *Registry) schema(ctx context.Context, id uint32) (*schema, error) {
	if known, ok := r.schemas.Load(id); ok {
		return known.(*schema), nil
	}
	parsed, err := r.parse(ctx, fmt.Sprintf("/schemas/ids/%d", id), &avro.SchemaCache{}, map[string]bool{})
	if err != nil {
		return nil, err
	}
	s := &schema{parsed, parsed.Root().Fields}
	r.schemas.Store(id, s)
	return s, nil
}

// parse reads a schema, after those that it refers to.
func (r *Registry) parse(ctx context.Context, path string, names *avro.SchemaCache, seen map[string]bool) (*avro.Schema, error) {
	var entry struct {
		Schema, SchemaType string
		References         []struct {
			Subject string
			Version int
		}
	}
	if err := r.get(ctx, path, &entry); err != nil {
		return nil, err
	}
	if entry.Schema == "" {
		return nil, fmt.Errorf("GET %s answered with no schema; check SCHEMA_REGISTRY_URL", path)
	}
	if entry.SchemaType != "" && entry.SchemaType != "AVRO" {
		return nil, indexing.Faultf("has a schema of type %s, and not Avro (%s)", entry.SchemaType, path)
	}
	for _, reference := range entry.References {
		if path := fmt.Sprintf("/subjects/%s/versions/%d?deleted=true", url.PathEscape(reference.Subject), reference.Version); !seen[path] {
			seen[path] = true
			if _, err := r.parse(ctx, path, names, seen); err != nil {
				return nil, err
			}
		}
	}
	parsed, err := names.Parse(entry.Schema)
	if err != nil {
		return nil, indexing.Faultf("has a schema that cannot be read (%s): %v", path, err)
	}
	return parsed, nil
}

func (r *Registry) get(ctx context.Context, path string, reply any) error {
	response, err := r.http.R().SetContext(ctx).Get(path)
	if err != nil {
		return err
	}
	if response.StatusCode() == http.StatusOK && json.Unmarshal(response.Body(), reply) == nil {
		return nil
	}
	var refusal struct {
		Code int `json:"error_code"`
	}
	if json.Unmarshal(response.Body(), &refusal) == nil && (refusal.Code == subjectNotFound || refusal.Code == versionNotFound || refusal.Code == schemaNotFound) {
		return indexing.Faultf("has a schema that the registry does not know (%s)", path)
	}
	return fmt.Errorf("GET %s answered %d, and not as a registry would; check SCHEMA_REGISTRY_URL and its login", path, response.StatusCode())
}
