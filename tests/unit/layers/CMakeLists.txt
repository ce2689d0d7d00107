add_test(NAME layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_test.sh)
set_tests_properties(layers PROPERTIES LABELS pure)
