# As repool_test, but started by a script.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(opentofu_test ${sources})
target_link_libraries(opentofu_test PRIVATE repool_opentofu_fixture json)
repool_precompile(opentofu_test)
add_dependencies(tests opentofu_test)
add_test(NAME opentofu COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/side-by-side $<TARGET_FILE:opentofu_test>)
set_tests_properties(opentofu PROPERTIES TIMEOUT 1200 COST 1000)
