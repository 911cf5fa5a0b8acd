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
  "KAFKA_BROKERS" $v.kafka.brokers
  "KAFKA_GROUP_ID" (ternary "" $v.kafka.groupId (empty $v.kafka.brokers))
  "KAFKA_INDEX_REQUEST_TOPIC" $v.kafka.requestTopic
  "KAFKA_INDEX_REQUEST_DLQ" $v.kafka.requestDeadLetterTopic
  "KAFKA_TLS_ENABLED" $v.kafka.tls.enabled
  "KAFKA_TLS_CA" $v.kafka.tls.ca
  "KAFKA_TLS_CERT" $v.kafka.tls.cert
  "KAFKA_TLS_KEY" $v.kafka.tls.key
  "KAFKA_SASL_MECHANISM" $v.kafka.sasl.mechanism
  "KAFKA_SASL_USERNAME" $v.kafka.sasl.username
  "KAFKA_SASL_PASSWORD" $v.kafka.sasl.password
  "KAFKA_SASL_AWS_REGION" $v.kafka.sasl.awsRegion
  "NOTIFICATIONS_SLACK_ENABLED" (not (empty $v.slack.url))
  "NOTIFICATIONS_SLACK_URL" $v.slack.url
  "NOTIFICATIONS_SLACK_CHANNEL" $v.slack.channel
  "NOTIFICATIONS_SLACK_USERNAME" $v.slack.username
-}}
{{- range $rule, $ids := $v.exclusionRules -}}
  {{- $_ := set $all (print "EXCLUSIONRULES_BYID_" (upper $rule)) $ids -}}
{{- end -}}
{{- $codes := list -}}
{{- range $n, $r := $v.repositories -}}
  {{- if has $r.code $codes -}}
    {{- fail (printf "repositories: the code %q is there twice" $r.code) -}}
  {{- end -}}
  {{- $codes = append $codes $r.code -}}
  {{- $mapping := $r.mapping | default "" -}}
  {{- if hasKey ($v.mappings | default dict) $mapping -}}
    {{- $mapping = print "/etc/indexer/mappings/" $mapping -}}
  {{- else if and $mapping (not (hasPrefix "/" $mapping)) -}}
    {{- fail (printf "repository %s: the mapping %q is neither a key of mappings nor an absolute path" $r.code $mapping) -}}
  {{- end -}}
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
    "INDEX_MAPPING_FILE" $mapping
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
