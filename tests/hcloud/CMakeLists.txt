repool_library(hcloud_stand_in PUBLIC repool_support repool_harness nlohmann_json::nlohmann_json)

add_test(NAME hcloud COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/official-client)
set_tests_properties(hcloud PROPERTIES TIMEOUT 300)
