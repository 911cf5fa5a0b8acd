logLevel: debug
apiToken: {name: s, key: token}
openIndexRoutes: true
elasticsearch:
  nodes: [https://a:9200, https://b:9200]
  username: u
  password: {name: s, key: engine}
  tls: {ca: {name: tls, key: ca.crt}, cert: {name: tls, key: tls.crt}, key: {name: tls, key: tls.key}}
kafka:
  brokers: [a:1, b:2]
  groupId: g
  requestTopic: requests
  requestDeadLetterTopic: requests-dlq
  tls: {enabled: true, ca: {name: tls, key: ca.crt}, cert: {name: tls, key: tls.crt}, key: {name: tls, key: tls.key}}
  sasl: {mechanism: SCRAM-SHA-512, username: k, password: {name: s, key: kafka}}
repositories:
  - {type: SONG, code: first, name: First, baseUrl: "http://song", index: analyses, song: {indexingMode: analysis}}
  - type: song
    code: second
    name: 'Ça: "quoted" $(HOME) {{ .x }}'
    baseUrl: http://song
    authToken: {name: s, key: song}
    index: files
    alias: file_centric
    mapping: inline
    topic: events
    deadLetterTopic: events-dlq
    pageSize: 1000000
    recordTimeout: 1s
    pageTimeout: 2m
    retryFor: 0s
    reconcileEvery: 24h
    prune: true
    song: {indexingMode: file, documentFormat: v4, indexableStates: [PUBLISHED, SUPPRESSED], organization: O, country: "NO", serverId: north, v4Code: first}
  - {type: lyric, code: third, name: Third, baseUrl: "http://lyric", index: clinical, mapping: fromFile, lyric: {categoryId: 12345678, view: compound, validDataOnly: true}}
mappings:
  inline: {mappings: {dynamic: false}}
exclusionRules: {studyId: [S1, S2], analysis: [A], file: [F], sample: [SA], specimen: [SP], donor: ["007"]}
slack: {url: {name: slack, key: hook.url}, channel: "#portal", username: bot}
extraEnv:
  - {name: MAESTRO_STATE_INDEX_PREFIX, value: portal-}
nodeSelector: {disk: ssd}
tolerations: [{key: search, operator: Exists}]
serviceMonitor: {enabled: true, labels: {release: prometheus}}
ingress: {enabled: true, className: nginx, host: indexer.example, tlsSecretName: indexer-tls}
