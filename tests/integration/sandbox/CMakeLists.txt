repool_test(sandbox repool_sandbox_fixture repool_diff)
target_compile_definitions(sandbox_test PRIVATE $<TARGET_PROPERTY:repool_sandbox_control_plane,COMPILE_DEFINITIONS>)

add_test(NAME setup COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/setup_test.sh)
