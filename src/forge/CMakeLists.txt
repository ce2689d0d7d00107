repool_library(forge PUBLIC repool_support PRIVATE nlohmann_json::nlohmann_json)
