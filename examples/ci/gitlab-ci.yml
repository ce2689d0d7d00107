# Comments the plan on each merge request, and applies the default branch. Keep it as .gitlab-ci.yml, add a
# pipeline schedule for the default branch, and set these CI/CD variables:
#   SOURCE_OF_REPOOL  The Git URL of repool's source.
#   COMMIT_OF_REPOOL  The full ID of the commit to build.
#   GITLAB_TOKEN      Masked. An access token with the scope `api` and the role Developer: CI_JOB_TOKEN cannot comment.
#   RECONCILE_TOKEN   Masked and protected. One with the scopes `api` and `write_repository`, and the role Maintainer.
# and, protected, the secrets that the manifest's secretRefs name (docs/how-to/use-secrets.md):
#   REPOOL_SECRET_SSH_KEY_PRIVATEKEY         The private key for static hosts, as ssh-key, and for cloud machines.
#   REPOOL_SECRET_HETZNER_TOKEN_CREDENTIALS  For pools at Hetzner. Pass other providers' credentials likewise.

.repool:
  image: debian:12
  cache:
    key: repool-debian12-$COMMIT_OF_REPOOL
    paths: [.repool-bin/]
    when: always
  before_script:
    - apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make openssh-client
    - git init --quiet /opt/repool
    - git -C /opt/repool fetch --quiet --depth 1 -- "${SOURCE_OF_REPOOL:?}" "${COMMIT_OF_REPOOL:?}"
    - git -C /opt/repool checkout --quiet FETCH_HEAD
    - /opt/repool/scripts/setup-packages build
    - |
      if [ ! -x .repool-bin/repool ]; then
        make -C /opt/repool build
        install -D /opt/repool/build/repool .repool-bin/repool
      fi

plan:
  extends: .repool
  rules:
    # A fork's pipeline has none of this project's variables.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  interruptible: true
  resource_group: repool-plan-$CI_MERGE_REQUEST_IID
  script:
    - .repool-bin/repool plan --repo . --comment

# The runner has to reach your machines over SSH.
reconcile:
  extends: .repool
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: repool-reconcile
  variables:
    GIT_STRATEGY: clone # Not a folder that another job left behind.
  script:
    - export REPOOL_FORGE_TOKEN="$RECONCILE_TOKEN" REPOOL_GIT_TOKEN="$RECONCILE_TOKEN"
    - key=$(mktemp) && printf '%s\n' "$REPOOL_SECRET_SSH_KEY_PRIVATEKEY" >"$key"
    # To apply only signed commits, add --allowed-signers FILE (docs/how-to/require-signatures.md).
    - .repool-bin/repool reconcile --repo "$CI_PROJECT_URL.git" --commit-status --ssh-key "$key"
