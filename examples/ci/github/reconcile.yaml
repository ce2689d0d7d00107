# Applies the main branch, on each push and on a schedule. It belongs in .github/workflows/.
# Set two repository variables: SOURCE_OF_REPOOL, the Git URL of repool's source, and COMMIT_OF_REPOOL, the full
# ID of the commit to build.
#
# The runner has to reach your machines over SSH. Put these secrets in an environment named production that only main
# may use; the last step passes them on by the names of their secretRefs (docs/how-to/use-secrets.md):
#   HOSTS_SSH_KEY  The private key for static hosts, as the secretRef ssh-key, and for cloud machines.
#   HETZNER_TOKEN  For pools at Hetzner, as the secretRef hetzner-token. Pass other providers' credentials likewise.
name: repool reconcile

on:
  push:
    branches: [main]
  # A run ends at its timeout, such as behind a lock, and the next one goes on.
  schedule:
    - cron: '17,47 * * * *'
  workflow_dispatch:

permissions:
  contents: write # The status branch and the lease.
  statuses: write

concurrency:
  group: repool-reconcile
  cancel-in-progress: false

jobs:
  reconcile:
    runs-on: ubuntu-latest
    container: debian:12
    environment: production
    timeout-minutes: 60
    env:
      SOURCE_OF_REPOOL: ${{ vars.SOURCE_OF_REPOOL }}
      COMMIT_OF_REPOOL: ${{ vars.COMMIT_OF_REPOOL }}
    steps:
      - name: Fetch repool and install its libraries
        run: |
          apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make openssh-client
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
      - name: Reconcile
        env:
          GITHUB_TOKEN: ${{ github.token }}
          REPOOL_GIT_TOKEN: ${{ github.token }}
          REPOOL_SECRET_SSH_KEY_PRIVATEKEY: ${{ secrets.HOSTS_SSH_KEY }}
          REPOOL_SECRET_HETZNER_TOKEN_CREDENTIALS: ${{ secrets.HETZNER_TOKEN }}
        # To apply only signed commits, add --allowed-signers FILE (docs/how-to/require-signatures.md).
        run: |
          key=$(mktemp)
          printenv REPOOL_SECRET_SSH_KEY_PRIVATEKEY >"$key"
          /opt/repool/build/repool reconcile --repo "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" --commit-status \
            --ssh-key "$key"
