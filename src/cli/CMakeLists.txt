add_executable(repool main.cpp)
target_link_libraries(repool PRIVATE repool_cli)
# The program writes its own man page.
add_custom_command(TARGET repool POST_BUILD
  COMMAND repool manual > ${PROJECT_BINARY_DIR}/repool.1
  BYPRODUCTS ${PROJECT_BINARY_DIR}/repool.1)
