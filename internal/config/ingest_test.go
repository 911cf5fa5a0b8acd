package config_test

import (
	"strings"
	"testing"

	"indexer/internal/config"
)

// gated is with for a service that has a gateway with one route, whose variables start with R_.
func gated(changes string) config.Variables {
	const gateway = ";SERVER_API_TOKEN=t;INGEST_PORT=9201;CLICKHOUSE_URL=http://c;R_INDEX=logs-*;R_TARGETS=clickhouse;"
	return with(strings.ReplaceAll(gateway+changes, ";R_", ";INGEST_ROUTES_0_"))
}

func TestARouteAsPeopleWriteIt(t *testing.T) {
	for _, overrides := range []string{`{"a.b": "ip"}`, "{\r\n  \"a.b\": {\"type\": \"ip\"}\r\n}", `{"fields": {"a.b": {"type": "ip"}}}`} {
		cfg, warnings := load(t, gated("R_TARGETS= ClickHouse , Elasticsearch;R_SCHEMA_OVERRIDES="+overrides))
		wantNotes(t, warnings)
		route := cfg.Ingest.Routes[0]
		wantPrinted(t, "CLICKHOUSE,ELASTICSEARCH map[a.b:ip] true false", route.Targets, route.SchemaOverrides, route.Matches("logs-[a].b"), route.Matches("logs"))
	}
}

func TestWhatIsWrongWithTheGateway(t *testing.T) {
	wantProblems(t, gated, map[string]string{
		"SERVER_API_TOKEN":            "INGEST_PORT MAESTRO_INGEST_ANONYMOUS=true",
		"INGEST_PORT=11235":           "INGEST_PORT needs its own",
		"INGEST_PORT=70000":           "INGEST_PORT must be a port",
		"INGEST_VERSION=8":            "INGEST_VERSION such as 8.19.0",
		"INGEST_MAX_REQUEST_MB=0":     "INGEST_MAX_REQUEST_MB from 1",
		"R_INDEX=a,b":                 "INGEST_ROUTES_0_INDEX one name or one pattern",
		"R_INDEX=files":               "INGEST_ROUTES_0_INDEX belongs to a repository",
		"R_TARGETS":                   "INGEST_ROUTES_0_TARGETS required",
		"R_TARGETS=postgres":          "INGEST_ROUTES_0_TARGETS POSTGRES",
		"CLICKHOUSE_URL":              "INGEST_ROUTES_0_TARGETS MAESTRO_CLICKHOUSE_URL",
		`R_SCHEMA_OVERRIDES={"a":{}}`: "INGEST_ROUTES_0_SCHEMA_OVERRIDES no type",
		"R_SCHEMA_OVERRIDES=a=ip":     "INGEST_ROUTES_0_SCHEMA_OVERRIDES JSON object",
		kafka + "PIPELINES_0_NAME=p;PIPELINES_0_TOPIC=t;PIPELINES_0_INDEX_NAME=i;PIPELINES_0_SINK=clickhouse;PIPELINES_0_OPERATION=upsert": "PIPELINES_0_OPERATION append-only",
	})
}

func TestARouteWithoutEffectIsNamed(t *testing.T) {
	_, warnings := load(t, gated("INGEST_PORT;INGEST_ROUTES_1_INDEX=logs-web;INGEST_ROUTES_1_TARGETS=elasticsearch;INGEST_ROUTES_1_COMMON_TABLE=true"))
	wantNotes(t, warnings, "INGEST_ROUTES_1_INDEX comes first", "INGEST_ROUTES_1_TARGETS lacks clickhouse", "INGEST_PORT no effect")
}
