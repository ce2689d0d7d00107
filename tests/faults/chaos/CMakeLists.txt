# These run the optimised program only.
if(REPOOL_SANITIZE)
  return()
endif()

add_test(NAME damage COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/damage_test.py)
add_test(NAME chaos COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/rounds.py)
add_test(NAME monitors COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/monitors_test.py)
set_tests_properties(damage chaos monitors PROPERTIES TIMEOUT 900
  ENVIRONMENT REPOOL_PROGRAM=$<TARGET_FILE:repool>)
