{{/*
The JSON of all settings, by variable without MAESTRO_. One that is an object names the key of a
Secret, which is mounted and given to the service as a file.
*/}}
{{- define "indexer.settings" -}}
{{- $v := .Values -}}
{{- include "indexer.checks" $v -}}
{{- $all := dict
  "LOGGING_LEVEL" $v.logLevel
  "SERVER_API_TOKEN" $v.apiToken
  "SERVER_OPEN_INDEX_ROUTES" $v.openIndexRoutes
  "ELASTICSEARCH_NODES" $v.elasticsearch.nodes
  "ELASTICSEARCH_CLIENT_BASICAUTH_ENABLED" (not (and (empty $v.elasticsearch.username) (empty $v.elasticsearch.password)))
  "ELASTICSEARCH_CLIENT_BASICAUTH_USER" $v.elasticsearch.username
  "ELASTICSEARCH_CLIENT_BASICAUTH_PASSWORD" $v.elasticsearch.password
  "ELASTICSEARCH_CLIENT_API_KEY" $v.elasticsearch.apiKey
  "ELASTICSEARCH_CLIENT_TLS_CA" $v.elasticsearch.tls.ca
  "ELASTICSEARCH_CLIENT_TLS_CERT" $v.elasticsearch.tls.cert
  "ELASTICSEARCH_CLIENT_TLS_KEY" $v.elasticsearch.tls.key
  "KAFKA_GROUP_ID" (ternary "" $v.kafka.groupId (and (empty $v.kafka.brokers) (empty $v.connections)))
  "KAFKA_INDEX_REQUEST_TOPIC" $v.kafka.requestTopic
  "KAFKA_INDEX_REQUEST_DLQ" $v.kafka.requestDeadLetterTopic
  "NOTIFICATIONS_SLACK_ENABLED" (not (empty $v.slack.url))
  "NOTIFICATIONS_SLACK_URL" $v.slack.url
  "NOTIFICATIONS_SLACK_CHANNEL" $v.slack.channel
  "NOTIFICATIONS_SLACK_USERNAME" $v.slack.username
-}}
{{- template "indexer.connection" (list $all "KAFKA" $v.kafka) -}}
{{- range $n, $c := $v.connections -}}
  {{- $_ := set $all (printf "CONNECTIONS_%d_NAME" $n) $c.name -}}
  {{- template "indexer.connection" (list $all (printf "CONNECTIONS_%d" $n) $c) -}}
{{- end -}}
{{- range $n, $p := $v.pipelines -}}
  {{- template "indexer.pipeline" (list $all (printf "PIPELINES_%d" $n) $p $v) -}}
{{- end -}}
{{- template "indexer.ingest" (list $all $v) -}}
{{- range $rule, $ids := $v.exclusionRules -}}
  {{- $_ := set $all (print "EXCLUSIONRULES_BYID_" (upper $rule)) $ids -}}
{{- end -}}
{{- $codes := list -}}
{{- range $n, $r := $v.repositories -}}
  {{- if has $r.code $codes -}}
    {{- fail (printf "repositories: the code %q is there twice" $r.code) -}}
  {{- end -}}
  {{- $codes = append $codes $r.code -}}
  {{- $song := $r.song | default dict -}}
  {{- $lyric := $r.lyric | default dict -}}
  {{- range $name, $value := dict
    "TYPE" (upper $r.type)
    "CODE" $r.code
    "NAME" $r.name
    "BASE_URL" $r.baseUrl
    "AUTH_TOKEN" $r.authToken
    "INDEX_NAME" $r.index
    "INDEX_ALIAS" $r.alias
    "INDEX_MAPPING_FILE" (include "indexer.mapping" (list $v (print "repository " $r.code) $r.mapping))
    "KAFKA_DOCUMENT_UPDATE_TOPIC" $r.topic
    "KAFKA_DOCUMENT_UPDATE_DLQ" $r.deadLetterTopic
    "PAGINATION_SIZE" $r.pageSize
    "RECORD_TIMEOUT" $r.recordTimeout
    "PAGE_TIMEOUT" $r.pageTimeout
    "RETRY_FOR" $r.retryFor
    "RECONCILE_EVERY" $r.reconcileEvery
    "PRUNE" $r.prune
    "SONG_INDEXING_MODE" $song.indexingMode
    "SONG_DOCUMENT_FORMAT" $song.documentFormat
    "SONG_INDEXABLE_STUDY_STATES" $song.indexableStates
    "SONG_ORGANIZATION" $song.organization
    "SONG_COUNTRY" $song.country
    "SONG_SERVER_ID" $song.serverId
    "SONG_V4_CODE" $song.v4Code
    "LYRIC_CATEGORY_ID" $lyric.categoryId
    "LYRIC_VIEW" $lyric.view
    "LYRIC_VALID_DATA_ONLY" $lyric.validDataOnly
  -}}
    {{- $_ := set $all (printf "REPOSITORIES_%d_%s" $n $name) $value -}}
  {{- end -}}
{{- end -}}
{{- range $name, $value := $all -}}
  {{- if and (empty $value) (not (kindIs "bool" $value)) -}}
    {{- $_ := unset $all $name -}}
  {{- end -}}
{{- end -}}
{{- toJson $all -}}
{{- end -}}

{{/* Takes the values, the owner's name and its mapping, and prints the mapping's path. */}}
{{- define "indexer.mapping" -}}
{{- $mapping := index . 2 | default "" -}}
{{- if hasKey ((first .).mappings | default dict) $mapping -}}
  /etc/indexer/mappings/
{{- else if and $mapping (not (hasPrefix "/" $mapping)) -}}
  {{- fail (printf "%s: the mapping %q is neither a key of mappings nor an absolute path" (index . 1) $mapping) -}}
{{- end -}}
{{- $mapping -}}
{{- end -}}
