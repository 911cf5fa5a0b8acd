{{/*
Takes the settings so far and the values, and adds the variables of the gateway and of ClickHouse.
An upgrade with --reuse-values may lack both sections.
*/}}
{{- define "indexer.ingest" -}}
{{- $all := first . -}}
{{- $v := index . 1 -}}
{{- if ($v.ingest).enabled -}}
  {{- if not (or $v.apiToken $v.ingest.anonymous $v.extraEnv $v.extraEnvFrom) -}}
    {{- fail "ingest needs apiToken, or else ingest.anonymous" -}}
  {{- end -}}
  {{- if eq (int $v.ingest.port) (int $v.service.port) -}}
    {{- fail "ingest.port must differ from service.port" -}}
  {{- end -}}
  {{- range $name, $value := dict "PORT" 9200 "ANONYMOUS" $v.ingest.anonymous "VERSION" $v.ingest.version "MAX_REQUEST_MB" $v.ingest.maxRequestMB -}}
    {{- $_ := set $all (print "INGEST_" $name) $value -}}
  {{- end -}}
  {{- range $n, $r := $v.ingest.routes -}}
    {{- range $name, $value := dict
      "INDEX" $r.index
      "TARGETS" $r.targets
      "COMMON_TABLE" $r.commonTable
      "SCHEMA_OVERRIDES" (and $r.schemaOverrides (toJson $r.schemaOverrides))
    -}}
      {{- $_ := set $all (printf "INGEST_ROUTES_%d_%s" $n $name) $value -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $name, $value := $all -}}
  {{- if and (regexMatch "_(SINK|TARGETS)$" $name) (contains "clickhouse" (toString $value)) (not (or ($v.clickhouse).url $v.extraEnv $v.extraEnvFrom)) -}}
    {{- fail "clickhouse.url is required when a route or a pipeline writes to ClickHouse" -}}
  {{- end -}}
{{- end -}}
{{- with $c := $v.clickhouse -}}
  {{- range $name, $value := dict
    "URL" $c.url
    "DATABASE" $c.database
    "USERNAME" $c.username
    "PASSWORD" $c.password
    "TLS_CA" ($c.tls).ca
    "TLS_CERT" ($c.tls).cert
    "TLS_KEY" ($c.tls).key
    "MAX_COLUMNS" (and $c.url $c.maxColumns)
  -}}
    {{- $_ := set $all (print "CLICKHOUSE_" $name) $value -}}
  {{- end -}}
{{- end -}}
{{- end -}}
