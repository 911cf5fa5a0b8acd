{{/* These two take the settings so far, a prefix and an entry of the values, and add its variables. */}}

{{- define "indexer.connection" -}}
{{- $c := index . 2 -}}
{{- $tls := $c.tls | default dict -}}
{{- $sasl := $c.sasl | default dict -}}
{{- range $name, $value := dict
  "BROKERS" $c.brokers
  "TLS_ENABLED" $tls.enabled
  "TLS_CA" $tls.ca
  "TLS_CERT" $tls.cert
  "TLS_KEY" $tls.key
  "SASL_MECHANISM" $sasl.mechanism
  "SASL_USERNAME" $sasl.username
  "SASL_PASSWORD" $sasl.password
  "SASL_AWS_REGION" $sasl.awsRegion
-}}
  {{- $_ := set (first $) (print (index $ 1) "_" $name) $value -}}
{{- end -}}
{{- end -}}

{{- define "indexer.pipeline" -}}
{{- $p := index . 2 -}}
{{- $v := index . 3 -}}
{{- $registry := $p.schemaRegistry | default dict -}}
{{- $metadata := $p.metadata | default dict -}}
{{- $sink := $p.kafkaSink | default dict -}}
{{- $table := $p.clickhouseSink | default dict -}}
{{- $names := list "" -}}
{{- range $v.connections }}{{ $names = append $names .name }}{{ end -}}
{{- range list $p.connection $sink.connection -}}
  {{- if not (has (. | default "") $names) -}}
    {{- fail (printf "pipeline %s: no entry of connections has the name %q" $p.name .) -}}
  {{- end -}}
{{- end -}}
{{- if ne (len (compact (list $p.index $sink $table))) 1 -}}
  {{- fail (printf "pipeline %s: give it one of index, kafkaSink and clickhouseSink" $p.name) -}}
{{- end -}}
{{- range $name, $value := dict
  "NAME" $p.name
  "ENABLED" $p.enabled
  "TOPIC" $p.topic
  "DLQ" $p.deadLetterTopic
  "GROUP_ID" $p.groupId
  "CONNECTION" $p.connection
  "START_OFFSET" $p.startOffset
  "PARTITION_OFFSETS" $p.partitionOffsets
  "BATCH_SIZE" $p.batchSize
  "COMPRESSION" $p.compression
  "FORMAT" $p.format
  "SCHEMA_REGISTRY_URL" $registry.url
  "SCHEMA_REGISTRY_USERNAME" $registry.username
  "SCHEMA_REGISTRY_PASSWORD" $registry.password
  "TOMBSTONES" $p.tombstones
  "TRANSFORM" $p.transform
  "METADATA_ENABLED" $metadata.enabled
  "METADATA_TIMESTAMP_FIELD" $metadata.timestampField
  "METADATA_KEY_FIELD" $metadata.keyField
  "METADATA_KEY_FORMAT" $metadata.keyFormat
  "METADATA_KEY_PATTERN" $metadata.keyPattern
  "METADATA_HEADER_PREFIX" $metadata.headerPrefix
  "METADATA_HEADER_ENCODING" $metadata.headerEncoding
  "INDEX_NAME" (or $p.index $table.table)
  "INDEX_MAPPING_FILE" (include "indexer.mapping" (list $v (print "pipeline " $p.name) $p.mapping))
  "ID" $p.id
  "OPERATION" $p.operation
  "IGNORE_MAPPING_ERRORS" $p.ignoreMappingErrors
  "SINK" (or (and $sink "kafka") (and $table "clickhouse"))
  "SCHEMA_OVERRIDES" (and $table.schemaOverrides (toJson $table.schemaOverrides))
  "SINK_TOPIC" $sink.topic
  "SINK_CONNECTION" $sink.connection
  "SINK_KEY" $sink.key
  "SINK_VALUE" $sink.value
  "SINK_PRODUCER_PROPERTIES" (and $sink.producerProperties (toJson $sink.producerProperties))
-}}
  {{- $_ := set (first $) (print (index $ 1) "_" $name) $value -}}
{{- end -}}
{{- end -}}
