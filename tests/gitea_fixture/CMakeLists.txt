repool_library(gitea_fixture PUBLIC repool_support repool_harness
  PRIVATE repool_test_servers nlohmann_json::nlohmann_json)
