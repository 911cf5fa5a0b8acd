{{- $name := include "indexer.name" . }}
{{- $secrets := list }}
{{- range $variable, $value := include "indexer.settings" . | fromJson }}
  {{- if kindIs "map" $value }}
    {{- $secrets = append $secrets (dict "secret" (dict "name" $value.name "items" (list (dict "key" $value.key "path" $variable)))) }}
  {{- end }}
{{- end }}
{{- $volumes := list }}
{{- $mounts := list }}
{{- if $secrets }}
  {{- $volumes = append $volumes (dict "name" "secrets" "projected" (dict "defaultMode" 0440 "sources" $secrets)) }}
  {{- $mounts = append $mounts (dict "name" "secrets" "mountPath" "/etc/indexer/secrets" "readOnly" true) }}
{{- end }}
{{- if .Values.mappings }}
  {{- $volumes = append $volumes (dict "name" "mappings" "configMap" (dict "name" (print $name "-mappings"))) }}
  {{- $mounts = append $mounts (dict "name" "mappings" "mountPath" "/etc/indexer/mappings" "readOnly" true) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "indexer.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  selector:
    matchLabels: {{- include "indexer.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "indexer.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        # The service reads its settings once, so a change has to replace the pods.
        checksum/settings: {{ include (print .Template.BasePath "/configmaps.yaml") . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      # A Service named maestro-server would otherwise inject MAESTRO_SERVER_PORT=tcp://...
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "serviceAccountName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}{{ toYaml (dict $field .) | nindent 6 }}{{ end }}
      {{- end }}
      containers:
        - name: indexer
          image: {{ printf "%s:%s" .Values.image.repository (include "indexer.text" .Values.image.tag) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          ports:
            - {name: http, containerPort: 11235}
            {{- if (.Values.ingest).enabled }}
            - {name: ingest, containerPort: 9200}
            {{- end }}
          envFrom:
            - configMapRef: {name: {{ $name }}}
            {{- with .Values.extraEnvFrom }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          # /health ignores the dependencies. A restart mends no outage, and the console has to stay reachable in one.
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          {{- with concat $mounts (.Values.extraVolumeMounts | default list) }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with concat $volumes (.Values.extraVolumes | default list) }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
