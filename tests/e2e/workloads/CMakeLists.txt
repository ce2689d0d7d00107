# It runs the optimised program only.
if(REPOOL_SANITIZE)
  return()
endif()

add_test(NAME workloads COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/replace.py --each-shape --seeds 8)
set_tests_properties(workloads PROPERTIES TIMEOUT 1500 ENVIRONMENT REPOOL_PROGRAM=$<TARGET_FILE:repool>)
