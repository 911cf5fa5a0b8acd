package config

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"indexer/internal/rawjson"
)

// Ingest configures the gateway, which is off without a port.
type Ingest struct {
	Port      Port
	Anonymous Flag
	// Version is that of the Elasticsearch that it says it is.
	Version      string `default:"8.19.0"`
	MaxRequestMB Count  `split_words:"true" default:"32"`
	// Routes come from MAESTRO_INGEST_ROUTES_<n>_..., and the first that matches counts.
	Routes []IngestRoute `ignored:"true"`
}

// A Port is one to listen on, if it is given. 0 takes a free one.
type Port struct {
	number Count
	given  bool
}

// Decode implements envconfig.Decoder.
func (p *Port) Decode(value string) error {
	if err := p.number.Decode(value); err != nil || p.number > 65535 {
		return fmt.Errorf("must be a port, not %q", value)
	}
	p.given = true
	return nil
}

// Enabled reports whether the gateway is configured.
func (i Ingest) Enabled() bool { return i.Port.given }

// IngestServer returns where the gateway listens.
func (c Config) IngestServer() Server { return Server{Host: c.Server.Host, Port: c.Ingest.Port.number} }

// An IngestRoute says where some indices go.
type IngestRoute struct {
	// Index is a name, or a pattern with * in it.
	Index           string
	Targets         Words
	CommonTable     Flag       `split_words:"true"`
	SchemaOverrides FieldTypes `split_words:"true"`

	prefix string
}

// Variable returns the full name of one of the route's variables.
func (r IngestRoute) Variable(name string) string { return r.prefix + "_" + name }

// Matches reports whether the route takes an index.
func (r IngestRoute) Matches(index string) bool {
	matches, _ := path.Match(strings.ReplaceAll(r.Index, "[", `\[`), index) // Nothing else in a name is special.
	return matches
}

// The targets of a route. ClickHouseTarget is a pipeline's sink too.
const (
	EngineTarget     Word = "ELASTICSEARCH"
	ClickHouseTarget Word = "CLICKHOUSE"
)

// ClickHouse configures the connection to its HTTP interface.
type ClickHouse struct {
	URL        URL
	Database   string
	Username   string
	Password   Secret
	TLS        TLS
	MaxColumns Count `split_words:"true" default:"1000"`
}

// Enabled reports whether ClickHouse is configured.
func (c ClickHouse) Enabled() bool { return c.URL.Text != "" }

// FieldTypes is a JSON object of dotted names. Each has a type, or an object with one.
type FieldTypes map[string]string

// Decode implements envconfig.Decoder.
func (f *FieldTypes) Decode(value string) error {
	const example = `{"geoip.location": "geo_point"}`
	object := gjson.Parse(value)
	if _, err := rawjson.Check([]byte(value)); err != nil || !object.IsObject() {
		return errors.New("must be a JSON object such as " + example)
	}
	if fields := object.Get("fields"); len(object.Map()) == 1 && fields.IsObject() && fields.Get("type").Type != gjson.String {
		object = fields
	}
	*f = FieldTypes{}
	for name, t := range object.Map() {
		if t.IsObject() {
			t = t.Get("type")
		}
		if (*f)[name] = t.Str; t.Str == "" {
			return fmt.Errorf("gives field %q no type; write dotted names, as in %s", name, example)
		}
	}
	return nil
}

const maxRequestMB = 1024

func (l *loader) validateIngest(cfg *Config) {
	const p = "MAESTRO_INGEST"
	in := cfg.Ingest
	for _, route := range in.Routes {
		l.validateRoute(route, cfg)
	}
	switch {
	case !in.Enabled():
		if len(in.Routes) > 0 {
			l.warn(p+"_PORT", "is not set, so the routes have no effect")
		}
		return
	case bool(in.Anonymous):
		l.warn(p+"_ANONYMOUS", "is true, so anyone who reaches the gateway can write")
	case cfg.Server.APIToken == "":
		l.problem(p+"_PORT", "needs MAESTRO_SERVER_API_TOKEN, or else %s_ANONYMOUS=true", p)
	}
	if in.Port.number == cfg.Server.Port && in.Port.number != 0 {
		l.problem(p+"_PORT", "is also MAESTRO_SERVER_PORT; the gateway needs its own")
	}
	if in.MaxRequestMB < 1 || in.MaxRequestMB > maxRequestMB {
		l.problem(p+"_MAX_REQUEST_MB", "must be from 1 to %d", maxRequestMB)
	}
	if !engineVersion.MatchString(in.Version) {
		l.problem(p+"_VERSION", "must be a version of Elasticsearch 7, 8 or 9, such as 8.19.0, not %q", in.Version)
	}
}

var engineVersion = regexp.MustCompile(`^[789]\.\d+\.\d+$`)

func (l *loader) validateRoute(route IngestRoute, cfg *Config) {
	if err := CheckIndexName(strings.ReplaceAll(route.Index, "*", "x")); err != nil {
		l.problem(route.Variable("INDEX"), "is one name or one pattern with *, and %v", err)
	} else if slices.Contains(cfg.ReservedIndices(), route.Index) {
		l.problem(route.Variable("INDEX"), "is %q, which belongs to a repository or to the service itself", route.Index)
	}
	for _, earlier := range cfg.Ingest.Routes {
		if earlier.prefix == route.prefix {
			break
		} else if earlier.Matches(route.Index) {
			l.warn(route.Variable("INDEX"), "has no effect, as %s comes first and takes the same indices", earlier.Variable("INDEX"))
		}
	}
	if len(route.Targets) == 0 {
		l.problem(route.Variable("TARGETS"), "is required: elasticsearch, clickhouse or both")
	}
	for _, target := range route.Targets {
		l.oneOf(route.Variable("TARGETS"), target, EngineTarget, ClickHouseTarget)
	}
	if slices.Contains(route.Targets, ClickHouseTarget) {
		l.needClickHouse(route.Variable("TARGETS"))
	} else if bool(route.CommonTable) || route.SchemaOverrides != nil {
		l.warn(route.Variable("TARGETS"), "lacks clickhouse, so COMMON_TABLE and SCHEMA_OVERRIDES have no effect")
	}
}

func (l *loader) needClickHouse(name string) {
	if !l.given("MAESTRO_CLICKHOUSE_URL") {
		l.problem(name, "names clickhouse, which needs MAESTRO_CLICKHOUSE_URL")
	}
}

func (l *loader) validateClickHouse(c *ClickHouse) {
	const p = "MAESTRO_CLICKHOUSE"
	l.loadTLS(p+"_TLS", &c.TLS)
	if c.MaxColumns < 3 || c.MaxColumns > 10_000 {
		l.problem(p+"_MAX_COLUMNS", "must be from 3 to 10000")
	}
	if c.Password != "" && c.Username == "" {
		c.Username = "default"
	}
}
