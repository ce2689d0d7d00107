# Comments the plan on each pull request. It belongs in .github/workflows/.
# Set two repository variables: SOURCE_OF_REPOOL, the Git URL of repool's source, and COMMIT_OF_REPOOL, the full
# ID of the commit to build.
name: repool plan

# Never pull_request_target: it would give a fork's pull request the secrets and a token that can write.
on: pull_request

permissions:
  contents: read
  pull-requests: write
  statuses: write

concurrency:
  group: repool-plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  plan:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    env:
      SOURCE_OF_REPOOL: ${{ vars.SOURCE_OF_REPOOL }}
      COMMIT_OF_REPOOL: ${{ vars.COMMIT_OF_REPOOL }}
    steps:
      - name: Fetch repool and install its libraries
        run: |
          apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make
          git init --quiet /opt/repool && cd /opt/repool
          git fetch --quiet --depth 1 -- "${SOURCE_OF_REPOOL:?}" "${COMMIT_OF_REPOOL:?}"
          git checkout --quiet FETCH_HEAD
          scripts/setup-packages build
      - id: cache
        uses: actions/cache/restore@v4
        with:
          path: /opt/repool/build/repool
          key: repool-debian12-${{ runner.arch }}-${{ vars.COMMIT_OF_REPOOL }}
      - name: Build repool
        if: steps.cache.outputs.cache-hit != 'true'
        run: make -C /opt/repool build
      # Saved here, so that a run that fails later still keeps it.
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: /opt/repool/build/repool
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Plan
        env:
          GITHUB_TOKEN: ${{ github.token }}
          # For costs at Hetzner, with the secretRef hetzner-token. Only ever a read-only token (docs/how-to/run-in-ci.md).
          # REPOOL_SECRET_HETZNER_TOKEN_CREDENTIALS: ${{ secrets.HETZNER_READ_TOKEN }}
          NUMBER: ${{ github.event.pull_request.number }}
          FROM_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
        run: |
          # The checkout belongs to the runner's user, and the container runs as root.
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          if [ "$FROM_FORK" = true ]; then
            # A fork's token cannot comment, so the plan goes to this log alone.
            /opt/repool/build/repool plan --repo . --pull-request "$NUMBER"
          else
            /opt/repool/build/repool plan --repo . --comment
          fi
