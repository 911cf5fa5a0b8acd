# For "promtool test rules". Each alert is silent while all is well, and fires on its fault.
rule_files: [../../../deployments/monitoring/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'indexer_build_info{job="i"}', values: 1x120}
      - {series: 'indexer_dependency_up{job="i", dependency="engine"}', values: 1x30 0 1x90}
      - {series: 'indexer_lag_messages{job="i", topic="draining"}', values: 90000-100x120}
      - {series: 'indexer_lag_messages{job="i", topic="idle"}', values: 1x120}
      - {series: 'indexer_records_total{job="i", topic="draining", repository="r"}', values: 0+100x120}
      - {series: 'indexer_records_total{job="i", topic="draining"}', values: 0+100x120}
      - {series: 'indexer_records_total{job="i", topic="idle"}', values: 0x120}
      - {series: 'indexer_dead_letters_total{job="i", topic="idle"}', values: 5x120}
      - {series: 'indexer_jobs_ended_total{job="i", state="succeeded"}', values: 0+1x120}
      - {series: 'indexer_drift_documents{job="i", kind="orphaned"}', values: 0x120}
      - {series: 'indexer_waiting_seconds{job="i", dependency="kafka"}', values: 20x120}
      - {series: 'indexer_pipeline_lag_messages{job="i", pipeline="p"}', values: 0+500x120}
      - {series: 'indexer_pipeline_state{job="i", pipeline="p", state="paused"}', values: 1x120}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - interval: 1m
    input_series:
      - {series: 'indexer_build_info{job="gone"}', values: 1x10 stale}
      - {series: 'indexer_dependency_up{job="i", instance="a", dependency="engine"}', values: 1x10 0x50}
      - {series: 'indexer_dependency_up{job="i", instance="b", dependency="engine"}', values: 1x60}
      - {series: 'indexer_waiting_seconds{job="i", dependency="index files"}', values: 0+60x60}
      - {series: 'indexer_lag_messages{job="i", topic="t"}', values: 0+500x60}
      - {series: 'indexer_records_total{job="i", topic="t"}', values: 7x60}
      - {series: 'indexer_records_total{job="i", topic="misaddressed"}', values: 0+1x60}
      - {series: 'indexer_dead_letters_total{job="i", topic="t"}', values: 0x50 1x10}
      - {series: 'indexer_jobs_ended_total{job="i", state="failed"}', values: 0x50 1x10}
      - {series: 'indexer_drift_documents{job="i", kind="orphaned"}', values: 1x60}
      - {series: 'indexer_drift_documents{job="i", kind="stale"}', values: 1x60}
      - {series: 'indexer_pipeline_lag_messages{job="i", pipeline="p"}', values: 0+500x60}
      - {series: 'indexer_pipeline_state{job="i", pipeline="p", state="paused"}', values: 0x60}
    promql_expr_test:
      - expr: 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="IndexerDown"}', value: 1}
          - {labels: '{alertname="IndexerDependencyDown"}', value: 1}
          - {labels: '{alertname="IndexerWorkIsWaiting"}', value: 1}
          - {labels: '{alertname="IndexerLagIsGrowing"}', value: 1}
          - {labels: '{alertname="IndexerTopicIsStuck"}', value: 1}
          - {labels: '{alertname="IndexerPipelineIsBehind"}', value: 1}
          - {labels: '{alertname="IndexerDeadLetters"}', value: 1}
          - {labels: '{alertname="IndexerSkipsEveryMessage"}', value: 1}
          - {labels: '{alertname="IndexerJobFailed"}', value: 1}
          - {labels: '{alertname="IndexerWithdrawnRecordsAreSearchable"}', value: 1}
          - {labels: '{alertname="IndexerDrift"}', value: 1}
