{{/* What the schema cannot say well. A login may be completed by extraEnv or extraEnvFrom. */}}
{{- define "indexer.checks" -}}
{{- if and (or .kafka.tls.ca .kafka.tls.cert) (not .kafka.tls.enabled) -}}
  {{- fail "kafka.tls.enabled must be true when a certificate is given" -}}
{{- end -}}
{{- if and (or .kafka.sasl.username .kafka.sasl.password) (not .kafka.sasl.mechanism) -}}
  {{- fail "kafka.sasl.mechanism is required with a username or a password" -}}
{{- end -}}
{{- range $path, $login := dict "elasticsearch" .elasticsearch "kafka.sasl" .kafka.sasl -}}
  {{- if and (ne (empty $login.username) (empty $login.password)) (not $.extraEnv) (not $.extraEnvFrom) -}}
    {{- fail (printf "%s.username and %s.password need each other" $path $path) -}}
  {{- end -}}
{{- end -}}
{{- range .extraEnv -}}
  {{- if eq .name "MAESTRO_SERVER_PORT" -}}
    {{- fail "extraEnv: the probes need MAESTRO_SERVER_PORT as it is; set service.port instead" -}}
  {{- end -}}
{{- end -}}
{{- end -}}
