# For `promtool test rules`. Each case lists every alert that fires, so a healthy part must stay quiet too.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy pair, and a lone member beside another program that is down
    interval: 1m
    input_series:
      - {series: 'up{job="other", instance="x"}', values: 0x40}
      - {series: 'treeline_ready{job="pair", instance="a"}', values: 0 0 1x38}
      - {series: 'treeline_ready{job="pair", instance="b"}', values: 0 0 1x38}
      - {series: 'treeline_ready{job="lone", instance="c"}', values: 1x40}
      - {series: 'treeline_leader{job="pair", instance="a"}', values: 1x40}
      - {series: 'treeline_leader{job="lone", instance="c"}', values: 1x40}
      - {series: 'treeline_heartbeat_timestamp_seconds{job="pair", instance="a"}', values: 0+60x40}
      - {series: 'treeline_heartbeat_timestamp_seconds{job="pair", instance="b"}', values: 0x40}
      - {series: 'treeline_checkpoint_timestamp_seconds{job="pair", instance="a"}', values: 0+60x40}
      - {series: 'treeline_lag_records{job="pair", instance="b"}', values: 9000000-100000x40}
      - {series: 'treeline_dead_letters_total{job="pair", instance="a"}', values: 3x40}
      - {series: 'treeline_uncommitted_records{job="pair", instance="a"}', values: 900-10x40}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 40m, exp_samples: []}

  - name: the standby dies, and later the leader
    interval: 1m
    input_series:
      - {series: 'up{job="pair", instance="b"}', values: 1x10 0x30}
      - {series: 'treeline_ready{job="pair", instance="b"}', values: 1x10 stale}
      - {series: 'treeline_ready{job="pair", instance="a"}', values: 1x30 stale}
      - {series: 'treeline_heartbeat_timestamp_seconds{job="pair", instance="a"}', values: 0+60x30 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="TreelineDown"}', value: 1}
          - {labels: '{alertname="TreelineNoStandby"}', value: 1}
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TreelineDown"}', value: 1}
          - {labels: '{alertname="TreelineNoLeader"}', value: 1}

  - name: all else goes wrong
    interval: 1m
    input_series:
      - {series: 'treeline_leader{job="pair", instance="a"}', values: 1x40}
      - {series: 'treeline_leader{job="pair", instance="b"}', values: 1x40}
      - {series: 'treeline_ready{job="pair", instance="a"}', values: 0x40}
      - {series: 'treeline_lag_records{job="pair", instance="a"}', values: 0+10000x40}
      - {series: 'treeline_event_to_publish_seconds_bucket{job="pair", instance="a", le="81.92"}', values: 0x40}
      - {series: 'treeline_event_to_publish_seconds_bucket{job="pair", instance="a", le="+Inf"}', values: 0+10x40}
      - {series: 'treeline_dead_letters_total{job="pair", instance="a"}', values: 0x35 1x5}
      - {series: 'treeline_checkpoint_timestamp_seconds{job="pair", instance="a"}', values: 60x40}
      - {series: 'treeline_over_limit_nodes{job="pair", instance="a"}', values: 2x40}
      - {series: 'treeline_repaired_keys_total{job="pair", instance="a"}', values: 0+1x40}
      - {series: 'treeline_takeovers_total{job="pair", instance="a"}', values: 0+1x40}
      - {series: 'treeline_uncommitted_records{job="pair", instance="a"}', values: 60000x40}
      - {series: 'treeline_past_horizon_events_total{job="pair", instance="a"}', values: 0+1x40}
      - {series: 'treeline_setting_differs{job="pair", instance="b", setting="EDGE_TTL"}', values: 1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TreelineTwoLeaders"}', value: 1}
          - {labels: '{alertname="TreelineNotReady"}', value: 1}
          - {labels: '{alertname="TreelineLagging"}', value: 1}
          - {labels: '{alertname="TreelineSlowToPublish"}', value: 1}
          - {labels: '{alertname="TreelineDeadLetters"}', value: 1}
          - {labels: '{alertname="TreelineEventsTooLate"}', value: 1}
          - {labels: '{alertname="TreelineCheckpointStale"}', value: 1}
          - {labels: '{alertname="TreelineOverLimit"}', value: 1}
          - {labels: '{alertname="TreelineRepairing"}', value: 1}
          - {labels: '{alertname="TreelineFlapping"}', value: 1}
          - {labels: '{alertname="TreelineOpenTransaction"}', value: 1}
          - {labels: '{alertname="TreelineSettingsDiffer"}', value: 1}

  - name: one member is left with the work of two
    interval: 1m
    input_series:
      - {series: 'treeline_leader{job="shards", instance="a"}', values: 1x40}
      - {series: 'treeline_shards{job="shards", instance="a"}', values: 2x40}
      - {series: 'treeline_sweep_due_nodes{job="shards", instance="a"}', values: 60000x40}
      - {series: 'treeline_sweep_backlog_nodes{job="shards", instance="a"}', values: 100000x40}
      - {series: 'treeline_space_fit{job="shards", instance="a"}', values: 0.5x40}
      - {series: 'treeline_memory_estimate_bytes{job="shards", instance="a"}', values: 90x40}
      - {series: 'treeline_memory_limit_bytes{job="shards", instance="a"}', values: 100x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TreelineShardsUneven"}', value: 1}
          - {labels: '{alertname="TreelineSweepBehind"}', value: 1}
          - {labels: '{alertname="TreelineSpaceFitLow"}', value: 1}
          - {labels: '{alertname="TreelineMemoryNearLimit"}', value: 1}

  - name: the lists are not being computed
    interval: 1m
    input_series:
      - {series: 'treeline_leader{job="shards", instance="a"}', values: 1x40}
      - {series: 'treeline_lists_missing{job="shards", instance="a"}', values: 5000x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TreelineListsMissing"}', value: 1}

  - name: one store refuses deletes, and one producer's clock is fast
    interval: 1m
    input_series:
      - {series: 'treeline_erasure_pending_timestamp_seconds{job="refused", instance="a"}', values: 0x4 300x35}
      - {series: 'treeline_erasure_pending_timestamp_seconds{job="steady", instance="b"}', values: 0+60x40}
      - {series: 'treeline_erasure_pending_timestamp_seconds{job="none", instance="c"}', values: 0x40}
      - {series: 'treeline_outlived_erasure_events_total{job="fast", instance="d"}', values: 0+1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TreelineErasureIncomplete"}', value: 1}
          - {labels: '{alertname="TreelineErasureOutlived"}', value: 1}

  - name: one deployment has too many queries, and another only wrong ones
    interval: 1m
    input_series:
      - {series: 'treeline_queries_total{job="busy", instance="a", operation="recommend", code="200"}', values: 0+900x40}
      - {series: 'treeline_queries_total{job="busy", instance="a", operation="recommend", code="429"}', values: 0+100x40}
      - {series: 'treeline_queries_total{job="wrong", instance="b", operation="recommend", code="400"}', values: 0+100x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TreelineQueriesRefused"}', value: 1}
