repool_library(report PUBLIC repool_model PRIVATE nlohmann_json::nlohmann_json)
