target_compile_definitions(repool_cli_common PUBLIC
  REPOOL_VERSION="${PROJECT_VERSION}" REPOOL_VERSION_DATE="${REPOOL_VERSION_DATE}")
