# Prometheus alert rules. docs/operations.md says what to do about each.
# Every replica reports the same lag, drift and jobs, so those take the maximum and not the sum.
groups:
  - name: indexer
    rules:
      # It ends when a replica answers, or after three days. A rule on your own job's "up" has no such end.
      - alert: IndexerDown
        expr: count by (namespace, job) (last_over_time(indexer_build_info[3d])) unless count by (namespace, job) (indexer_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} answers, so withdrawn records stay searchable.

      - alert: IndexerDependencyDown
        expr: min by (namespace, job, dependency) (indexer_dependency_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A replica cannot use {{ $labels.dependency }}. The console has the reason.

      - alert: IndexerWorkIsWaiting
        expr: max by (namespace, job, dependency) (indexer_waiting_seconds) > 300
        labels: {severity: critical}
        annotations:
          summary: Work has been waiting {{ $value | humanizeDuration }} for {{ $labels.dependency }}.

      - alert: IndexerLagIsGrowing
        expr: |
          max by (namespace, job, topic) (indexer_lag_messages) > 1000
          and max by (namespace, job, topic) (deriv(indexer_lag_messages[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The group is {{ $value | humanize }} messages behind on {{ $labels.topic }}, and falling back.

      # A lag that stands still may be only the marker of a transaction.
      - alert: IndexerTopicIsStuck
        expr: |
          max by (namespace, job, topic) (delta(indexer_lag_messages[10m])) > 0
          and sum by (namespace, job, topic) (increase(indexer_records_total[10m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Messages pile up on {{ $labels.topic }}, and no replica has handled one in ten minutes.

      - alert: IndexerPipelineIsBehind
        expr: |
          max by (namespace, job, pipeline) (indexer_pipeline_lag_messages) > 1000
          and max by (namespace, job, pipeline) (deriv(indexer_pipeline_lag_messages[10m])) > 0
          unless max by (namespace, job, pipeline) (indexer_pipeline_state{state=~"paused|disabled"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} is {{ $value | humanize }} messages behind, and falling back.

      - alert: IndexerDeadLetters
        expr: sum by (namespace, job, repository, topic) (increase(indexer_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Messages of {{ $labels.topic }} were dead-lettered. One may be a withdrawal.

      - alert: IndexerSkipsEveryMessage
        expr: |
          sum by (namespace, job, topic) (increase(indexer_records_total{repository=""}[1h])) > 0
          unless sum by (namespace, job, topic) (increase(indexer_records_total{repository!=""}[1d])) > 0
        labels: {severity: warning}
        annotations:
          summary: The messages of {{ $labels.topic }} match no repository. Check SONG_SERVER_ID and LYRIC_CATEGORY_ID.

      - alert: IndexerJobFailed
        expr: sum by (namespace, job, repository, kind) (increase(indexer_jobs_ended_total{state="failed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.kind }} job failed. GET /jobs?state=failed has the reasons.

      - alert: IndexerWithdrawnRecordsAreSearchable
        expr: max by (namespace, job, repository) (indexer_drift_documents{kind="orphaned"}) > 0
        labels: {severity: critical}
        annotations:
          summary: The last verify found {{ $value }} documents that {{ $labels.repository }} has withdrawn. Reindex, and verify again.

      - alert: IndexerDrift
        expr: max by (namespace, job, repository, kind) (indexer_drift_documents{kind!="orphaned"}) > 0
        labels: {severity: warning}
        annotations:
          summary: The last verify of {{ $labels.repository }} found {{ $value }} {{ $labels.kind }} documents.
