# values.schema.json checks these values, and docs/configuration.md explains the variables behind them.
# The chart takes no secret itself. A "secret" below names one key of a Secret that exists:
#   {name: indexer-secrets, key: api-token}

image:
  # Build one with "make image", and push it to your registry.
  repository: indexer
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicaCount: 1
fullnameOverride: ""

logLevel: info
# A secret. Without it anyone who reaches the Service can index and remove, and dead letters, rebuild and prune are off.
apiToken: {}
# Exempts Maestro's routes from the token.
openIndexRoutes: false

elasticsearch:
  nodes: [http://elasticsearch:9200]
  username: ""
  # Secrets. Give a password or an API key.
  password: {}
  apiKey: {}
  # Secrets, in PEM.
  tls: {ca: {}, cert: {}, key: {}}

kafka:
  # Without brokers only HTTP drives the index.
  brokers: []
  groupId: maestro
  requestTopic: ""
  requestDeadLetterTopic: ""
  # ca, cert and key are secrets, in PEM.
  tls: {enabled: false, ca: {}, cert: {}, key: {}}
  # The password is a secret.
  sasl: {mechanism: "", username: "", password: {}, awsRegion: ""}

repositories: []
#  - type: song                      # or lyric
#    code: collab
#    name: Collaboratory
#    baseUrl: http://song:8080
#    authToken: {}                   # a secret
#    index: files
#    alias: file_centric
#    mapping: /mappings/song-file.json   # a path in the image, or a key of "mappings"
#    topic: song-analysis
#    deadLetterTopic: song-analysis-dlq
#    pageSize: 100
#    recordTimeout: 10s
#    pageTimeout: 100s
#    retryFor: 20s
#    reconcileEvery: 24h
#    prune: false
#    song: {indexingMode: file, documentFormat: v5, indexableStates: [PUBLISHED], organization: OICR, country: CA,
#           serverId: song.collab, v4Code: collab}
#    lyric: {categoryId: donor, view: flat, validDataOnly: true}

# Other Kafka clusters, for pipelines. tls and sasl are as under "kafka".
connections: []
#  - {name: lab, brokers: ["lab-kafka:9092"], tls: {}, sasl: {}}

pipelines: []
#  - name: runs
#    enabled: true
#    topic: sequencer-runs
#    deadLetterTopic: runs-dlq
#    groupId: maestro-runs
#    connection: lab
#    startOffset: earliest
#    partitionOffsets: "0:120,1:95"
#    batchSize: 2000
#    compression: none
#    format: json
#    schemaRegistry: {url: "http://registry:8081", username: "", password: {}}   # the password is a secret
#    tombstones: delete              # or else a transform: --set-file 'pipelines[0].transform=runs.js'
#    metadata: {enabled: true, timestampField: kafka.timestamp, keyField: kafka.key, keyFormat: csv, keyPattern: "",
#               headerPrefix: kafka.header., headerEncoding: utf-8}
#    index: runs
#    mapping: runs                   # as for a repository
#    id: key
#    operation: index
#    ignoreMappingErrors: false
#  - name: copy
#    topic: sequencer-runs
#    kafkaSink: {topic: runs-by-instrument, connection: lab, key: record.instrument, value: record, producerProperties: {linger.ms: 5}}
#  - name: archive
#    topic: sequencer-runs
#    clickhouseSink: {table: runs, schemaOverrides: {lanes: "integer[]"}}

# The gateway for shippers that speak Elasticsearch. It needs apiToken, or else anonymous.
ingest:
  enabled: false
  # The Service's port for it.
  port: 9200
  anonymous: false
  version: ""
  # Leave the memory limit 200Mi and four times this.
  maxRequestMB: 32
  routes: []
#    - {index: "logs-*", targets: [elasticsearch, clickhouse], commonTable: false, schemaOverrides: {geo.location: geo_point}}

clickhouse:
  url: ""
  database: ""
  username: ""
  # A secret.
  password: {}
  # Secrets, in PEM.
  tls: {ca: {}, cert: {}, key: {}}
  maxColumns: 1000

# Index mappings by name, as YAML or as JSON text: --set-file mappings.files=my-files.json
mappings: {}

# Ids whose Song analyses are kept out of every index.
exclusionRules: {studyId: [], analysis: [], file: [], sample: [], specimen: [], donor: []}

# The webhook's URL is a secret. Naming it turns notifications on.
slack: {url: {}, channel: "", username: ""}

# For any other variable. These win over the values above.
extraEnv: []
#  - {name: MAESTRO_STATE_INDEX_PREFIX, value: portal-}
extraEnvFrom: []
extraVolumes: []
extraVolumeMounts: []

resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 512Mi}

# These meet the "restricted" Pod Security Standard.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 9999
  runAsGroup: 9999
  fsGroup: 9999
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

# The name of one that exists, such as one with an AWS role for MSK.
serviceAccountName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []

service:
  type: ClusterIP
  port: 11235

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

ingress:
  enabled: false
  className: ""
  host: ""
  annotations: {}
  # The name of a kubernetes.io/tls Secret.
  tlsSecretName: ""
