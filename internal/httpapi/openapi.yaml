openapi: 3.0.3
info:
  title: Indexer
  version: "1"
  description: Keeps Elasticsearch or OpenSearch true to Song and Lyric.
tags:
  - name: Indexing
  - name: Maestro v4
  - name: Repair
  - name: Jobs
  - name: Pipelines
  - name: Status
  - name: Kafka
  - name: Demo
security: [{token: []}]
paths:
  /index/repository/{repositoryCode}:
    parameters:
      - $ref: "#/components/parameters/repositoryCode"
    post:
      tags: [Indexing]
      summary: Reindex a repository in the background, and remove what it has withdrawn
      parameters: &reindex
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/prune"
      responses: &job
        "200": {$ref: "#/components/responses/Job"}
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "#/components/responses/QueueFull"}
        "503": {$ref: "#/components/responses/EngineDown"}
  /index/repository/{repositoryCode}/organization/{organization}:
    parameters:
      - $ref: "#/components/parameters/repositoryCode"
      - $ref: "#/components/parameters/organization"
    post:
      tags: [Indexing]
      summary: Reindex an organization or study in the background
      parameters: *reindex
      responses: *job
  /index/repository/{repositoryCode}/organization/{organization}/id/{id}:
    parameters:
      - $ref: "#/components/parameters/repositoryCode"
      - $ref: "#/components/parameters/organization"
      - {name: id, in: path, required: true, description: Song's analysisId or Lyric's systemId, schema: {type: string}}
    post:
      tags: [Indexing]
      summary: Index a record, or remove it if it is deleted or not indexable
      description: The change is searchable before the answer. Under Lyric's compound view a refresh job follows.
      parameters: &wait
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/QueueFull"}
        "502":
          description: The repository failed, or the engine rejected the document.
          content: &reply
            application/json: {schema: {$ref: "#/components/schemas/Reply"}}
        "503": {$ref: "#/components/responses/EngineDown"}
    delete:
      tags: [Indexing]
      summary: Remove a record's documents
      description: The repository is not asked. The removal lasts until the record's next event or reindex.
      responses:
        "401": {$ref: "#/components/responses/Unauthorized"}
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/EngineDown"}
  /index/repository/{repositoryCode}/study/{studyId}:
    parameters:
      - $ref: "#/components/parameters/repositoryCode"
      - $ref: "#/components/parameters/studyId"
    post:
      tags: [Maestro v4]
      summary: Reindex a study in every index of a Song, and answer when that has ended
      responses: &v4
        "201": {$ref: "#/components/responses/V4Results"}
        "400": {$ref: "#/components/responses/V4Error"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/V4Error"}
  /index/repository/{repositoryCode}/study/{studyId}/analysis/{analysisId}:
    parameters:
      - $ref: "#/components/parameters/repositoryCode"
      - $ref: "#/components/parameters/studyId"
      - {name: analysisId, in: path, required: true, schema: {type: string}}
    post:
      tags: [Maestro v4]
      summary: Index an analysis in every index of a Song, or remove it if it is not indexable
      responses: *v4
    delete:
      tags: [Maestro v4]
      summary: Remove an analysis from every index of a Song
      responses:
        "200": {$ref: "#/components/responses/V4Results"}
        "400": {$ref: "#/components/responses/V4Error"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/V4Error"}
  /verify/repository/{repositoryCode}:
    parameters:
      - $ref: "#/components/parameters/repositoryCode"
    post:
      tags: [Repair]
      summary: Count the drift between a repository and its index
      parameters: *wait
      responses: *job
  /verify/repository/{repositoryCode}/organization/{organization}:
    parameters:
      - $ref: "#/components/parameters/repositoryCode"
      - $ref: "#/components/parameters/organization"
    post:
      tags: [Repair]
      summary: Count the drift of an organization or study
      parameters: *wait
      responses: *job
  /rebuild/repository/{repositoryCode}:
    parameters:
      - $ref: "#/components/parameters/repositoryCode"
    post:
      tags: [Repair]
      summary: Build a new index for every repository of this one's, and move the aliases to it
      parameters:
        - $ref: "#/components/parameters/wait"
        - $ref: "#/components/parameters/prune"
        - {name: force, in: query, description: "Delete the old index in the swap, which is needed if the target is no alias", schema: {type: boolean}}
      responses: *job
  /dead-letters:
    get:
      tags: [Repair]
      summary: List the newest dead letters
      parameters:
        - {name: topic, in: query, description: "A dead-letter topic, or the topic that the messages came from", schema: {type: string}}
        - {name: repository, in: query, schema: {type: string}}
        - {name: cause, in: query, description: A part of the cause, schema: {type: string}}
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: string, format: date-time}}
        - {name: partition, in: query, schema: {type: integer}}
        - {name: offset, in: query, schema: {type: integer}}
        - $ref: "#/components/parameters/limit"
        - {name: tail, in: query, description: "Read only the last `limit` letters of each partition, so that a long topic costs nothing. The total counts only those", schema: {type: boolean}}
      responses:
        "200":
          description: How many letters pass the filters, and the newest of them.
          content:
            application/json:
              schema:
                type: object
                properties:
                  total: {type: integer}
                  deadLetters: {type: array, items: {$ref: "#/components/schemas/Letter"}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/EngineDown"}
  /dead-letters/replay:
    post:
      tags: [Repair]
      summary: Give the records of dead letters the state that their repository has now
      parameters: *wait
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Letters"
                - {type: object, properties: {dryRun: {type: boolean}}}
            example: {topic: song-analysis-dlq, dryRun: true}
      responses:
        <<: *job
        "413": {description: The body is over 64 KiB., content: *reply}
  /jobs:
    get:
      tags: [Jobs]
      summary: List the newest jobs
      parameters:
        - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - {name: kind, in: query, schema: {$ref: "#/components/schemas/Kind"}}
        - {name: repository, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: The jobs, newest first.
          content:
            application/json:
              schema: {type: object, properties: {jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "503": {$ref: "#/components/responses/EngineDown"}
  /jobs/{jobId}:
    parameters:
      - {name: jobId, in: path, required: true, schema: {type: string}}
    get:
      tags: [Jobs]
      summary: Read a job
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NoSuchJob"}
        "503": {$ref: "#/components/responses/EngineDown"}
    delete:
      tags: [Jobs]
      summary: Cancel a job
      description: 200 says that it is cancelled, and 202 that it is stopping.
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "202": {$ref: "#/components/responses/Job"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NoSuchJob"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/EngineDown"}
  /health:
    get:
      security: []
      tags: [Status]
      summary: Say that the process is up, whatever its dependencies do
      responses:
        "200":
          description: Up.
          content:
            application/json:
              schema:
                type: object
                properties:
                  uptime: {type: number, description: seconds}
                  message: {type: string, example: OK}
                  timestamp: {type: integer, description: milliseconds since 1970}
  /ready:
    get:
      security: []
      tags: [Status]
      summary: Say which dependency is missing
      responses:
        "200":
          description: The engine answers, and the replica is in its consumer group.
          content: &readiness
            application/json: {schema: {$ref: "#/components/schemas/Readiness"}}
        "503":
          description: The engine or Kafka is missing.
          content: *readiness
  /pipelines:
    get:
      tags: [Pipelines]
      summary: List the pipelines, with their state, lag, counts and recent failures
      responses:
        "200":
          description: The pipelines, in the order of their numbers.
          content:
            application/json:
              schema: {type: object, required: [pipelines], properties: {pipelines: {$ref: "#/components/schemas/Pipelines"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /pipelines/{name}/pause:
    parameters: &pipeline
      - {name: name, in: path, required: true, schema: {type: string}}
    post:
      tags: [Pipelines]
      summary: Pause a pipeline on every replica, until it is resumed
      description: Other replicas follow within about a second. Batches that are under way are finished.
      responses: &switched
        "200":
          description: The switch is stored.
          content:
            application/json:
              schema: {type: object, required: [name, paused], properties: {name: {type: string}, paused: {type: boolean}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NoSuchPipeline"}
        "409": {$ref: "#/components/responses/Disabled"}
        "503": {$ref: "#/components/responses/EngineDown"}
  /pipelines/{name}/resume:
    parameters: *pipeline
    post:
      tags: [Pipelines]
      summary: Let a paused pipeline go on from where it stopped
      responses: *switched
  /schemas:
    get:
      tags: [Status]
      summary: List the ClickHouse tables that were altered last, with the origin of each column's type
      responses:
        "200":
          description: Up to 100 tables.
          content:
            application/json:
              schema:
                type: object
                required: [tables]
                properties:
                  tables:
                    type: array
                    items:
                      type: object
                      required: [name, columns]
                      properties:
                        name: {type: string}
                        columns:
                          type: array
                          items:
                            type: object
                            required: [name, type, origin]
                            properties:
                              name: {type: string}
                              type: {type: string}
                              fieldType: {type: string}
                              origin: {type: string, enum: [override, mapping, inference, built-in, table]}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/EngineDown"}
  /status:
    get:
      tags: [Status]
      summary: Read all that the console shows
      description: It answers within a few seconds whatever is down, and leaves out the figures that could not be read.
      responses:
        "200":
          description: The status. Only `replica`, `dependencies`, `waitingFor`, `thisReplica`, `ingest`, and a pipeline's `failures` and wait differ between replicas.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Status"}}
        "401": {$ref: "#/components/responses/Unauthorized"}
  /metrics:
    get:
      security: []
      tags: [Status]
      summary: Read the Prometheus metrics
      responses:
        "200":
          description: The metrics, which all start with indexer_.
          content:
            text/plain: {schema: {type: string}}
  /topics/{topic}:
    post:
      tags: [Kafka]
      summary: Publish to a consumed topic, as through the Kafka REST proxy v2
      description: Needs MAESTRO_SERVER_REST_PROXY_ENABLED=true, except in the demo.
      parameters:
        - {name: topic, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/vnd.kafka.json.v2+json:
            schema: {$ref: "#/components/schemas/Records"}
            example: {records: [{value: {repositoryCode: collab, studyId: PACA-CA}}]}
          application/vnd.kafka.binary.v2+json:
            schema: {$ref: "#/components/schemas/Records"}
      responses:
        "200":
          description: Every record is stored.
          content: &offsets
            application/vnd.kafka.v2+json: {schema: {$ref: "#/components/schemas/Offsets"}}
        "400":
          description: The body is not JSON.
          content: &proxyError
            application/json: {schema: {$ref: "#/components/schemas/ProxyError"}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {description: The service does not read the topic., content: *proxyError}
        "413": {description: The body is over 16 MiB., content: *proxyError}
        "415": {description: The embedded format is neither json nor binary., content: *proxyError}
        "422":
          description: The body has another shape, or Kafka refused the records that have an error.
          content: {<<: [*proxyError, *offsets]}
        "503":
          description: Kafka failed. The records that have an error can be sent again.
          content: *offsets
  /search/{index}:
    get:
      tags: [Demo]
      summary: Search an embedded index (demo only)
      parameters:
        - {name: index, in: path, required: true, schema: {type: string, enum: [analyses, files, clinical]}}
        - {name: q, in: query, description: "Words, \"phrases\" and field.path:value terms, which must all match", schema: {type: string}}
      responses:
        "200":
          description: The total, and the first 100 documents by id.
          content:
            application/json:
              schema:
                type: object
                properties:
                  total: {type: integer}
                  hits: {type: array, items: {type: object, properties: {_id: {type: string}, _source: {type: object}}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {description: There is no such index., content: *reply}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "MAESTRO_SERVER_API_TOKEN, if it is set"}
  parameters:
    wait: {name: wait, in: query, description: Answer 200 with the job once it has ended, schema: {type: boolean}}
    prune: {name: prune, in: query, description: Also drop the documents that no repository knows. Needs the token, schema: {type: boolean}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    repositoryCode: {name: repositoryCode, in: path, required: true, schema: {type: string}}
    studyId: {name: studyId, in: path, required: true, schema: {type: string}}
    organization: {name: organization, in: path, required: true, description: Song's study or Lyric's organization, schema: {type: string}}
  responses:
    Accepted: {description: "The record is written, or the job is stored.", content: *reply}
    BadRequest: {description: "The code is unknown, a name or option is not usable, or the repository has no such record.", content: *reply}
    QueueFull: {description: Too many jobs are queued., content: *reply}
    EngineDown: {description: "The engine, Kafka or ClickHouse is unavailable.", content: *reply}
    Unauthorized: {description: The token is missing or wrong., content: *reply}
    Forbidden: {description: "The service has no token, or a browser sent this from another origin.", content: *reply}
    Conflict: {description: "The job has ended, the index cannot be rebuilt as asked, or Kafka or ClickHouse is not configured.", content: *reply}
    NoSuchJob: {description: "There is no such job, or it has expired.", content: *reply}
    NoSuchPipeline: {description: No pipeline has the name., content: *reply}
    Disabled: {description: The pipeline is disabled in the configuration., content: *reply}
    V4Results:
      description: One result for each index. As in Maestro v4, a failure has this status too.
      content:
        application/json:
          schema:
            type: array
            items:
              type: object
              required: [indexName, failureData, successful]
              properties:
                indexName: {type: string}
                successful: {type: boolean}
                message: {type: string, description: Why it failed}
                failureData:
                  type: object
                  properties:
                    failingIds: {type: object, properties: {studyId: &names {type: array, items: {type: string}}, analysisId: *names}}
    V4Error:
      description: A name is not usable, or no Song has the code.
      content:
        application/json:
          schema:
            type: object
            required: [timestamp, message, details]
            properties:
              timestamp: {type: integer, description: milliseconds since 1970}
              message: {type: string}
              details: {type: string, description: The request's path}
    Job:
      description: The job.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Job"}}
  schemas:
    Kind: {type: string, enum: [reindex, verify, rebuild, replay, refresh, exclude]}
    State: {type: string, enum: [queued, running, succeeded, failed, cancelled]}
    Job:
      type: object
      required: [id, kind, state, attempts, createdAt, progress, counts, failures]
      properties:
        id: {type: string}
        kind: {$ref: "#/components/schemas/Kind"}
        state: {$ref: "#/components/schemas/State"}
        repository: {type: string}
        organization: {type: string}
        prune: {type: boolean}
        letters: {$ref: "#/components/schemas/Letters"}
        dryRun: {type: boolean}
        cancelRequested: {type: boolean}
        attempts: &count {type: integer}
        createdAt: &time {type: string, format: date-time}
        startedAt: *time
        finishedAt: *time
        progress: {type: object, properties: {step: {type: string}, done: *count, total: *count}}
        counts:
          type: object
          properties: {fetched: *count, indexed: *count, removed: *count, skipped: *count, superseded: *count, failed: *count}
        failures: {type: array, maxItems: 20, items: {type: object, properties: {id: {type: string}, reason: {type: string}}}}
        unknown: {type: object, properties: {count: *count, samples: &ids {type: array, maxItems: 20, items: {type: string}}}}
        drift: {$ref: "#/components/schemas/Drift"}
        rebuild:
          type: object
          properties:
            oldIndex: {type: string}
            newIndex: {type: string}
            oldIndexState: {type: string, enum: [closed, deleted, kept]}
            deleteAfter: *time
    Drift:
      type: object
      required: [missing, stale, orphaned, unknown, samples]
      properties:
        missing: *count
        stale: *count
        orphaned: *count
        unknown: *count
        samples: {type: object, properties: {missing: *ids, stale: *ids, orphaned: *ids, unknown: *ids}}
    Status:
      type: object
      required: [replica, dependencies, waitingFor, repositories, topics, deadLetterTopics, docsPath, demo]
      properties:
        replica: {type: object, properties: {name: {type: string}, version: {type: string}, startedAt: *time}}
        dependencies:
          type: array
          items: {type: object, required: [name, up], properties: {name: {type: string}, up: {type: boolean}, reason: {type: string}}}
        waitingFor: {$ref: "#/components/schemas/Outages"}
        repositories:
          type: array
          items:
            type: object
            required: [code, index, thisReplica]
            properties:
              code: {type: string}
              index: {type: string}
              topic: {type: string}
              lag: &lag {type: integer, description: The topic's messages that the group has not committed}
              lastVerify:
                type: object
                description: The newest verify of the whole repository that has succeeded
                properties: {jobId: {type: string}, finishedAt: *time, drift: {$ref: "#/components/schemas/Drift"}}
              thisReplica: {$ref: "#/components/schemas/Work"}
        topics:
          type: array
          items:
            type: object
            required: [name, repositories, thisReplica]
            properties: {name: {type: string}, repositories: *names, lag: *lag, problem: {type: string}, thisReplica: {$ref: "#/components/schemas/Work"}}
        pipelines: {$ref: "#/components/schemas/Pipelines"}
        deadLetterTopics:
          type: array
          items: {type: object, required: [name], properties: {name: {type: string}, letters: *count, problem: {type: string}}}
        jobs:
          type: object
          properties:
            queued: *count
            running: *count
            recent: {type: array, description: "The ten newest, and any others that are running", items: {$ref: "#/components/schemas/Job"}}
        ingest:
          type: object
          description: What this replica's gateway has done since it started
          required: [targets, overloaded, unauthorized, routes, indices]
          properties:
            targets: {type: array, items: {type: object, properties: {name: {type: string}, requests: *count, written: *count, failed: *count}}}
            overloaded: *count
            unauthorized: *count
            routes: {type: array, items: {type: object, properties: {index: {type: string}, targets: *names, commonTable: {type: boolean}}}}
            indices:
              type: array
              description: The 100 that were written to last
              items:
                type: object
                properties: {name: {type: string}, route: {type: string}, targets: *names, table: {type: string}, written: *count, failed: *count}
        docsPath: {type: string}
        demo: {type: boolean}
    Pipelines:
      type: array
      items:
        type: object
        required: [name, state, topic, group, deadLetterTopic, thisReplica, failures]
        properties:
          name: {type: string}
          state: {type: string, enum: [running, waiting, paused, disabled]}
          reason: {type: string, description: What this replica is waiting for}
          topic: {type: string}
          group: {type: string}
          index: {type: string}
          table: {type: string}
          sinkTopic: {type: string}
          deadLetterTopic: {type: string}
          lag: *lag
          thisReplica: {$ref: "#/components/schemas/Work"}
          failures:
            type: array
            description: This replica's 20 newest. Dead letters that follow each other in a partition, with one cause, are one failure.
            items:
              type: object
              required: [time, partition, firstOffset, lastOffset, count, cause]
              properties: {time: *time, partition: *count, firstOffset: *count, lastOffset: *count, count: *count, cause: {type: string}}
    Work:
      type: object
      description: What one replica has done since it started
      required: [counts, throughput]
      properties:
        counts:
          type: object
          properties: {indexed: *count, removed: *count, skipped: *count, superseded: *count, failed: *count, deadLettered: *count}
        throughput: {type: array, description: "Records per second in steps of 5 s, oldest first", minItems: 60, maxItems: 60, items: {type: number}}
    Outages:
      type: array
      items: {type: object, properties: {name: {type: string}, reason: {type: string}, since: *time}}
    Letters:
      type: object
      required: [topic]
      properties: {topic: {type: string}, repository: {type: string}, cause: {type: string}, since: *time, until: *time, partition: *count, offset: *count}
    Letter:
      type: object
      properties:
        topic: {type: string}
        partition: *count
        offset: *count
        time: *time
        cause: {type: string}
        repositories: {type: array, items: {type: string}}
        origin: {type: object, properties: {topic: {type: string}, partition: *count, offset: *count}}
        value: {type: string, description: The first KiB of the message}
        bytes: *count
        pointer: {type: boolean, description: The value only says where the message is}
    Reply:
      type: object
      required: [successful]
      properties:
        indexName: {type: string}
        successful: {type: boolean}
        jobId: {type: string}
        message: {type: string}
        details: {type: string}
    Readiness:
      type: object
      required: [ready]
      properties:
        ready: {type: boolean}
        missing: {type: object, additionalProperties: {type: string}}
        waitingFor: {$ref: "#/components/schemas/Outages"}
    ProxyError:
      type: object
      required: [error_code, message]
      properties: {error_code: {type: integer}, message: {type: string}}
    Records:
      type: object
      required: [records]
      properties:
        records:
          type: array
          items:
            type: object
            required: [value]
            properties:
              key: {nullable: true}
              value: {nullable: true}
              partition: {type: integer}
    Offsets:
      type: object
      properties:
        key_schema_id: {type: integer, nullable: true}
        value_schema_id: {type: integer, nullable: true}
        offsets:
          type: array
          items:
            type: object
            properties:
              partition: {type: integer, nullable: true}
              offset: {type: integer, nullable: true}
              error_code: {type: integer, nullable: true}
              error: {type: string, nullable: true}
