# One Song and one Lyric. Make the Secret of the token first:
#   kubectl create secret generic indexer --from-literal=api-token="$(openssl rand -hex 24)"
replicaCount: 2
apiToken: {name: indexer, key: api-token}

elasticsearch:
  nodes: [http://elasticsearch:9200]

kafka:
  brokers: [kafka:9092]
  requestTopic: maestro-index-request
  requestDeadLetterTopic: maestro-index-request-dlq

repositories:
  - type: song
    code: collab
    name: Collaboratory
    baseUrl: http://song:8080
    index: files
    mapping: /mappings/song-file.json
    topic: song-analysis
    deadLetterTopic: song-analysis-dlq
    pageSize: 100
    song: {indexingMode: file}

  - type: lyric
    code: clinical
    name: Clinical data
    baseUrl: http://lyric:3030
    index: clinical
    mapping: /mappings/lyric.json
    topic: clinical-data
    deadLetterTopic: clinical-data-dlq
    pageSize: 100
    lyric: {categoryId: donor, view: flat}
