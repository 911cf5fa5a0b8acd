apiVersion: v1
kind: Service
metadata:
  name: {{ include "indexer.name" . }}
  labels: {{- include "indexer.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "indexer.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ int .Values.service.port }}, targetPort: http}
    {{- if (.Values.ingest).enabled }}
    - {name: ingest, port: {{ int .Values.ingest.port | default 9200 }}, targetPort: ingest}
    {{- end }}
