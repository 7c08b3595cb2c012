# docs/monitoring.md says what to do about each. Members of one deployment are those that share a job and a namespace.
groups:
  - name: treeline
    rules:
      - alert: TreelineDown
        expr: up == 0 and on (job, instance) last_over_time(treeline_ready[1d])
        for: 2m
        labels: {severity: warning}
        annotations: {summary: A member does not answer.}

      - alert: TreelineNoLeader
        # By the heartbeat, which also stops when a leader cannot write, or every member is gone.
        expr: time() - max by (namespace, job) (last_over_time(treeline_heartbeat_timestamp_seconds[1d])) > 90
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No member publishes, so the vectors are going stale."}

      - alert: TreelineTwoLeaders
        expr: sum by (namespace, job) (treeline_leader) > 1
        for: 2m
        labels: {severity: warning}
        annotations: {summary: More than one member believes that it leads.}

      - alert: TreelineNoStandby
        # Only where there was one in the last day.
        expr: |
          sum by (namespace, job) (treeline_ready) == 1
          and max_over_time(sum by (namespace, job) (treeline_ready)[1d:5m]) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: No member is ready to take over.}

      - alert: TreelineNotReady
        expr: treeline_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: A member is not ready. Its /readyz says why.}

      - alert: TreelineLagging
        expr: treeline_lag_records > 50000 and treeline_lag_records > treeline_lag_records offset 5m
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Records come faster than a member reads them.}

      - alert: TreelineOpenTransaction
        # Short transactions keep the count above 0 too, but it falls when each ends.
        expr: treeline_uncommitted_records > 0 and resets(treeline_uncommitted_records[5m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Records wait behind a transaction that does not end.}

      - alert: TreelineEventsTooLate
        expr: increase(treeline_past_horizon_events_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: Late inserts with no key may have brought back deleted edges.}

      - alert: TreelineSettingsDiffer
        expr: max by (namespace, job, setting) (treeline_setting_differs) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: A takeover would change what is published.}

      - alert: TreelineSlowToPublish
        expr: histogram_quantile(0.9, sum by (namespace, job, le) (rate(treeline_event_to_publish_seconds_bucket[5m]))) > 60
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Events take over a minute to reach Redis.}

      - alert: TreelineDeadLetters
        expr: sum by (namespace, job) (increase(treeline_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: Bad records are being left out of the graph.}

      - alert: TreelineCheckpointStale
        expr: time() - treeline_checkpoint_timestamp_seconds > 900
        for: 15m
        labels: {severity: warning}
        annotations: {summary: A member has no recent checkpoint.}

      - alert: TreelineErasureIncomplete
        expr: time() - (treeline_erasure_pending_timestamp_seconds > 0) > 900
        labels: {severity: warning}
        annotations: {summary: Old checkpoints may still hold a deleted node.}

      - alert: TreelineErasureOutlived
        expr: sum by (namespace, job) (increase(treeline_outlived_erasure_events_total[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: A deleted node keeps edges that are stamped after its deletion.}

      - alert: TreelineOverLimit
        expr: max by (namespace, job) (treeline_over_limit_nodes) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: TREELINE_MAX_TRACKED keeps some nodes from having a vector.}

      - alert: TreelineRepairing
        expr: sum by (namespace, job) (increase(treeline_repaired_keys_total[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Published keys keep going missing.}

      - alert: TreelineFlapping
        expr: sum by (namespace, job) (increase(treeline_takeovers_total[30m])) > 5
        labels: {severity: warning}
        annotations: {summary: "The lead keeps changing hands, or Redis keeps losing its data."}

      - alert: TreelineShardsUneven
        expr: max by (namespace, job) (treeline_shards) > 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "A member publishes several shards."}

      - alert: TreelineSweepBehind
        expr: treeline_sweep_due_nodes > 0.5 * treeline_sweep_backlog_nodes and treeline_sweep_due_nodes > 10000
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "Vectors go stale faster than the sweep renews them."}

      - alert: TreelineSpaceFitLow
        expr: treeline_space_fit > 0 and treeline_space_fit < 0.6 and treeline_leader == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The vectors have moved far from where their space began."}

      - alert: TreelineMemoryNearLimit
        expr: treeline_memory_estimate_bytes > 0.85 * (treeline_memory_limit_bytes > 0)
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The graph will soon not fit in a member's memory."}

      - alert: TreelineListsMissing
        expr: treeline_lists_missing > 0 and treeline_lists_missing >= treeline_lists_missing offset 10m and treeline_lists_missing > 1000
        for: 20m
        labels: {severity: warning}
        annotations: {summary: "Many nodes have no list, and their number is not falling."}

      - alert: TreelineQueriesRefused
        expr: sum by (job) (rate(treeline_queries_total{code=~"429|5.."}[5m])) > 0.05 * sum by (job) (rate(treeline_queries_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The members refuse more than one query in twenty."}
