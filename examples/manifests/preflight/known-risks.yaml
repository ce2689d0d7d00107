# These entries are made up to show the format. None is a fact about Kubernetes.
apiVersion: repool.dev/v1
kind: KnownRisks
risks:
  - name: ExampleStorageDriverHangs
    to: ">=1.37.0 <1.37.4"
    message: "Made-up example: the storage driver hangs when it detaches a volume."
    remedy: Go to 1.37.4 or later.
    url: https://example.com/notes/storage-driver
  - name: ExampleDashboardBreaks
    from: "<1.37"
    to: "1.37"
    message: "Made-up example: the team's dashboard reads a metric that has a new name."
    remedy: Update the dashboard first.
  - name: ExampleSlowFirstStart
    severity: warning
    to: "1.37.4"
    message: "Made-up example: the first pod on each new node takes a minute longer to start."
