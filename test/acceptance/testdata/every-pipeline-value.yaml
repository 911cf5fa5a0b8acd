kafka: {groupId: g}
connections:
  - name: lab
    brokers: ["a:1", "b:2"]
    tls: {enabled: true, ca: {name: s, key: ca.crt}}
    sasl: {mechanism: PLAIN, username: u, password: {name: s, key: lab}}
  - {name: far, brokers: ["c:3"]}
mappings: {runs: {mappings: {dynamic: false}}}
pipelines:
  - name: runs
    enabled: false
    topic: in
    deadLetterTopic: failed
    groupId: own
    connection: lab
    startOffset: latest
    partitionOffsets: "0:120,1:95"
    batchSize: 100000
    compression: zstd
    format: avro
    schemaRegistry: {url: "http://registry", username: r, password: {name: s, key: registry}}
    tombstones: delete
    metadata: {enabled: true, timestampField: t, keyField: k, keyFormat: regex, keyPattern: '(\d+)', headerPrefix: h., headerEncoding: base64}
    index: runs
    mapping: runs
    id: key
    operation: upsert
    ignoreMappingErrors: true
  - name: copy
    topic: in
    connection: lab
    transform: |
      // "$(HOME)" {{ .x }}
      arg
    kafkaSink: {topic: out, connection: far, key: record.id, value: '""', producerProperties: {max.request.size: 2000000, acks: all}}
