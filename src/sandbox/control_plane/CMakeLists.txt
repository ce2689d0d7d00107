# The sandbox looks for the binaries where scripts/setup-kubernetes puts them.
target_compile_definitions(repool_sandbox_control_plane PRIVATE
  REPOOL_KUBERNETES_VERSION="${KUBERNETES_VERSION}" REPOOL_KUBERNETES_FOLDER="${KUBERNETES_FOLDER}")
