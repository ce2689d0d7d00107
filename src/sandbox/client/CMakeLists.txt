repool_embed(repool_sandbox_client kubernetes_pin ${PROJECT_SOURCE_DIR}/scripts/kubernetes-pin)
repool_embed(repool_sandbox_client setup_common ${PROJECT_SOURCE_DIR}/scripts/setup-common)
repool_embed(repool_sandbox_client setup_kubernetes ${PROJECT_SOURCE_DIR}/scripts/setup-kubernetes)
