repool_library(hcloud_stand_in PUBLIC repool_support_http repool_support_process repool_harness json)

add_test(NAME hcloud COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/official-client)
set_tests_properties(hcloud PROPERTIES TIMEOUT 300)
