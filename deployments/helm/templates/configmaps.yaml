apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "indexer.name" . }}
  labels: {{- include "indexer.labels" . | nindent 4 }}
data:
  {{- range $name, $value := include "indexer.settings" . | fromJson }}
  {{- if kindIs "map" $value }}
  MAESTRO_{{ $name }}_FILE: /etc/indexer/secrets/{{ $name }}
  {{- else }}
  MAESTRO_{{ $name }}: {{ include "indexer.text" $value | quote }}
  {{- end }}
  {{- end }}
{{- with .Values.mappings }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "indexer.name" $ }}-mappings
  labels: {{- include "indexer.labels" $ | nindent 4 }}
data:
  {{- range $name, $mapping := . }}
  {{ quote $name }}: {{ ternary $mapping (toJson $mapping) (kindIs "string" $mapping) | quote }}
  {{- end }}
{{- end }}
