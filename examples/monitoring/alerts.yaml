# Prometheus rules for `repool reconcile`, whether it serves /metrics or writes --metrics-file.
# `promtool test rules alerts_test.yaml` checks them.
groups:
  - name: repool
    rules:
      # Scrape a watch under the job name "repool".
      - alert: RepoolDown
        expr: up{job="repool"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "repool at {{ $labels.instance }} does not answer."

      # Make this at least twice the time between scheduled runs.
      - alert: RepoolNotRunning
        expr: time() - repool_last_run_timestamp_seconds > 3 * 3600
        labels: {severity: warning}
        annotations:
          summary: "repool has not run for {{ $value | humanizeDuration }}."

      - alert: RepoolCannotReadRepository
        expr: repool_source_up == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "repool cannot read its repository, so it applies and repairs nothing."

      - alert: RepoolCommitRefused
        expr: repool_commit_refused == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The newest commit is refused; `repool status` or the log says why."

      # A cluster that keeps failing is Progressing during each new attempt.
      - alert: RepoolClusterFailing
        expr: max_over_time(repool_cluster_phase{phase="Failed"}[15m]) == 1
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "repool keeps failing on cluster {{ $labels.cluster }}."

      # It was not known to refuse when the other clusters began.
      - alert: RepoolClusterRefuses
        expr: repool_cluster_phase{phase="Refused"} == 1 unless ignoring (cluster, phase) repool_commit_refused == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Cluster {{ $labels.cluster }} refuses the newest commit."

      - alert: RepoolRolloutStopped
        expr: repool_cluster_waits{reason=~"WorkloadDown|ReplacementNotReady|ReplacementRefused|ChangeFailed|CanaryHalted"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The rollout of cluster {{ $labels.cluster }} has stopped on a broken workload: {{ $labels.reason }}."

      - alert: RepoolRepairsStopped
        expr: repool_cluster_waits{reason=~"TooManyDead|ControlPlaneAtRisk|UnexplainedMember"} > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Cluster {{ $labels.cluster }} is not safe to change: {{ $labels.reason }}."

      # The reasons that are left out are somebody's wish, or have an alert of their own.
      - alert: RepoolWaitingLong
        expr: >-
          time() - repool_cluster_waiting_since_timestamp_seconds{
            reason!~"Locked|UpgradeHeld|OutsideWindow|Suspended|CanarySoaking|PreflightOnly|TooManyDead|ControlPlaneAtRisk|UnexplainedMember",
            reason!~"WorkloadDown|ReplacementNotReady|ReplacementRefused|ChangeFailed|CanaryHalted"
          } > 2 * 3600
        labels: {severity: warning}
        annotations:
          summary: "Cluster {{ $labels.cluster }} has waited for {{ $value | humanizeDuration }}: {{ $labels.reason }}."

      - alert: RepoolLockForgotten
        expr: time() - repool_cluster_waiting_since_timestamp_seconds{reason="Locked"} > 3 * 86400
        labels: {severity: info}
        annotations:
          summary: "A lock has held up cluster {{ $labels.cluster }} for {{ $value | humanizeDuration }}."

      - alert: RepoolSuspendedLong
        expr: time() - repool_cluster_waiting_since_timestamp_seconds{reason="Suspended"} > 7 * 86400
        labels: {severity: info}
        annotations:
          summary: "Cluster {{ $labels.cluster }} has had work, and been suspended, for {{ $value | humanizeDuration }}."
