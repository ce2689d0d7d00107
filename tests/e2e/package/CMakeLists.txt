# It packs the optimised program.
if(REPOOL_SANITIZE)
  return()
endif()

add_test(NAME package COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/package_test.py)
set_tests_properties(package PROPERTIES TIMEOUT 900 ENVIRONMENT REPOOL_BUILD=${PROJECT_BINARY_DIR})
