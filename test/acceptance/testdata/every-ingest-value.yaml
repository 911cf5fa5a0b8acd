kafka: {brokers: ["k:1"]}
apiToken: {name: s, key: token}
ingest:
  enabled: true
  port: 9300
  version: 7.17.0
  maxRequestMB: 64
  routes:
    - {index: "logs-*", targets: [elasticsearch, clickhouse], commonTable: true, schemaOverrides: {geo.at: geo_point}}
    - {index: "*", targets: [elasticsearch]}
clickhouse:
  url: https://clickhouse:8443
  database: logs
  username: u
  password: {name: s, key: clickhouse}
  tls: {ca: {name: tls, key: ca.crt}, cert: {name: tls, key: tls.crt}, key: {name: tls, key: tls.key}}
  maxColumns: 50
pipelines:
  - {name: archive, topic: runs, clickhouseSink: {table: runs, schemaOverrides: {lanes: "integer[]"}}}
